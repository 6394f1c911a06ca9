"""The optimisation behind a fit: many starts on each training set, then probes of each parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from stripewise.core.arrays import Arrays, Flags, Floats
from stripewise.core.multistart import Optima, descend
from stripewise.core.tasks import Runner
from stripewise.enhancer.interface import Fittable, Predictor
from stripewise.enhancer.objectives import Target
from stripewise.enhancer.space import Space
from stripewise.sequence.sitemap import SiteMap

# A parameter is undetermined if it can move this many fold in a fit that is still near the best.
PROBE_FOLD = 4.0

# Random draws often predict a flat or saturated profile, where there is no gradient to follow.
_DRAWS_PER_START = 8
_SECONDS_PER_SITE_AND_CONDITION = 6e-7


def agreement_tolerance(best_loss: float) -> float:
    """Starts that end this close to the best have found the same optimum."""
    return 0.005 * best_loss + 1e-5


def near_best_tolerance(best_loss: float) -> float:
    """2% of the misfit, which is a chi-square of 4 if the profiles hold 200 independent points."""
    return 0.02 * best_loss + 4e-5


@dataclass(frozen=True)
class Problem:
    """All that a task needs. `levels` is [factor, condition], in the target's conditions."""

    model: Fittable
    sites: SiteMap
    levels: Floats
    target: Target
    objective: str
    space: Space

    def of_sequences(self, chosen: Flags) -> "Problem":
        return replace(self, sites=self.sites.of_sequences(chosen), target=self.target.of_sequences(chosen))

    def loss_and_gradient(self, readout: Predictor) -> Callable[[Floats], tuple[float, Floats]]:
        """As a function of the log parameters."""
        loss = self.target.loss(self.objective)

        def evaluate(point: Floats) -> tuple[float, Floats]:
            predicted, pullback = readout.differentiate(np.exp(point), self.levels)
            value, slope = loss(predicted)
            return value, pullback(slope)

        return evaluate

    @property
    def seconds_per_start(self) -> float:
        """A rough guess."""
        return 0.02 + _SECONDS_PER_SITE_AND_CONDITION * len(self.sites) * max(self.levels.shape[1], 32)


def optimise(problem: Problem, training: Mapping[str, Flags], n_starts: int, runner: Runner) -> dict[str, Optima]:
    """Fit each named set of sequences. No set sees anything of another's fit."""
    keys = {name: [f"{name}, start {start}" for start in range(n_starts)] for name in training}
    tasks = {key: (training[name], start == 0) for name in training for start, key in enumerate(keys[name])}
    outcomes = runner.run(_one_start, problem, tasks, description="Fitting", seconds_each=problem.seconds_per_start)
    return {name: Optima.of(outcomes[key] for key in keys[name]) for name in training}


def _one_start(whole: Problem, task: tuple[Flags, bool], random: np.random.Generator) -> Arrays:
    chosen, is_first = task
    problem, space = whole.of_sequences(chosen), whole.space
    readout, loss = problem.model.on(problem.sites), problem.target.loss(problem.objective)
    if is_first and space.first is not None:
        start = np.log(space.first)
    else:
        low, high = np.log(space.starts).T
        draws = random.uniform(low, high, size=(_DRAWS_PER_START, len(space.starts)))
        start = min(draws, key=lambda draw: loss(readout.predict(np.exp(draw), problem.levels))[0])
    return descend(problem.loss_and_gradient(readout), start, np.log(space.bounds))


def near_best(problem: Problem, optima: Optima, runner: Runner) -> tuple[Floats, Floats]:
    """The log parameters and losses of the ensemble, the best fit first.

    It holds the starts that ended near the best, and the probes that did: fits with one parameter
    held `PROBE_FOLD` away from its best value, or on its bound if that is nearer.
    """
    best, limit = optima.points[0], optima.losses[0] + near_best_tolerance(optima.losses[0])
    tasks = {}
    for index, bounds in enumerate(np.log(problem.space.bounds)):
        for sign in (-1, 1):
            start = best.copy()
            start[index] = np.clip(best[index] + sign * np.log(PROBE_FOLD), *bounds)
            if abs(start[index] - best[index]) > 1e-3:
                tasks[f"probe {index} {sign:+d}"] = (start, index, limit)
    seconds = problem.seconds_per_start / 3
    probes = runner.run(_one_probe, problem, tasks, description="Probing parameters", seconds_each=seconds).values()
    points = np.array([*optima.points, *(probe["point"] for probe in probes)])
    losses = np.array([*optima.losses, *(probe["loss"] for probe in probes)])
    # A probe takes the lead only if it is better by more than the precision of a descent.
    order = np.argsort(np.append(losses[0] - 1e-6, losses[1:]), kind="stable")
    kept = order[losses[order] <= limit]
    return points[kept], losses[kept]


def _one_probe(problem: Problem, task: tuple[Floats, int, float], _: np.random.Generator) -> Arrays:
    start, index, limit = task
    bounds = np.log(problem.space.bounds)
    bounds[index] = start[index]
    evaluate = problem.loss_and_gradient(problem.model.on(problem.sites))
    return descend(evaluate, start, bounds, good_enough=limit, precision=2e-4 * near_best_tolerance(limit))
