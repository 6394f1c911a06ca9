"""The `enhancer knockdown` analysis."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from stripewise.core.arrays import Floats
from stripewise.core.errors import counted, require_names, require_range
from stripewise.core.profiles import ProfilesLike
from stripewise.core.results import Result, long_table
from stripewise.core.text import PathLike
from stripewise.enhancer.application import Application, refuse_too_many
from stripewise.enhancer.fit_result import EnhancerFit
from stripewise.sequence.fasta import SequencesLike

# Samee and Sinha (2014) count a change of 2% as an effect.
MIN_EFFECT = 0.02
FIRM_SUPPORT = 0.9


class Knockdown(Result):
    """Predicted profiles with factors lowered."""

    kind = "enhancer knockdown"

    @property
    def table(self) -> pd.DataFrame:
        """Sequence, target, condition, and the prediction before and after."""
        data = self.data.assign(change=self.data["knocked_down"] - self.data["wild_type"])
        return long_table(data, ["knocked_down", "wild_type", "change"])

    @property
    def effects(self) -> pd.DataFrame:
        """For each sequence and target, the largest change and the share of the ensemble that agrees.

        The change is a fraction of the higher of the two profiles' peaks, so it lies between -1 and 1.
        """
        table = long_table(self.data, ["largest_change", "support"])
        words = np.array(["expression falls", "none", "expression rises"])
        table.insert(2, "effect", words[_direction(table["largest_change"].to_numpy()).astype(int) + 1])
        return table

    def headline(self) -> str:
        summary = self.summary
        return (
            f"Tried {counted(summary['targets'], 'knock-down')} on {counted(summary['sequences'], 'sequence')}."
            f" {summary['effects']} of the combinations change expression by at least {MIN_EFFECT:.0%}, and"
            f" {summary['firm_effects']} of those do so in at least {FIRM_SUPPORT:.0%} of the near-best fits."
            " The other factors keep their profiles, so these are direct effects only."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"knockdowns": self.table, "effects": self.effects}


def knockdown(
    fit: EnhancerFit | PathLike,
    sequences: SequencesLike | None = None,
    *,
    targets: str | Sequence[str] = (),
    remaining: float = 0.0,
    factors: ProfilesLike | None = None,
    regions: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
) -> Knockdown:
    """Predict expression with a factor's level multiplied by `remaining`, and all others unchanged.

    Parameters
    ----------
    fit
        A fit, or its folder.
    sequences, regions
        As for `predict`. By default, the sequences that were fitted.
    targets
        The factors to lower, one at a time; "hb+Kr" lowers two together. By default, every factor.
    remaining
        What is left of the level: 0 for a null, 0.5 for a heterozygote, above 1 for overexpression.
    factors, columns
        Other factor profiles, in the units of the fit's, and the table's own column names.
    """
    require_range("remaining", remaining, 0, 1000)
    use = Application.of(fit, sequences, regions, factors, columns)
    names, levels = use.setup.levels.names, use.setup.levels.values
    targets = list(dict.fromkeys([targets] if isinstance(targets, str) else targets)) or names
    refuse_too_many(len(targets) * len(use.records) * levels.shape[1])
    lowered = []
    for target in targets:
        parts = [target] if target in names else target.split("+")
        require_names(parts, names, missing="the fit has no factor", remedy=f"It has {', '.join(names)}.", source="")
        lowered.append(np.where(np.isin(names, parts)[:, None], remaining * levels, levels))
    data, changes = use.labels().assign_coords(target=targets), list[Floats]()
    for wild_type, *others in zip(*map(use.members, [levels, *lowered]), strict=True):
        knocked_down = np.stack(others, axis=1)
        if not changes:
            data["wild_type"] = ("sequence", "condition"), wild_type
            data["knocked_down"] = ("sequence", "target", "condition"), knocked_down
        changes.append(_largest_change(wild_type[:, None], knocked_down))
    direction = _direction(np.array(changes))
    support = (direction == direction[0]).mean(axis=0)
    data["largest_change"], data["support"] = ((("sequence", "target"), changes[0]), (("sequence", "target"), support))
    summary = use.summary() | {
        "targets": len(targets),
        "effects": np.count_nonzero(direction[0]),
        "firm_effects": np.count_nonzero(direction[0] * (support >= FIRM_SUPPORT)),
    }
    cautions = use.cautions() + ["The raised levels are more than twice those in training."] * (remaining > 2)
    return Knockdown.create(data, use.provenance(targets=targets, remaining=remaining), summary, cautions)


def _largest_change(before: Floats, after: Floats) -> Floats:
    change = (after - before) / np.maximum(before, after).max(axis=-1, keepdims=True)
    return np.take_along_axis(change, np.abs(change).argmax(axis=-1, keepdims=True), axis=-1)[..., 0]


def _direction(change: Floats) -> Floats:
    return np.asarray(np.sign(change) * (np.abs(change) >= MIN_EFFECT))
