"""The `enhancer predict` analysis."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stripewise.core.errors import counted
from stripewise.core.profiles import ProfilesLike
from stripewise.core.results import Result, long_table
from stripewise.core.text import PathLike
from stripewise.enhancer.application import Application
from stripewise.enhancer.fit_result import EnhancerFit
from stripewise.enhancer.objectives import Target
from stripewise.sequence.fasta import SequencesLike
from stripewise.sequence.storage import site_table, sites_to_dataset

MAX_SITE_VALUES = 20_000_000


class Prediction(Result):
    """Predicted profiles, and what each site does."""

    kind = "enhancer predict"

    @property
    def table(self) -> pd.DataFrame:
        """Sequence, condition, the prediction, and the ensemble's range (low, high)."""
        return long_table(self.data, ["predicted", "low", "high"])

    @property
    def sites(self) -> pd.DataFrame:
        """Each site, with its highest occupancy, its largest contribution and the condition of that."""
        table = site_table(self.data)
        if "contribution" in self.data:
            contribution = self.data["contribution"].values
            strongest = np.abs(contribution).argmax(axis=1)
            table["occupancy"] = self.data["occupancy"].values.max(axis=1)
            table["contribution"] = contribution[np.arange(len(table)), strongest]
            table["condition"] = self.data["condition"].values[strongest]
        return table

    def headline(self) -> str:
        summary = self.summary
        text = (
            f"Predicted {counted(summary['sequences'], 'sequence')} in {counted(summary['conditions'], 'condition')}"
            f" from {counted(summary['sites'], 'site')}."
        )
        if (held_out := summary["fit_held_out_correlation"]) is not None:
            text += f" On unseen sequences this fit reached a mean correlation of {held_out:.2f}."
        if summary["relative"]:
            text += " Compare shapes, not heights: the fit scaled each sequence on its own."
        return text

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"predictions": self.table, "sites": self.sites}


def predict(
    fit: EnhancerFit | PathLike,
    sequences: SequencesLike,
    *,
    factors: ProfilesLike | None = None,
    regions: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
) -> Prediction:
    """Predict each sequence's expression, with each site's occupancy and contribution.

    A site's contribution is the prediction minus the prediction without that site. Predictions are the
    probability of transcription, or in the expression's units if the fit had a shared scale.

    Parameters
    ----------
    fit
        A fit, or its folder.
    sequences, regions
        A FASTA file or {name: DNA}; or a genome, with a BED file of the enhancers.
    factors, columns
        Other factor profiles, in the units of the fit's, and the table's own column names.
    """
    use = Application.of(fit, sequences, regions, factors, columns)
    levels, cautions = use.setup.levels.values, use.cautions()
    members = use.members(levels)
    low = high = predicted = next(members)
    shapes = Target.of(predicted)
    for member in members:
        if not use.fit.has_shared_scale:  # Heights were never fitted, so only shapes are compared.
            member = np.minimum(shapes.scales("rms", member)[:, None] * member, 1)
        low, high = np.minimum(low, member), np.maximum(high, member)
    data = use.labels().merge(sites_to_dataset(use.sites, use.setup.scanner))
    data["motif_length"] = "factor", use.setup.scanner.lengths
    for name, values in {"predicted": predicted, "low": low, "high": high}.items():
        data[name] = ("sequence", "condition"), values
    if len(use.sites) * levels.shape[1] <= MAX_SITE_VALUES:
        occupancy, without = use.readout.site_effects(use.fit.ensemble[0], levels)
        data["occupancy"] = ("site", "condition"), occupancy
        data["contribution"] = ("site", "condition"), predicted[use.sites.sequence] - use.scales[0] * without
    else:
        cautions.append(
            f"Occupancies and contributions are left out, as sites times conditions pass {MAX_SITE_VALUES:,}."
            " Predict fewer sequences at a time to get them."
        )
    return Prediction.create(data, use.provenance(), use.summary(), cautions)
