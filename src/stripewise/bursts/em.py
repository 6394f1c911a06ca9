"""Maximum likelihood by EM, accelerated by extrapolating pairs of steps (SQUAREM, Varadhan and Roland 2008)."""

import numpy as np

from stripewise.bursts.likelihood import Likelihood, Series
from stripewise.bursts.model import Parameters, Statistics
from stripewise.core.arrays import Arrays, Floats

MAX_PASSES = 600
_TOLERANCE = 3e-3  # in the log-likelihood, for one cycle of three passes
_LEAST_PROBABILITY = 1e-7  # EM could never leave 0.
_LEAST_NOISE = 1e-4  # of the signal's root mean square


def _probabilities(weights: Floats) -> Floats:
    shares = np.maximum(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300), _LEAST_PROBABILITY)
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


def maximise(total: Statistics) -> Parameters:
    """The M-step."""
    levels = np.asarray(np.linalg.lstsq(total.design, total.cross, rcond=None)[0], np.float64)
    variance = max(float(total.residual_squares(levels)), _LEAST_NOISE**2 * float(total.squares)) / float(total.frames)
    return Parameters(_probabilities(total.transitions), levels, variance**0.5, _probabilities(total.initial))


def random_start(likelihood: Likelihood, series: Series, random: np.random.Generator) -> Parameters:
    """Levels on the scale of the signal, and states that tend to persist."""
    detected, n_states = series.signal[np.isfinite(series.signal)], likelihood.n_states
    bright = max(float(np.quantile(detected, 0.99)), float(detected.std()))
    top = random.uniform(0.8, 1.8) * bright / likelihood.observation.brightness.sum()
    levels = top * np.append(0, np.cumsum(random.dirichlet(np.full(n_states - 1, 4.0))))
    transition = _probabilities(
        random.dirichlet(np.full(n_states, 2.0), n_states) + random.uniform(0, 3) * np.eye(n_states)
    )
    return Parameters(
        transition, levels, random.uniform(0.2, 0.5) * float(detected.std()), np.full(n_states, 1 / n_states)
    )


def climb(likelihood: Likelihood, series: Series, start: Parameters, tolerance: float = _TOLERANCE) -> Arrays:
    """The parameters of a local maximum, with `log_likelihood`, `converged` and `passes`."""
    n_states, unit = likelihood.n_states, float(np.ptp(start.levels)) or 1.0

    def step(parameters: Parameters) -> tuple[float, Parameters]:
        total = likelihood.statistics(series, parameters).total()
        is_sound = all(np.isfinite(part).all() for part in total)
        return (float(total.log_likelihood), maximise(total)) if is_sound else (-np.inf, parameters)

    # On the scale of square roots, a probability that is heading for 0 does not dominate the step.
    def flatten(p: Parameters) -> Floats:
        return np.concatenate([np.sqrt(p.transition).ravel(), np.sqrt(p.initial), p.levels / unit, [np.log(p.noise)]])

    def unflatten(vector: Floats) -> Parameters:
        roots, levels = vector[: -n_states - 1].reshape(-1, n_states), vector[-n_states - 1 : -1] * unit
        shares = _probabilities(roots**2)
        return Parameters(shares[:-1], levels, float(np.exp(vector[-1])), shares[-1])

    best, best_score, current, reach, passes, converged = start, -np.inf, start, 2.0, 0, False
    while passes < MAX_PASSES and not converged:
        _, once = step(current)
        score, twice = step(once)
        origin, change = flatten(current), flatten(once) - flatten(current)
        bend = flatten(twice) - flatten(once) - change
        length = float(np.clip(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300), 1, reach))
        leap = unflatten(origin + 2 * length * change + length**2 * bend)
        leap_score, settled = step(leap)
        passes += 3
        if leap_score >= score:
            reached, score, current, reach = leap, leap_score, settled, reach * (3 if length == reach else 1)
        else:
            reached, current, reach = once, twice, max(reach / 3, 2.0)
        if not np.isfinite(score):
            break
        converged = score - best_score < tolerance
        if score > best_score:
            best, best_score = reached, score
    outcome = {"log_likelihood": best_score, "converged": converged, "passes": passes}
    return best.sorted().arrays() | {name: np.asarray(value) for name, value in outcome.items()}
