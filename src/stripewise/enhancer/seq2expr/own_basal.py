"""A basal weight for each sequence, for GEMSTAT's -oq."""

from dataclasses import dataclass

import numpy as np

from stripewise.core.arrays import Floats
from stripewise.enhancer.interface import Fittable, Parameter, Predictor, Pullback
from stripewise.sequence.sitemap import SiteMap


@dataclass(frozen=True)
class OwnBasalModel:
    """Repeats the last parameter of a model, which multiplies the odds of transcription."""

    inner: Fittable
    n_sequences: int

    def parameters(self, peak_levels: Floats) -> list[Parameter]:
        *shared, basal = self.inner.parameters(peak_levels)
        return [*shared, *[basal] * self.n_sequences]

    def on(self, sites: SiteMap) -> Predictor:
        return _OwnBasalPredictor(self.inner.on(sites), sites)


@dataclass(frozen=True)
class _OwnBasalPredictor:
    inner: Predictor
    sites: SiteMap

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """The inner model runs at the lowest weight, where it is furthest from saturating."""
        shared, own = np.split(values, [-self.sites.n_sequences])
        return np.append(shared, own.min()), (own / own.min())[:, None]

    def predict(self, values: Floats, levels: Floats) -> Floats:
        inner_values, boost = self._split(values)
        return _boosted(self.inner.predict(inner_values, levels), boost)

    def differentiate(self, values: Floats, levels: Floats) -> tuple[Floats, Pullback]:
        inner_values, boost = self._split(values)
        lowest, inner_pullback = self.inner.differentiate(inner_values, levels)
        predicted = _boosted(lowest, boost)

        def pullback(slope: Floats) -> Floats:
            shared = inner_pullback(slope * boost / (1 + lowest * (boost - 1)) ** 2)[:-1]
            return np.append(shared, (slope * predicted * (1 - predicted)).sum(axis=1))

        return predicted, pullback


def _boosted(probability: Floats, boost: Floats) -> Floats:
    return probability * boost / (1 + probability * (boost - 1))
