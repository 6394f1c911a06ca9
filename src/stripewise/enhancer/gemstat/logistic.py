"""The logistic model, in which sites are bound independently."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stripewise.core.arrays import Floats, Ints
from stripewise.core.jit import kernel
from stripewise.enhancer.gemstat.readouts import expression
from stripewise.enhancer.interface import Pullback
from stripewise.sequence.sitemap import SiteMap


@dataclass(frozen=True)
class LogisticReadout:
    """`binding` and `effect` mark each factor's two parameters, [factor, parameter]."""

    sites: SiteMap
    binding: Floats
    effect: Floats

    def predict(self, values: Floats, levels: Floats) -> Floats:
        return self.differentiate(values, levels)[0]

    def differentiate(self, values: Floats, levels: Floats) -> tuple[Floats, Pullback]:
        each, weights = self.effect @ np.log(values), self._weights(values, levels)
        bound, slopes = _count_bound(self.sites.first, self.sites.factor, self._affinity, weights)
        predicted = expression(each @ bound, values)

        def pullback(slope: Floats) -> Floats:
            weights = slope * predicted * (1 - predicted)
            gradient: Floats = np.einsum("sfc,sc->f", bound, weights) @ self.effect
            gradient += (each * np.einsum("sfc,sc->f", slopes, weights)) @ self.binding
            gradient[-1] = weights.sum()
            return gradient

        return predicted, pullback

    def site_effects(self, values: Floats, levels: Floats) -> tuple[Floats, Floats]:
        each, weights = self.effect @ np.log(values), self._weights(values, levels)
        bound, _ = _count_bound(self.sites.first, self.sites.factor, self._affinity, weights)
        odds = weights[self.sites.factor] * self._affinity[:, None]
        occupancy = odds / (1 + odds)
        log_effect = (each @ bound)[self.sites.sequence] - each[self.sites.factor, None] * occupancy
        return occupancy, expression(log_effect, values)

    @cached_property
    def _affinity(self) -> Floats:
        return np.exp(-self.sites.energy)

    def _weights(self, values: Floats, levels: Floats) -> Floats:
        return np.ascontiguousarray((self.binding @ values)[:, None] * levels)


@kernel
def _count_bound(first: Ints, factor: Ints, affinity: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Summed occupancy, and its derivative in the log weight, both [sequence, factor, condition]."""
    bound = np.zeros((len(first) - 1, weights.shape[0], weights.shape[1]))
    slopes = np.zeros_like(bound)
    for sequence in range(len(first) - 1):
        for site in range(first[sequence], first[sequence + 1]):
            row, strength = factor[site], affinity[site]
            weight, total, slope = weights[row], bound[sequence, row], slopes[sequence, row]
            for condition in range(len(weight)):
                odds = strength * weight[condition]
                free = 1 / (1 + odds)
                total[condition] += odds * free
                slope[condition] += odds * free * free
    return bound, slopes
