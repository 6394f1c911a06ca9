"""How well predicted profiles match observed ones. Every loss is 0 for a perfect match, and near 1 for none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stripewise.core.arrays import Flags, Floats

# A prediction that varies by less than this fraction of its peak is rounding noise, not a pattern.
_FLAT = 1e-9
_TINY = 1e-300


def _row_dot(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("sc,sc->s", left, right))[:, None]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where the denominator is."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


@dataclass(frozen=True)
class Target:
    """Observed profiles, [sequence, condition]. A value that was not measured has the weight 0.

    Predictions are scaled to the observations, by one factor for each sequence or one in all, within
    `scale_bounds`, [low or high, sequence].
    """

    observed: Floats
    weights: Floats
    shared_scale: bool
    scale_bounds: Floats

    @classmethod
    def of(cls, observed: Floats, *, shared_scale: bool = False) -> "Target":
        """Profiles with NaN where nothing was measured, and scales without bounds."""
        bounds = np.tile([[0.0], [np.inf]], len(observed))
        return cls(np.nan_to_num(observed), np.isfinite(observed).astype(float), shared_scale, bounds)

    def of_sequences(self, chosen: Flags | slice) -> "Target":
        observed, weights, bounds = self.observed[chosen], self.weights[chosen], self.scale_bounds[:, chosen]
        return replace(self, observed=observed, weights=weights, scale_bounds=bounds)

    def loss(self, objective: str) -> Callable[[Floats], tuple[float, Floats]]:
        """The function that gives a prediction's loss, and its derivative in the prediction."""
        losses = {"correlation": self._correlation_loss, "rms": self._square_loss}
        return (losses | {"wpgp": self._wpgp_loss, "pgp": self._pgp_loss})[objective]

    def correlations(self, predicted: Floats) -> Floats:
        """Pearson's r for each sequence; 0 for a flat prediction."""
        return self._correlate(predicted)[0][:, 0]

    def wpgp(self, predicted: Floats) -> Floats:
        """The weighted pattern generating potential of each sequence, after matching the peaks."""
        scaled = self.scales("wpgp", predicted)[:, None] * predicted
        return (1 + self._potential(scaled)[0]) / 2

    def rms(self, scaled: Floats) -> float:
        """The root of the mean square error of predictions that are already scaled."""
        return float(np.sqrt((self.weights * (scaled - self.observed) ** 2).sum() / self.weights.sum()))

    def scales(self, objective: str, predicted: Floats) -> Floats:
        """What each prediction is multiplied by: to match the peaks for the PGP scores, else by least squares."""
        by_peaks = objective in ("wpgp", "pgp")
        peak = (predicted * self._measured).max(axis=None if self.shared_scale else 1, keepdims=True)
        peak = np.where(peak > _TINY, peak, np.inf)
        if by_peaks:
            best = (self._peak.max() if self.shared_scale else self._peak) / peak
        else:
            shape = predicted / peak  # Squares of a very low prediction would underflow.
            top, bottom = _row_dot(self._weighted, shape), _row_dot(self.weights * shape, shape)
            best = (_ratio(top.sum(), bottom.sum()) if self.shared_scale else _ratio(top, bottom)) / peak
        return np.asarray(np.clip(best[:, 0], *self.scale_bounds))

    @cached_property
    def _measured(self) -> Floats:
        return (self.weights > 0).astype(float)

    @cached_property
    def _weighted(self) -> Floats:
        return self.weights * self.observed

    @cached_property
    def _peak(self) -> Floats:
        return np.asarray(self.observed.max(axis=1, keepdims=True))

    @cached_property
    def _averaging(self) -> Floats:
        return _ratio(self._measured, self._measured.sum(axis=1, keepdims=True))

    @cached_property
    def _unit_observed(self) -> Floats:
        centred = (self.observed - _row_dot(self.observed, self._averaging)) * self._measured
        return _ratio(centred, np.sqrt(_row_dot(centred, centred)))

    def _correlate(self, predicted: Floats) -> tuple[Floats, Floats]:
        mean = np.maximum(_row_dot(predicted, self._averaging), _TINY)
        centred = (predicted / mean - 1) * self._measured
        length = np.sqrt(_row_dot(centred, centred))
        inverse = np.where((length > _FLAT) & (mean > _TINY), 1 / np.maximum(length, _FLAT), 0)
        correlation = _row_dot(centred, self._unit_observed) * inverse
        return correlation, (self._unit_observed - centred * (correlation * inverse)) * (inverse / mean)

    def _correlation_loss(self, predicted: Floats) -> tuple[float, Floats]:
        correlation, slope = self._correlate(predicted)
        return 1 - float(correlation.mean()), slope * (-1 / len(slope))

    def _square_loss(self, predicted: Floats) -> tuple[float, Floats]:
        # A best scale's own change has no first-order effect, whether or not it sits on a bound.
        scales = self.scales("rms", predicted)[:, None]
        error, total = scales * predicted - self.observed, float(np.vdot(self._weighted, self.observed))
        weighted = self.weights * error
        return float(np.vdot(weighted, error)) / total, weighted * (scales * (2 / total))

    @cached_property
    def _stakes(self) -> tuple[Floats, Floats]:
        """The reward for expression that is there, and the penalty for expression that is not."""
        present, absent = self.observed * self._measured, (self._peak - self.observed) * self._measured
        return _ratio(present, _row_dot(present, present)), _ratio(absent, _row_dot(absent, absent))

    def _potential(self, scaled: Floats) -> tuple[Floats, Floats]:
        """Reward minus penalty for each sequence, and its derivative."""
        reward, penalty = self._stakes
        excess = np.maximum(scaled - self.observed, 0)
        potential = _row_dot(reward, scaled - excess) - _row_dot(penalty, excess)
        return potential[:, 0], np.where(excess > 0, -penalty, reward)

    def _through_scales(self, predicted: Floats, scales: Floats, slope: Floats) -> Floats:
        """Take a derivative in the scaled prediction back to the raw one, whose peak sets the scale."""
        is_free = (self.scale_bounds[0] < scales) & (scales < self.scale_bounds[1])
        direct, measured = slope * scales[:, None], predicted * self._measured
        pull = _row_dot(direct, predicted)[:, 0] * is_free
        rows, columns = np.arange(len(scales)), measured.argmax(axis=1)
        if self.shared_scale:
            rows = np.full_like(rows, measured.max(axis=1).argmax())
            columns = columns[rows]
        np.subtract.at(direct, (rows, columns), _ratio(pull, measured[rows, columns]))
        return direct

    def _wpgp_loss(self, predicted: Floats) -> tuple[float, Floats]:
        scales = self.scales("wpgp", predicted)
        potential, slope = self._potential(scales[:, None] * predicted)
        return (1 - float(potential.mean())) / 2, self._through_scales(predicted, scales, slope) / (-2 * len(scales))

    def _pgp_loss(self, predicted: Floats) -> tuple[float, Floats]:
        scales = self.scales("pgp", predicted)
        scaled = scales[:, None] * predicted
        potential, slope = self._potential(np.minimum(scaled, self._peak))
        slope = slope * (scaled < self._peak) * (potential > 0)[:, None]
        return 1 - float(np.maximum(potential, 0).mean()), self._through_scales(predicted, scales, slope) / -len(scales)
