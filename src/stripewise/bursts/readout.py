"""Rates as read from a fitted hidden Markov model, and how each trace moves them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stripewise.bursts.likelihood import Likelihood, Series
from stripewise.bursts.model import Parameters
from stripewise.bursts.rates import describe, rate_matrix, rates_of
from stripewise.core.arrays import Flags, Floats

# The score of a transition that is fitted as impossible would rest on single frames.
_LEAST_TRANSITION = 0.01


def slopes(function: Callable[[Floats], Floats], point: Floats, step: float) -> Floats:
    """Central differences, [output, coordinate]."""
    shifts = np.eye(len(point)) * step
    return np.column_stack([function(point + shift) - function(point - shift) for shift in shifts]) / (2 * step)


@dataclass(frozen=True)
class Readout:
    """One group's traces and fitted model.

    A point is the log rates, the levels in units of their range, and the log noise.
    """

    likelihood: Likelihood
    series: Series
    fitted: Parameters
    allowed: Flags

    @cached_property
    def n_rates(self) -> int:
        return int(self.allowed.sum())

    @cached_property
    def _unit(self) -> float:
        return float(np.ptp(self.fitted.levels)) or 1.0

    def unpack(self, point: Floats) -> tuple[Floats, Floats, float]:
        """The rates, levels and noise."""
        log_rates, levels, rest = np.split(point, [self.n_rates, self.n_rates + len(self.allowed)])
        return rate_matrix(np.exp(log_rates), self.allowed), levels * self._unit, float(np.exp(rest[0]))

    def describe(self, point: Floats, frame: float) -> dict[str, float]:
        return describe(*self.unpack(point), self.allowed, frame)

    def influence(self) -> Floats:
        """How far each trace moves the point, by one Newton step, [trace, coordinate]."""
        pulls = self._scores(self._vector) @ self._response.T
        return np.asarray(pulls - np.outer(self.series.lengths / len(self.series.signal), pulls.sum(axis=0)))

    def point(self, parameters: Parameters) -> Floats:
        rates = rates_of(parameters.transition, self.allowed)[self.allowed]
        return np.concatenate([np.log(rates), parameters.levels / self._unit, [np.log(parameters.noise)]])

    @cached_property
    def _moves(self) -> Flags:
        return ~np.eye(len(self.allowed), dtype=bool)

    @cached_property
    def _vector(self) -> Floats:
        """The fitted model's free parameters."""
        softened = np.maximum(self.fitted.transition, _LEAST_TRANSITION)
        moves = (softened / softened.sum(axis=1, keepdims=True))[self._moves]
        return np.concatenate([moves, self.fitted.levels / self._unit, [np.log(self.fitted.noise)]])

    def _parameters(self, vector: Floats) -> Parameters:
        moves, levels = rate_matrix(vector[: self._moves.sum()], self._moves), vector[self._moves.sum() : -1]
        transition = moves + np.diag(1 - moves.sum(axis=1))
        return Parameters(transition, levels * self._unit, float(np.exp(vector[-1])), self.fitted.initial)

    def _scores(self, vector: Floats) -> Floats:
        """Each trace's derivatives of the log-likelihood, per frame of the whole series."""
        at = self._parameters(vector)
        found = self.likelihood.statistics(self.series, at)
        ratios = found.transitions / at.transition
        parts = [
            (ratios - np.diagonal(ratios, axis1=1, axis2=2)[:, :, None])[:, self._moves],
            (found.cross - found.design @ at.levels) * self._unit / at.noise**2,
            found.residual_squares(at.levels) / at.noise**2 - found.frames,
        ]
        return np.column_stack(parts) / len(self.series.signal)

    @cached_property
    def _response(self) -> Floats:
        """How the point moves with the scores: its slope in the parameters, over the likelihood's curvature."""
        curvature = -slopes(lambda vector: self._scores(vector).sum(axis=0), self._vector, 2e-3)
        sizes, directions = np.linalg.eigh((curvature + curvature.T) / 2)
        # A direction that the likelihood does not care about gets a huge interval, where pinv would give it none.
        inverse = directions / np.maximum(np.abs(sizes), 1e-9) @ directions.T
        return np.asarray(slopes(lambda vector: self.point(self._parameters(vector)), self._vector, 1e-4) @ inverse)
