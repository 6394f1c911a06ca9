"""What a report needs to set a fit beside its data."""

import numpy as np
import xarray as xr

from stripewise.bursts.likelihood import Series
from stripewise.bursts.model import Observation
from stripewise.bursts.traces import Traces
from stripewise.core.arrays import Floats, Ints

N_QUANTILES = 99
_MAX_BINS = 60


def lagged_products(series: Series, n_lags: int) -> tuple[Floats, Floats]:
    """Each trace's autocorrelation and its weight, [trace, lag]. A pair with an unseen frame is left out."""
    lengths, seen = series.lengths, np.isfinite(series.signal)
    trace = np.repeat(np.arange(len(lengths)), lengths)
    values = np.where(seen, series.signal, 0)
    values = (values - (np.bincount(trace, values) / np.maximum(np.bincount(trace, seen), 1))[trace]) * seen
    products, pairs = np.zeros((2, len(lengths), n_lags))
    for lag in range(min(n_lags, len(trace))):
        end = len(trace) - lag
        both = (trace[:end] == trace[lag:]) & seen[:end] & seen[lag:]
        products[:, lag] = np.bincount(trace[:end], values[:end] * values[lag:] * both, len(lengths))
        pairs[:, lag] = np.bincount(trace[:end], both, len(lengths))
    # Scaled to the pairs that a trace without gaps would have had.
    whole = products / np.maximum(pairs, 1) * np.maximum(lengths[:, None] - np.arange(n_lags), 0)
    varies = whole[:, :1] > 0
    return whole / np.where(varies, whole[:, :1], np.inf), pairs * varies


def autocorrelation(correlations: Floats, weights: Floats) -> Floats:
    return np.asarray((correlations * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300))


def fingerprint(series: Series, n_lags: int) -> dict[str, Floats]:
    """The quantiles and autocorrelation of the detected signal, and the share of frames without a detection."""
    detected = series.signal[np.isfinite(series.signal)]
    return {
        "quantiles": np.quantile(
            detected if len(detected) else [0.0], np.arange(1, N_QUANTILES + 1) / (N_QUANTILES + 1)
        ),
        "autocorrelation": autocorrelation(*lagged_products(series, n_lags)),
        "undetected": np.asarray(np.isinf(series.signal).mean()),
    }


def path_signal(series: Series, states: Ints, levels: Floats, seeing: Observation) -> Floats:
    """The signal that a path predicts. It is NaN while the memory reaches back before a running trace."""
    fitted = []
    for own in np.split(levels[states], series.first[1:-1]):
        fitted.append(np.convolve(own, seeing.brightness)[: len(own)])
        fitted[-1][: seeing.lead] = np.nan
    return np.concatenate(fitted)


def decoded_dataset(traces: Traces, states: Ints, fitted: Floats) -> xr.Dataset:
    """Traces with their likeliest paths. `signal` is NaN unless a spot was detected."""
    signal = traces.series.signal
    by_frame = {
        "frame_trace": traces.trace_of_frame,
        "time": traces.time,
        "signal": np.where(np.isfinite(signal), signal, np.nan),
        "lost": np.isnan(signal),
        "path": states,
        "fitted": fitted,
    }
    by_trace = {name: ("trace", traces.about[name].to_numpy(str)) for name in ("embryo", "nucleus")}
    return xr.Dataset(by_trace | {name: ("frame", values) for name, values in by_frame.items()})


def kymograph(traces: Traces, values: Floats) -> xr.Dataset:
    """The mean of a value by position and minute, or nothing if there are no positions."""
    position = traces.about["position"].to_numpy(float)[traces.trace_of_frame]
    known = np.isfinite(position) & np.isfinite(values)
    if not known.any() or np.ptp(position[known]) == 0:
        return xr.Dataset()
    places = position[known], traces.time[known] / 60
    bins = (
        min(_MAX_BINS, max(3, len(traces.about) // 15)),
        min(_MAX_BINS, max(1, int(traces.series.lengths.max()) // 3)),
    )
    counts, *edges = np.histogram2d(*places, bins=bins)
    means = np.histogram2d(*places, bins=edges, weights=values[known])[0] / np.where(counts > 0, counts, np.nan)
    axes = {"kymograph_position": edges[0], "kymograph_minute": edges[1]}
    return xr.Dataset(
        {"kymograph": (tuple(axes), means)}, coords={name: (e[1:] + e[:-1]) / 2 for name, e in axes.items()}
    )
