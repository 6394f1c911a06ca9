"""95% intervals that treat whole embryos as the unit."""

import numpy as np
from scipy.special import ndtri, stdtrit

from stripewise.bursts.correction import Estimate
from stripewise.bursts.likelihood import Series
from stripewise.bursts.readout import Readout, slopes
from stripewise.bursts.search import refit
from stripewise.core.arrays import Floats, Ints

_WIDEST = 12.0  # in the log of a quantity
_PIECES, _PIECE_FRAMES = 10, 4000


def values_at(readout: Readout, point: Floats, frame: float) -> Floats:
    return np.array(list(readout.describe(point, frame).values()))


def scatter_of_refits(readout: Readout, simulated: Series) -> Floats:
    """How far refits of pieces of a simulation scatter, scaled to the data's size, [piece, coordinate].

    The likelihood ripples with the levels, and chance decides which ripple is highest. No slope at one
    optimum can see that.
    """
    size = min(len(readout.series.signal), _PIECE_FRAMES // (2 if readout.likelihood.beam else 1))
    piece = simulated.first[:-1] // size
    pieces = [simulated.take(np.flatnonzero(piece == own)) for own in np.unique(piece)[:_PIECES]]
    points = np.array([readout.point(refit(readout.likelihood, own, readout.fitted)) for own in pieces])
    weights = np.array([len(own.signal) for own in pieces]) / len(readout.series.signal) / max(len(pieces) - 1, 1)
    return np.asarray((points - points.mean(axis=0)) * np.sqrt(weights)[:, None])


def sandwich(readout: Readout, estimate: Estimate, scatter: Floats, unit: Ints, frame: float) -> Floats:
    """[quantity, low or high], from each unit's influence on the estimate. It is a one-step jackknife."""
    names, values = list(readout.describe(estimate.point, frame)), values_at(readout, estimate.point, frame)
    n_units = int(unit.max()) + 1
    if n_units < 2:
        return np.full((len(values), 2), np.nan)
    slope = slopes(lambda point: values_at(readout, point, frame), estimate.point, 1e-5)
    share = np.bincount(unit, readout.series.lengths) / len(readout.series.signal)
    by_trace = slope @ (estimate.gain * readout.influence()).T
    by_unit = np.column_stack([np.bincount(unit, row) for row in by_trace])
    between = ((by_unit / (1 - share)[:, None]) ** 2).sum(axis=0) * (n_units - 1) / n_units
    hopping = np.maximum(((estimate.gain * scatter @ slope.T) ** 2).sum(axis=0) - (by_trace**2).sum(axis=1), 0)
    correction = ((estimate.errors @ slope.T) ** 2).sum(axis=0)
    # Units of unequal size are worth fewer equal ones.
    spread = stdtrit(max(1 / float(share @ share) - 1, 1), 0.975) ** 2 * between
    half = np.sqrt(spread + stdtrit(_PIECES - 1, 0.975) ** 2 * hopping + ndtri(0.975) ** 2 * correction)
    half[half <= 1e-6 * np.abs(values)] = np.nan  # A rate on its bound has no slope, and so no interval.
    is_positive = (values > 0) & (np.array(names) != "r_0")
    factor = np.exp(np.minimum(half / np.where(is_positive, values, np.inf), _WIDEST))
    low, high = np.where(is_positive, [values / factor, values * factor], [values - half, values + half])
    return np.column_stack([low, np.where(np.char.startswith(names, "occupancy"), np.minimum(high, 1), high)])


def resample(unit: Ints, random: np.random.Generator) -> Ints:
    """Traces drawn as the paper does: embryos with replacement, and then nuclei from those."""
    members = np.split(np.argsort(unit, kind="stable"), np.cumsum(np.bincount(unit))[:-1])
    pool = np.concatenate([members[index] for index in random.integers(len(members), size=len(members))])
    return pool if len(members) == len(unit) else random.choice(pool, len(pool))
