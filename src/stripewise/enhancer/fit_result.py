"""A fitted enhancer model."""

from functools import cached_property

import pandas as pd

from stripewise.core.arrays import Floats
from stripewise.core.errors import counted, listing
from stripewise.core.profiles import Profiles
from stripewise.core.results import Result, long_table
from stripewise.enhancer.setup import Setup
from stripewise.sequence.fasta import Record
from stripewise.sequence.storage import records_from_dataset


class EnhancerFit(Result):
    """The parameters, their near-best ensemble, the scores, and all that is needed to predict."""

    kind = "enhancer fit"

    @cached_property
    def setup(self) -> Setup:
        return Setup.from_dataset(self.data)

    @cached_property
    def records(self) -> list[Record]:
        """The training sequences."""
        return records_from_dataset(self.data)

    @property
    def estimates(self) -> dict[str, float]:
        """The best fit's parameters, by name."""
        return dict(zip(self.data["parameter"].values.tolist(), self.data["estimate"].values.tolist(), strict=True))

    @property
    def ensemble(self) -> Floats:
        """The parameters of the near-best fits, [member, parameter]. The first member is the best fit."""
        return self.data["ensemble"].values

    @property
    def training_levels(self) -> Floats:
        """[factor, condition]"""
        return self.data["level"].sel(factor_condition=self.data["condition"].values).values

    def level_cautions(self, levels: Profiles) -> list[str]:
        """Whether these levels are like those that the parameters were fitted on."""
        seen = dict(zip(self.setup.levels.names, self.training_levels.max(axis=1), strict=True))
        peaks = {name: peak for name, peak in zip(levels.names, levels.values.max(axis=1), strict=True) if name in seen}
        if names := [name for name, peak in peaks.items() if peak > 2 * seen[name]]:
            return [f"The levels of {listing(names)} reach more than twice those in training. Check the units."]
        if all(peak < seen[name] / 5 for name, peak in peaks.items()):
            return ["All levels are far below those in training. Check the units."]
        return []

    @property
    def has_shared_scale(self) -> bool:
        """Whether predictions are in the units of the expression, and not relative."""
        return bool(self.settings["search"]["scale"] == "shared")

    @property
    def parameters(self) -> pd.DataFrame:
        """Each estimate, the ensemble's range (low, high), the bounds, and whether the data determines it."""
        members = self.data["ensemble"]
        table = self.data.assign(low=members.min("member"), high=members.max("member"))
        return long_table(table, ["estimate", "low", "high", "lower_bound", "upper_bound", "status"])

    @property
    def scores(self) -> pd.DataFrame:
        """Each sequence's scores in training and, averaged over the shuffles, held out."""
        data = self.data.assign(sites=self.data["n_sites"].sum("factor"))
        if "held_out_correlation" in data:
            data["held_out_correlation"] = data["held_out_correlation"].mean("shuffle")
        names = ["gene", "sites", "correlation", "held_out_correlation", "wpgp", "scale"]
        return long_table(data, [name for name in names if name in data])

    def headline(self) -> str:
        summary = self.summary
        text = (
            f"The {summary['model']} model fits {counted(summary['sequences'], 'sequence')} with a mean"
            f" correlation of {summary['mean_correlation']:.3f}."
        )
        if summary["held_out_correlation"] is not None:
            low, high = summary["held_out_interval"]
            text += (
                f" On unseen {summary['held_out_by']}s it reaches {summary['held_out_correlation']:.3f}"
                f" (95% interval {low:.2f} to {high:.2f}); a guess without the DNA reaches"
                f" {summary['baseline_correlation']:.2f}."
            )
        return (
            f"{text} The best fit was found by {summary['starts_agreeing']} of {counted(summary['starts'], 'start')}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        data = self.data.assign(fitted=self.data["predicted"] * self.data["scale"])
        names = ["observed", "fitted"]
        if "held_out_predicted" in data:
            data["held_out"] = data["held_out_predicted"].mean("shuffle")
            names.append("held_out")
        ensemble = pd.DataFrame(self.ensemble, columns=data["parameter"].values)
        ensemble.insert(0, "loss", data["ensemble_loss"].values)
        return {
            "parameters": self.parameters,
            "scores": self.scores,
            "profiles": long_table(data, names),
            "ensemble": ensemble,
        }
