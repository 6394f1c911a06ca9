"""Weighted logistic regressions on every subset of the inputs, with and without constraints on the signs."""

from itertools import product

import numpy as np
from scipy.special import expit

from stripewise.core.arrays import Flags, Floats

_RIDGE = 1e-6  # It keeps coefficients finite where an input separates the outcomes.


def subsets(n_inputs: int) -> Flags:
    """[subset, input], from the empty one to the full one."""
    return np.array(
        sorted(product([False, True], repeat=n_inputs), key=lambda row: (sum(row), [not flag for flag in row]))
    )


def log_likelihoods(design: Floats, outcome: Floats, coefficients: Floats) -> Floats:
    """[..., row], for an outcome that is a share of ones."""
    logit = coefficients @ design.T
    return np.asarray(outcome * logit - np.maximum(logit, 0) - np.log1p(np.exp(-np.abs(logit))))


def regress(design: Floats, outcome: Floats, weight: Floats, start: Floats) -> tuple[Floats, float]:
    """The coefficients and their penalised mean log-likelihood, by Newton's method. The weights sum to 1."""

    def score(coefficients: Floats) -> float:
        return float(log_likelihoods(design, outcome, coefficients) @ weight - _RIDGE * coefficients @ coefficients / 2)

    coefficients, best = start, score(start)
    for _ in range(100):
        chance = expit(design @ coefficients)
        slope = design.T @ (weight * (outcome - chance)) - _RIDGE * coefficients
        step = np.linalg.solve(
            (design.T * (weight * chance * (1 - chance))) @ design + _RIDGE * np.eye(len(start)), slope
        )
        if step @ slope < 1e-12:
            break
        while (trial := score(coefficients + step)) < best and np.abs(step).max() > 1e-12:
            step /= 2
        coefficients, best = coefficients + step, trial
    return coefficients, best


def regress_all(design: Floats, outcome: Floats, weight: Floats, signs: Floats, starts: Floats | None = None) -> Floats:
    """Coefficients [free or constrained, subset, intercept and inputs]. A sign of 0 is no constraint.

    The problem is concave, so a constrained optimum is the best free one, among the subsets within, whose signs fit.
    """
    chosen = subsets(len(signs))
    free, scores = np.zeros((len(chosen), len(signs) + 1)), np.empty(len(chosen))
    for row, subset in enumerate(chosen):
        used = np.append(True, subset)
        start = (free if starts is None else starts)[row, used]
        free[row, used], scores[row] = regress(
            np.ascontiguousarray(design[:, used]), outcome, weight / weight.sum(), start
        )
    is_allowed = (chosen[:, None] >= chosen).all(axis=2) & (free[:, 1:] * signs >= 0).all(axis=1)
    return np.array([free, free[np.where(is_allowed, scores, -np.inf).argmax(axis=1)]])
