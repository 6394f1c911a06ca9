"""Finds each group's best hidden Markov model: random starts, then the neighbours of the best."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stripewise.bursts.em import climb, random_start
from stripewise.bursts.likelihood import Likelihood, Series
from stripewise.bursts.model import Parameters
from stripewise.core.arrays import Arrays, Floats
from stripewise.core.errors import InputError, quote
from stripewise.core.tasks import Runner

# Starts whose log-likelihoods are this close have found the same optimum.
AGREEMENT = 0.5
_HOP, _SHIFT = 1.18, 1.12
_REFIT_TOLERANCE = 0.05
_MAX_ROUNDS = 4
_PASSES_PER_START = 60

Problem = tuple[Likelihood, Series]


@dataclass(frozen=True)
class Optimum:
    parameters: Parameters
    converged: bool
    log_likelihoods: Floats  # of every start, the best first

    @property
    def n_agreeing(self) -> int:
        return int((self.log_likelihoods >= self.log_likelihoods[0] - AGREEMENT).sum())


def find_optima(
    problems: Mapping[str, Problem], n_starts: int, runner: Runner, *, hop: bool = True
) -> dict[str, Optimum]:
    """Local optima differ mostly in the spacing of their levels, so the best one's levels are moved and refitted."""
    seconds = _PASSES_PER_START * float(
        np.mean([likelihood.seconds(series) for likelihood, series in problems.values()])
    )
    found: dict[str, list[Arrays]] = {name: [] for name in problems}
    starts: dict[str, list[Parameters | None]] = {name: [None] * n_starts for name in problems}
    for round_number in range(_MAX_ROUNDS if hop else 1):
        keys = {
            f"{name}, round {round_number}, start {i}": (name, start)
            for name in starts
            for i, start in enumerate(starts[name])
        }
        tasks = {key: (problems[name], start) for key, (name, start) in keys.items()}
        before = {name: max((float(o["log_likelihood"]) for o in found[name]), default=-np.inf) for name in starts}
        for key, outcome in runner.run(_one_start, None, tasks, description="Fitting", seconds_each=seconds).items():
            found[keys[key][0]].append(outcome)
        for name in starts:
            found[name].sort(key=lambda outcome: -outcome["log_likelihood"])
            if not np.isfinite(found[name][0]["log_likelihood"]):
                raise InputError(
                    f"no start gave a finite likelihood for {quote(name)}", "Check the signal for extreme values."
                )
        improved = [name for name in starts if found[name][0]["log_likelihood"] > before[name] + AGREEMENT]
        starts = {name: [*_neighbours(Parameters.of(found[name][0]))] for name in improved}
    return {
        name: Optimum(Parameters.of(own[0]), bool(own[0]["converged"]), np.array([o["log_likelihood"] for o in own]))
        for name, own in found.items()
    }


def _neighbours(best: Parameters) -> list[Parameters]:
    n_states = len(best.levels)
    softened = best._replace(transition=0.9 * best.transition + 0.1 / n_states, initial=np.full(n_states, 1 / n_states))
    moved = np.eye(n_states)[1:]
    return [softened._replace(levels=best.levels * _HOP ** (sign * row)) for row in moved for sign in (-1, 1)]


def refit(likelihood: Likelihood, series: Series, start: Parameters) -> Parameters:
    """A quick fit of data like that which `start` was fitted to: from there, and with all levels moved either way."""
    starts = [start._replace(levels=start.levels * factor) for factor in (1, _SHIFT, 1 / _SHIFT)]
    found = (climb(likelihood, series, own, _REFIT_TOLERANCE) for own in starts)
    return Parameters.of(max(found, key=lambda outcome: float(outcome["log_likelihood"])))


def _one_start(_: None, task: tuple[Problem, Parameters | None], random: np.random.Generator) -> Arrays:
    (likelihood, series), start = task
    return climb(likelihood, series, start or random_start(likelihood, series, random))
