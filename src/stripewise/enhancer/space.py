"""The box of parameters that a fit searches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, quote, require_names
from stripewise.enhancer.interface import Parameter
from stripewise.enhancer.options import Search

Value = TypeVar("Value")


@dataclass(frozen=True)
class Space:
    """`bounds` and `starts` are [parameter, low or high]. The search begins at `first`, if there is one."""

    parameters: list[Parameter]
    bounds: Floats
    starts: Floats
    first: Floats | None

    @classmethod
    def within(cls, parameters: list[Parameter], bounds: Floats, first: Floats | None = None) -> "Space":
        """Check the bounds, and draw starts from their usual range where the bounds include some of it."""
        for parameter, (low, high) in zip(parameters, bounds, strict=True):
            least, most = parameter.limits
            if not least <= low <= high <= most:
                given = f"{low:g}" if low == high else f"{low:g} to {high:g}"
                remedy = f"Give values from {least:g} to {most:g}, the lower one first."
                raise InputError(f"{quote(parameter.name)} cannot be {given}", remedy)
        starts = np.clip([parameter.starts for parameter in parameters], bounds[:, :1], bounds[:, 1:])
        return cls(parameters, bounds, np.where(starts[:, :1] < starts[:, 1:], starts, bounds), first)

    @classmethod
    def of(cls, parameters: list[Parameter], search: Search, earlier: Mapping[str, float] | None) -> "Space":
        """The default bounds, changed as `search` asks. `earlier` holds the values at the band's centre."""
        bounds, first = np.array([parameter.bounds for parameter in parameters]), None
        chosen = _by_index(parameters, search.bounds)
        for index, pair in chosen.items():
            bounds[index] = pair
        if earlier is not None:
            names = [parameter.name for parameter in parameters]
            remedy = "Use the same model, factors, roles and pairs in both fits."
            require_names(names, earlier, missing="the earlier fit has no", remedy=remedy, source="")
            first = np.array([earlier[name] for name in names])
            # The earlier fit may have had wider bounds than the defaults.
            widened = np.column_stack([np.minimum(bounds[:, 0], first), np.maximum(bounds[:, 1], first)])
            widened[list(chosen)] = bounds[list(chosen)]
            band = np.outer(first, [1 / search.band, search.band])
            for index in np.flatnonzero((band[:, 1] < widened[:, 0]) | (band[:, 0] > widened[:, 1]))[:1]:
                cause = f"the bounds of {quote(names[index])} lie outside the band around {first[index]:g}"
                raise InputError(cause, "Change the bounds, or widen the band.")
            bounds = np.clip(band, widened[:, :1], widened[:, 1:])
        for index, value in _by_index(parameters, search.fixed).items():
            bounds[index] = value
        return cls.within(parameters, bounds, first)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def values(self, points: Floats) -> Floats:
        """Parameters from their logs, exactly on a bound where the log is."""
        low, high = self.bounds.T
        return np.where(points <= np.log(low), low, np.where(points >= np.log(high), high, np.exp(points)))


def _by_index(parameters: Sequence[Parameter], given: Mapping[str, Value]) -> dict[int, Value]:
    """A parameter's own name outranks its kind. The two factors of a pair may come in either order."""
    spellings = [(p.name, ":".join((p.kind, *reversed(p.factors))), p.kind) for p in parameters]
    remedy = f"This model has {', '.join(parameter.name for parameter in parameters[:40])}."
    known = {name for names in spellings for name in names}
    require_names(given, known, missing="there is no parameter", remedy=remedy, source="")
    matches = ([given[name] for name in names if name in given] for names in spellings)
    return {index: found[0] for index, found in enumerate(matches) if found}
