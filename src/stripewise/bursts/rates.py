"""Switching rates from transition probabilities, and what follows from them."""

import numpy as np
from scipy.linalg import expm
from scipy.optimize import least_squares

from stripewise.bursts.model import stationary
from stripewise.core.arrays import Flags, Floats

# Per frame. A state that is left faster than this is almost never seen for a whole frame.
MAX_RATE = 10.0
MIN_RATE = 1e-5


def allowed_jumps(n_states: int, jumps: str) -> Flags:
    distance = np.abs(np.subtract.outer(np.arange(n_states), np.arange(n_states)))
    return np.asarray(distance == 1 if jumps == "adjacent" else distance > 0)


def rate_matrix(rates: Floats, allowed: Flags) -> Floats:
    """[from, to], with 0 on the diagonal."""
    matrix = np.zeros(allowed.shape)
    matrix[allowed] = rates
    return matrix


def transition_of(rates: Floats) -> Floats:
    """The transition probabilities over one frame."""
    return np.maximum(expm(rates - np.diag(rates.sum(axis=1))), 0)


def rates_of(transition: Floats, allowed: Flags) -> Floats:
    """The positive rates per frame whose transition probabilities are nearest, in least squares.

    The matrix logarithm would be exact, but on real data it is usually negative somewhere, or complex.
    """

    def misfit(rates: Floats) -> Floats:
        return np.asarray((transition_of(rate_matrix(rates, allowed)) - transition).ravel())

    start = np.clip(transition[allowed], 2 * MIN_RATE, 1)
    found = least_squares(misfit, start, bounds=(MIN_RATE, MAX_RATE), xtol=1e-12, ftol=1e-12, gtol=1e-12)
    return rate_matrix(found.x, allowed)


def describe(rates: Floats, levels: Floats, noise: float, allowed: Flags, frame: float) -> dict[str, float]:
    """Every reported quantity, in minutes, from rates and levels per frame of `frame` seconds."""
    k, r, share = rates * 60 / frame, levels * 60 / frame, np.maximum(stationary(rates), 1e-300)
    active = share[1:].sum()
    k_on, k_off, loading = k[0].sum(), share[1:] @ k[1:, 0] / active, share[1:] @ r[1:] / active
    found = {
        "k_on": k_on,
        "k_off": k_off,
        "r": loading,
        "burst_size": loading / k_off,
        "burst_duration": 1 / k_off,
        "burst_frequency": share[0] * k_on,
        "mean_rate": share @ r,
        **{f"k_{source}{target}": k[source, target] for source, target in np.argwhere(allowed)},
        **{f"r_{state}": rate for state, rate in enumerate(r)},
        **{f"occupancy_{state}": part for state, part in enumerate(share)},
        "noise": noise,
    }
    if len(levels) == 3:  # Each is 1 for two independent sister chromatids.
        found["sister_on"], found["sister_off"] = k[0, 1] / (2 * k[1, 2]), k[2, 1] / (2 * k[1, 0])
        found["sister_loading"] = r[2] / (2 * r[1])
    return {name: float(value) for name, value in found.items()}
