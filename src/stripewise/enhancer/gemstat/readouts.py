"""From ensembles to expression. In every model the basal weight is the last parameter."""

from dataclasses import dataclass

import numpy as np

from stripewise.core.arrays import Floats
from stripewise.enhancer.gemstat.ensembles import Ensemble
from stripewise.enhancer.interface import Pullback


def expression(log_effect: Floats, values: Floats) -> Floats:
    """The probability that the basal machinery is bound, given the log of the enhancer's effect on it."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-np.log(values[-1]) - log_effect, 700))))


def _chance_free(occupancy: Floats) -> Floats:
    return np.maximum(1 - occupancy, np.finfo(float).eps)


@dataclass(frozen=True)
class ThermodynamicReadout:
    """The effect is the ratio of the partition functions with and without the basal machinery."""

    off: Ensemble
    on: Ensemble

    def predict(self, values: Floats, levels: Floats) -> Floats:
        return expression(self.on.log_z(values, levels) - self.off.log_z(values, levels), values)

    def differentiate(self, values: Floats, levels: Floats) -> tuple[Floats, Pullback]:
        off, on = self.off.census(values, levels), self.on.census(values, levels)
        predicted = expression(on.log_z - off.log_z, values)

        def pullback(slope: Floats) -> Floats:
            weights = slope * predicted * (1 - predicted)
            gradient = self.on.pull(on, weights) - self.off.pull(off, weights)
            gradient[-1] = weights.sum()
            return gradient

        return predicted, pullback

    def site_effects(self, values: Floats, levels: Floats) -> tuple[Floats, Floats]:
        log_effect = (self.on.log_z(values, levels) - self.off.log_z(values, levels))[self.off.sites.sequence]
        off, on = self.off.occupancy(values, levels), self.on.occupancy(values, levels)
        # Removing a site leaves the configurations in which it is free.
        without = expression(log_effect + np.log(_chance_free(on) / _chance_free(off)), values)
        return off + expression(log_effect, values) * (on - off), without


@dataclass(frozen=True)
class MarkovReadout:
    """The log effect is the sum, over sites, of occupancy times the log of the factor's effect.

    Its gradient needs second derivatives of log Z, which `marked` gives. There at most one molecule is
    marked, with a weight of `step` times its log effect, so that Z_marked / Z = 1 + step * log effect
    exactly, for any step.
    """

    off: Ensemble
    marked: Ensemble
    effect: Floats  # [factor, parameter]

    def predict(self, values: Floats, levels: Floats) -> Floats:
        return expression(self.effect @ np.log(values) @ self.off.census(values, levels).molecules, values)

    def differentiate(self, values: Floats, levels: Floats) -> tuple[Floats, Pullback]:
        off, each = self.off.census(values, levels), self.effect @ np.log(values)
        log_effect = each @ off.molecules
        step = _safe_step(log_effect)
        marked, predicted = self.marked.census(values, levels, step * each), expression(log_effect, values)

        def pullback(slope: Floats) -> Floats:
            weights = slope * predicted * (1 - predicted)
            scaled = weights * (1 / step + log_effect)
            gradient = self.marked.pull(marked, scaled) - self.off.pull(off, scaled)
            gradient += np.einsum("sfc,sc->f", off.molecules, weights) @ self.effect
            gradient[-1] = weights.sum()
            return gradient

        return predicted, pullback

    def site_effects(self, values: Floats, levels: Floats) -> tuple[Floats, Floats]:
        each = self.effect @ np.log(values)
        log_effect = (each @ self.off.census(values, levels).molecules)[self.off.sites.sequence]
        step = _safe_step(log_effect)
        off, marked = self.off.occupancy(values, levels), self.marked.occupancy(values, levels, step * each)
        ratio = (1 + step * log_effect) * (1 - marked) / _chance_free(off)
        return off, expression((ratio - 1) / step, values)


def _safe_step(log_effect: Floats) -> float:
    """A step that keeps Z_marked positive."""
    return 0.5 / float(np.abs(log_effect).max(initial=1))
