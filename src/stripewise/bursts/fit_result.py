"""A fitted burst model, and where it cannot be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.bursts.model import Observation, Parameters
from stripewise.bursts.traces import UNITS, dropped_table
from stripewise.core.arrays import Flags
from stripewise.core.errors import counted, listing
from stripewise.core.results import Result, long_table

# Lammers et al. (2020) do not fit fewer points than this.
_FEW_DETECTIONS = 1250
_FEW_UNITS = 4
_BEAM_GAIN_PER_DETECTION = 0.01
_AUTOCORRELATION_GAP = 0.15
_SAME_LEVELS = 0.05


class BurstFit(Result):
    """Each group's rates with their intervals, and its hidden Markov model."""

    kind = "bursts fit"

    @property
    def parameters(self) -> pd.DataFrame:
        """Group, parameter, estimate, its 95% interval, and the value before the correction. Time is in minutes."""
        sides = {side: self.data["interval"].sel(side=side, drop=True) for side in ("low", "high")}
        return long_table(self.data.assign(sides), ["estimate", "low", "high", "uncorrected"])

    @property
    def groups(self) -> pd.DataFrame:
        """Each group's place, size, log-likelihood and search."""
        names = [
            "group_label",
            "group_position",
            "group_time",
            "traces",
            "detections",
            "unit",
            "units",
            "log_likelihood",
        ]
        table = long_table(self.data, [*names, "starts", "starts_agreeing", "converged", "pruned", "beam_gain"])
        return table.rename(columns=lambda name: name.removeprefix("group_"))

    @property
    def observation(self) -> Observation:
        summary = self.summary
        return Observation(*(summary[name] for name in ("memory", "rise", "start", "detection_limit", "dropout")))

    def model(self, group: str) -> Parameters:
        """A group's hidden Markov model, for one frame."""
        own = self.data.sel(group=group)
        return Parameters.of({name: own[name].values for name in Parameters._fields})

    def headline(self) -> str:
        summary, table = self.summary, self.parameters.set_index("parameter")
        text = (
            f"Fitted {summary['states']} states to {counted(summary['traces'], 'trace')} from"
            f" {counted(summary['embryos'], 'embryo')}"
        )
        if summary["groups"] == 1:
            rates = (
                f"{name} = {own.estimate:.3g} ({own.low:.3g} to {own.high:.3g})"
                for name, own in table.loc[["k_on", "k_off", "r"]].iterrows()
            )
            text += f". Per minute, with 95% intervals over {UNITS[summary['unit']]}: {', '.join(rates)}."
        else:
            spans = (
                f"{name} from {table['estimate'][name].min():.3g} to {table['estimate'][name].max():.3g}"
                for name in ("k_on", "k_off", "r")
            )
            text += f", in {summary['groups']} groups. Per minute they have {', '.join(spans)}."
        least = "at least " * (summary["groups"] > 1)
        return (
            f"{text} The best fit was found by {least}{summary['starts_agreeing']} of"
            f" {counted(summary['starts'], 'start')}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"parameters": self.parameters, "groups": self.groups, "dropped": dropped_table(self.data)}


def cautions_for(data: xr.Dataset, summary: Mapping[str, Any]) -> list[str]:
    """The reasons for doubt, the gravest first."""
    levels, n_detections = data["levels"].values, data["detections"].values
    real, simulated = np.moveaxis(data["check_autocorrelation"].values, 1, 0)
    low, high = data["interval"].sel(parameter=["k_on", "k_off"]).transpose("side", ...).values
    doubts: dict[str, Flags] = {
        "EM had not converged when it was stopped": ~data["converged"].values,
        "Only one start reached the best fit, so a better one may exist; raise --starts": data["starts_agreeing"].values
        == 1,
        "Two states have nearly the same level, so the data supports fewer states": (
            np.diff(levels).min(axis=1) < _SAME_LEVELS * np.ptp(levels, axis=1)
        ),
        "An estimate is at its limit, so the frames are too slow for it or the model does not fit": data[
            "at_limit"
        ].values,
        "The interval of k_on or k_off spans more than tenfold, or there is none": ~(high < 10 * low).all(axis=1),
        "Simulated traces have another autocorrelation than the real ones; check the memory, and whether"
        " the rates drift": (np.abs(real - simulated).max(axis=1) > _AUTOCORRELATION_GAP),
        "A beam four times as wide finds clearly more probability; raise --beam": (
            data["beam_gain"].values > _BEAM_GAIN_PER_DETECTION * n_detections
        ),
        "Some frames are far from anything that the model can make; look for tracking errors": data["outliers"].values
        > 0,
        f"There are fewer than {_FEW_DETECTIONS:,} detections": n_detections < _FEW_DETECTIONS,
        "With one embryo, nuclei are the unit, so the intervals leave out how embryos differ": data["unit"].values
        == "nucleus",
        f"The intervals rest on fewer than {_FEW_UNITS} independent units": data["units"].values < _FEW_UNITS,
    }
    where = {text: data["group"].values[found].tolist() for text, found in doubts.items() if found.any()}
    cautions = [f"{text}{f' (in {listing(names)})' * (summary['groups'] > 1)}." for text, names in where.items()]
    if summary["trimmed"]:
        cautions.append(
            "One memory at the ends of each trace was left out, where the gene turns on and off. --no-trim keeps it."
        )
    if summary["beam"]:
        cautions.append(
            f"A beam of {summary['beam']} dropped up to {summary['pruned_per_frame']:.2%} of the"
            " probability in each frame, so the"
            " log-likelihood is a lower bound. A beam four times as wide adds"
            f" {data['beam_gain'].values.sum():.3g} to it."
        )
    return cautions
