"""The hidden Markov model with memory, and what one pass over traces learns about it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stripewise.core.arrays import Arrays, Floats

# In a gridded signal, NaN is a lost frame and this is a frame in which no spot was detected.
NOT_DETECTED = -np.inf


def ramp_integral(age: Floats, rise: float) -> Floats:
    """The integral of a polymerase's relative brightness up to each age, all in frames."""
    return np.where(age < rise, age**2 / (2 * (rise or 1)), age - rise / 2)


@dataclass(frozen=True)
class Observation:
    """How promoter states become a signal. `memory` and `rise` are in frames.

    A spot is not detected when it is below `limit`, and with the probability `dropout` however bright it is.
    """

    memory: int
    rise: float
    start: str = "windowed"
    limit: float = 0.0
    dropout: float = 0.0

    @property
    def brightness(self) -> Floats:
        """What each frame in memory adds, the newest first. A transition needs two, so one is padded with 0."""
        steps = np.diff(ramp_integral(np.arange(self.memory + 1.0), self.rise))
        return np.pad(steps, (0, max(0, 2 - self.memory)))

    @property
    def lead(self) -> int:
        """How many unseen frames come before a trace."""
        return 0 if self.start == "onset" else self.memory - 1

    @property
    def absent(self) -> Floats:
        """For each early frame, the brightness of the memory that lies before the start. The last entry is 0."""
        return np.append(np.cumsum(self.brightness[:0:-1])[::-1], 0) if self.start == "onset" else np.zeros(1)


class Beginning(NamedTuple):
    """An `Observation`'s start convention, for kernels."""

    lead: int
    absent: Floats


class Parameters(NamedTuple):
    """`transition` is [from, to] for one frame. A frame in a state adds its level to the signal's plateau."""

    transition: Floats
    levels: Floats
    noise: float
    initial: Floats

    @classmethod
    def of(cls, arrays: Arrays) -> "Parameters":
        transition, levels, initial = (np.array(arrays[name], float) for name in ("transition", "levels", "initial"))
        return cls(transition, levels, float(arrays["noise"]), initial)

    def arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in self._asdict().items()}

    def sorted(self) -> "Parameters":
        """The same model with its states from the dimmest to the brightest."""
        order = np.argsort(self.levels)
        return Parameters(self.transition[np.ix_(order, order)], self.levels[order], self.noise, self.initial[order])


def stationary(flow: Floats) -> Floats:
    """The long-run share of each state, from rates or transition probabilities [from, to]."""
    leaving = flow - np.diag(np.diag(flow))
    balance = np.vstack([leaving.T - np.diag(leaving.sum(axis=1)), np.ones(len(flow))])
    shares = np.maximum(np.linalg.lstsq(balance, np.eye(len(flow) + 1)[-1], rcond=None)[0], 0)
    return np.asarray(shares / shares.sum())


class Statistics(NamedTuple):
    """Expected sufficient statistics, each with the trace as its first axis.

    F is the brightness that each state has in a frame's memory, and y the signal; where no spot was
    detected, y is as unknown as the states are.
    """

    log_likelihood: Floats
    frames: Floats  # those that say something about the signal
    squares: Floats  # sum of y * y
    cross: Floats  # sum of F * y, [state]
    design: Floats  # sum of F * F, [state, state]
    transitions: Floats  # [from, to]
    initial: Floats  # [state]
    pruned: Floats  # the probability that a beam dropped, summed over frames
    outliers: Floats  # frames that no state comes near

    @classmethod
    def zeros(cls, n_traces: int, n_states: int) -> "Statistics":
        shapes = [(), (), (), (n_states,), (n_states, n_states), (n_states, n_states), (n_states,), (), ()]
        return cls(*(np.zeros((n_traces, *shape)) for shape in shapes))

    def total(self) -> "Statistics":
        return Statistics(*(part.sum(axis=0) for part in self))

    def residual_squares(self, levels: Floats) -> Floats:
        return np.asarray(self.squares - 2 * self.cross @ levels + self.design @ levels @ levels)
