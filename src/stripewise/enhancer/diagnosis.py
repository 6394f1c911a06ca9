"""Where a fit cannot be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from stripewise.core.arrays import Floats
from stripewise.core.errors import counted, listing
from stripewise.enhancer.search import PROBE_FOLD
from stripewise.enhancer.space import Space

_ON_BOUND = 1e-3  # in the log of a parameter
_LARGE_GAP = 0.15  # between the correlations in training and held out
_FAINT = 0.05  # the least variation, as a fraction of the peak, that could be a real pattern


def parameter_statuses(space: Space, ensemble: Floats) -> list[str]:
    """For each parameter: "fixed", or "determined" or "undetermined" and any bound that it is on."""
    statuses = []
    for (low, high), logs in zip(np.log(space.bounds), np.log(ensemble).T, strict=True):
        moves_far = np.abs(logs - logs[0]).max() >= np.log(PROBE_FOLD) - 1e-9
        fills_bounds = logs.min() <= low + _ON_BOUND and logs.max() >= high - _ON_BOUND
        status = "undetermined" if moves_far or fills_bounds else "determined"
        if min(logs[0] - low, high - logs[0]) <= _ON_BOUND:
            status += f", on {'lower' if logs[0] - low < high - logs[0] else 'upper'} bound"
        statuses.append("fixed" if low == high else status)
    return statuses


def cautions_for(data: xr.Dataset, summary: Mapping[str, Any]) -> list[str]:
    """The reasons for doubt, the gravest first."""
    cautions = []
    if (held_out := summary["held_out_correlation"]) is not None:
        if not summary["beats_baseline"]:
            cautions.append(
                "On unseen sequences the model is not clearly better than the average of the other profiles,"
                f" which uses no DNA (r = {held_out:.2f} against {summary['baseline_correlation']:.2f})."
            )
        if summary["mean_correlation"] - held_out > _LARGE_GAP:
            cautions.append("The model fits its training sequences much better than it predicts others.")
    if summary["starts_agreeing"] == 1:
        cautions.append("Only one start reached the best fit, so a better one may exist. Raise --starts.")
    if not summary["converged"]:
        cautions.append("The best start had not converged when it was stopped.")
    if names := summary["undetermined"]:
        cautions.append(f"The data does not determine {listing(names, 12)}: other values fit as well.")
    if names := summary["on_bound"]:
        cautions.append(f"The bounds, not the data, set {listing(names, 12)}. They can be widened with --bounds.")
    for dimension, other in (("factor", "sequence"), ("sequence", "factor")):
        if names := data[dimension].values[data["n_sites"].sum(other).values == 0].tolist():
            cautions.append(f"There are no sites for the {dimension} {listing(names)}.")
    predicted = data["predicted"].values
    n_faint = int((np.ptp(predicted, axis=1) < _FAINT * predicted.max(axis=1)).sum())
    if 2 * n_faint > len(predicted):
        cautions.append(
            f"The predictions for {counted(n_faint, 'sequence')} vary by less than {_FAINT:.0%}, which correlation"
            " does not see. The objectives rms and wpgp demand real contrast."
        )
    if n_missing := int(data["observed"].isnull().sum()):
        cautions.append(f"The scores leave out {counted(n_missing, 'missing expression value')}.")
    return cautions
