"""Bounded minimisation from several starts, and how far the starts agree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from stripewise.core.arrays import Arrays, Flags, Floats
from stripewise.core.errors import InputError

MAX_ITERATIONS = 1000


def descend(
    loss_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Floats,
    *,
    good_enough: float = -np.inf,
    precision: float = 3e-8,
) -> Arrays:
    """Find a local minimum of a loss of order 1. `bounds` is [coordinate, 2]; equal bounds fix one.

    The search ends when a step gains less than `precision`, or as soon as the loss is `good_enough`.
    """
    free, point = bounds[:, 0] < bounds[:, 1], np.clip(start, bounds[:, 0], bounds[:, 1])

    def on_free(coordinates: Floats) -> tuple[float, Floats]:
        point[free] = coordinates
        loss, gradient = loss_and_gradient(point)
        return loss, gradient[free]

    def stop_early(intermediate_result: OptimizeResult) -> None:
        if intermediate_result.fun <= good_enough:
            raise StopIteration

    if not free.any():
        return {"point": point, "loss": np.array(loss_and_gradient(point)[0]), "converged": np.array(True)}
    found = minimize(
        on_free,
        point[free],
        jac=True,
        bounds=bounds[free].tolist(),
        method="L-BFGS-B",
        callback=stop_early,
        # A long memory nearly halves the evaluations in the curved valleys that these models have.
        options={"maxiter": MAX_ITERATIONS, "maxcor": 40, "ftol": precision, "gtol": 1e-6},
    )
    point[free] = found.x
    # After a failed line search, the reported loss is that of the last trial and not of the point.
    loss = found.fun if found.success else loss_and_gradient(point)[0]
    return {"point": point, "loss": np.array(loss), "converged": np.array(found.nit < MAX_ITERATIONS)}


@dataclass(frozen=True)
class Optima:
    """Where each start ended, best first. One that broke down has an infinite loss and has not converged."""

    points: Floats
    losses: Floats
    converged: Flags

    @classmethod
    def of(cls, outcomes: Iterable[Arrays]) -> "Optima":
        """Gather what `descend` returned."""
        outcomes = list(outcomes)
        points, losses, converged = (np.array([o[name] for o in outcomes]) for name in ("point", "loss", "converged"))
        is_sound = np.isfinite(losses) & np.isfinite(points).all(axis=1)
        if not is_sound.any():
            raise InputError(
                "no start gave a finite score", "Check the inputs for extreme values, or narrow the bounds."
            )
        losses = np.where(is_sound, losses, np.inf)
        order = np.argsort(losses, kind="stable")
        return cls(points[order], losses[order], (converged & is_sound)[order])

    def n_within(self, tolerance: float) -> int:
        """How many starts ended within `tolerance` of the best loss."""
        return int((self.losses <= self.losses[0] + tolerance).sum())
