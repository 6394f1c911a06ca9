"""Corrects rates for switching within a frame, which the hidden Markov model does not allow.

The corrected estimate is the continuous-time promoter whose simulated traces, with the data's own gaps and
fitted in the same way, give the numbers that the data gave (indirect inference).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stripewise.bursts.em import climb
from stripewise.bursts.likelihood import Series
from stripewise.bursts.model import NOT_DETECTED, Parameters, stationary
from stripewise.bursts.promoter import Proposals, flowing_signal
from stripewise.bursts.rates import MAX_RATE
from stripewise.bursts.readout import Readout
from stripewise.core.arrays import Flags, Floats

SIMULATED_FRAMES = 40_000
# Rates stay within this many fold of the uncorrected ones.
MAX_CORRECTION = 3.0
_REFITS = 3
_REFIT_TOLERANCE = 0.02
# The fit follows the truth only in part, so undoing its bias stretches its errors, by about this much.
_STRETCH = 1.35
# The correction of levels and noise leans on the model of detection, so part of it counts as error.
_DOUBT = 0.4
_DETECTION_WIDTHS = np.linspace(0, 3, 13)  # in units of the noise


class Estimate(NamedTuple):
    point: Floats
    gain: float  # how far the point moves with the uncorrected one
    errors: Floats  # [source, coordinate]: independent errors of the correction itself
    at_limit: bool = False


def n_copies(series: Series) -> int:
    return max(2, -(-SIMULATED_FRAMES // len(series.signal)))


class Simulator:
    """Copies of the data's traces, from the same random numbers at every point."""

    def __init__(self, readout: Readout, start: Floats, random: np.random.Generator) -> None:
        self._readout, seeing, data = readout, readout.likelihood.observation, readout.series
        self._design = data.take(np.tile(np.arange(len(data.lengths)), n_copies(data)))
        # All traces lie on one axis of time, with room between them for the gene to empty.
        lengths, gap = self._design.lengths, seeing.memory + seeing.lead
        ends = np.cumsum(lengths + gap, dtype=np.float64)
        self._frames = np.arange(1, lengths.sum() + 1) + np.repeat(np.arange(1, len(lengths) + 1) * gap, lengths)
        rates, fitted = readout.unpack(start)[0], readout.fitted
        initial = stationary(fitted.transition) if seeing.start == "stationary" else fitted.initial
        first_states = random.choice(len(initial), len(lengths), p=initial)
        ceilings = np.minimum(MAX_CORRECTION * rates, MAX_RATE)
        self._proposals = Proposals.draw(
            ends - lengths.astype(np.float64) - seeing.lead, ends, first_states, ceilings, random
        )
        self._noise, self._threshold = random.standard_normal((2, len(self._frames)))
        self._drops = random.random(len(self._frames)) < seeing.dropout

    def series(self, point: Floats) -> Series:
        readout, proposals, seeing = self._readout, self._proposals, self._readout.likelihood.observation
        rates, levels, noise = readout.unpack(point)
        path = proposals.path(rates[proposals.source, proposals.target])
        signal = flowing_signal(path, levels, seeing.memory, seeing.rise, self._frames[-1] + 1)[self._frames]
        signal += noise * self._noise
        signal[np.isnan(self._design.signal)] = np.nan
        if np.isinf(readout.series.signal).any():
            signal[self._missed(signal, noise)] = NOT_DETECTED
        return Series(signal, self._design.first)

    def _missed(self, signal: Floats, noise: float) -> Flags:
        """Miss as many spots as the data did, by a limit as soft as lets as many dim ones through."""
        real, limit = self._readout.series.signal, self._readout.likelihood.observation.limit
        is_seen, share = ~np.isnan(signal), np.isinf(real).sum() / (~np.isnan(real)).sum()
        dim_share = (np.isfinite(real) & (real < limit)).mean()

        def missed(width: float) -> Flags:
            visibility = signal + noise * (width * self._threshold - 1e6 * self._drops)
            return np.asarray(visibility <= np.quantile(visibility[is_seen], share))

        return min(
            map(missed, _DETECTION_WIDTHS), key=lambda flags: abs(((signal < limit) & ~flags).mean() - dim_share)
        )


def uncorrected(readout: Readout) -> Estimate:
    point = readout.point(readout.fitted)
    return Estimate(point, 1.0, np.zeros((0, len(point))))


def corrected(readout: Readout, simulator: Simulator) -> Estimate:
    """Simulate, refit, and move by what the refit missed.

    Newton's method would need fewer steps, but the likelihood ripples with the spacing of the levels, and
    slopes taken on it throw the estimate far off.
    """
    target = point = readout.point(readout.fitted)
    is_rate, refitted = np.arange(len(point)) < readout.n_rates, readout.fitted
    reach = np.where(is_rate, np.log(MAX_CORRECTION), 0.5)
    low, high = target - reach, np.minimum(target + reach, np.where(is_rate, np.log(MAX_RATE), np.inf))
    for _ in range(_REFITS):
        simulated = simulator.series(point)
        refitted = Parameters.of(climb(readout.likelihood, simulated, refitted, _REFIT_TOLERANCE))
        point = np.clip(point + target - readout.point(refitted), low, high)
    at_limit = bool(((point == low) | (point == high)).any())
    chance = _STRETCH * replace(readout, series=simulated, fitted=refitted).influence()
    doubt = np.diag(_DOUBT * (point - target) * ~is_rate)
    return Estimate(point, _STRETCH, np.vstack([chance, doubt]), at_limit)
