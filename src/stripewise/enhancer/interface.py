"""What every enhancer model offers. Fitting, prediction and knock-downs know nothing more about one."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from stripewise.core.arrays import Floats
from stripewise.sequence.sitemap import SiteMap

# Takes a loss's derivative in the prediction, [sequence, condition], to that in the log parameters.
Pullback = Callable[[Floats], Floats]


class Parameter(NamedTuple):
    """A positive parameter, with three nested ranges."""

    kind: str
    factors: tuple[str, ...]
    starts: tuple[float, float]  # where random starts are drawn from
    bounds: tuple[float, float]  # the default bounds of a fit
    limits: tuple[float, float]  # what the model can compute with

    @property
    def name(self) -> str:
        return ":".join((self.kind, *self.factors))


class Predictor(Protocol):
    """A model applied to fixed sites. `levels` is [factor, condition], and `values` the parameters."""

    def predict(self, values: Floats, levels: Floats) -> Floats:
        """Expression, [sequence, condition]."""

    def differentiate(self, values: Floats, levels: Floats) -> tuple[Floats, Pullback]:
        """Expression, and the exact gradient of anything computed from it."""


class Readout(Predictor, Protocol):
    def site_effects(self, values: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """Each site's occupancy, and its sequence's expression without it, both [site, condition]."""


class Fittable(Protocol):
    """As much of a model as fitting needs."""

    def parameters(self, peak_levels: Floats) -> list[Parameter]:
        """The parameters, with bounds that suit factors which reach these levels."""

    def on(self, sites: SiteMap) -> Predictor:
        """Prepare for many evaluations on these sites."""


class EnhancerModel(Fittable, Protocol):
    def on(self, sites: SiteMap) -> Readout: ...
