"""Passes over traces, exact or by beam."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stripewise.bursts.beam import beam_pass, bits_per_state, non_detections, packed_windows
from stripewise.bursts.exact import LANES, exact_pass, window_classes
from stripewise.bursts.model import Beginning, Observation, Parameters, Statistics, stationary
from stripewise.core.arrays import Floats, Ints, offsets_of
from stripewise.core.errors import InputError

DEFAULT_BEAM = 256
MAX_WINDOW_BITS = 62
# The memory that a pass may take before a beam is chosen, and at most.
EXACT_BYTES = 250_000_000
MAX_BYTES = 4_000_000_000

_BYTES_PER_KEPT_WINDOW = 24


class Series(NamedTuple):
    """The gridded signals of several traces, end to end. `first` is where each starts, and the last ends."""

    signal: Floats
    first: Ints

    @classmethod
    def of(cls, signals: list[Floats]) -> "Series":
        return cls(np.concatenate(signals, dtype=float), offsets_of([len(signal) for signal in signals]))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.first)

    def split(self) -> list[Floats]:
        return np.split(self.signal, self.first[1:-1])

    def take(self, traces: Ints) -> "Series":
        return Series.of([self.signal[self.first[trace] : self.first[trace + 1]] for trace in traces])


@dataclass(frozen=True)
class Likelihood:
    """`beam` is the number of windows kept in each frame; 0 keeps all."""

    observation: Observation
    n_states: int
    beam: int = 0

    @classmethod
    def within_limits(cls, observation: Observation, n_states: int, beam: int | None, longest: int) -> "Likelihood":
        """Without a given `beam`, be exact if that fits in memory. `longest` is the longest trace's length."""
        n_digits, n_steps = len(observation.brightness), observation.memory + longest
        if n_digits > (most := MAX_WINDOW_BITS // bits_per_state(n_states)):
            cause = f"a memory of {observation.memory} frames is past the limit of {most} for {n_states} states"
            raise InputError(cause, "Use fewer states, or longer frames.")
        exact_bytes = n_states ** (n_digits - 1) * n_steps * max(8 * LANES, _BYTES_PER_KEPT_WINDOW * n_states)
        if beam is None:
            beam = 0 if exact_bytes <= EXACT_BYTES else DEFAULT_BEAM
        beam = 0 if beam >= n_states**n_digits else beam
        if (beam * n_steps * _BYTES_PER_KEPT_WINDOW or exact_bytes) > MAX_BYTES:
            cause = (
                f"{beam or n_states**n_digits:,} windows over {longest:,} frames are past the limit of"
                f" {MAX_BYTES / 1e9:g} GB"
            )
            raise InputError(cause, "Use a narrower --beam.")
        return cls(observation, n_states, beam)

    def seconds(self, series: Series) -> float:
        """A rough guess at one pass."""
        return len(series.signal) * (4e-8 * self.beam or 1e-7 + 5e-10 * self.n_states**self.observation.memory)

    def statistics(self, series: Series, parameters: Parameters) -> Statistics:
        return self._pass(series, parameters, np.empty((0, self.n_states)), best_only=False)

    def posterior(self, series: Series, parameters: Parameters) -> tuple[Floats, Statistics]:
        """The probability of each state in each frame, [frame, state]."""
        posterior = np.zeros((len(series.signal), self.n_states))
        return posterior, self._pass(series, parameters, posterior, best_only=False)

    def viterbi(self, series: Series, parameters: Parameters) -> Ints:
        """The state in each frame of the likeliest path."""
        marks = np.zeros((len(series.signal), self.n_states))
        self._pass(series, parameters, marks, best_only=True)
        return np.asarray(marks.argmax(axis=1))

    def _pass(self, series: Series, parameters: Parameters, posterior: Floats, *, best_only: bool) -> Statistics:
        seeing, out = self.observation, Statistics.zeros(len(series.lengths), self.n_states)
        transition, levels, brightness = (
            np.ascontiguousarray(parameters.transition),
            parameters.levels,
            seeing.brightness,
        )
        initial = stationary(transition) if seeing.start == "stationary" else parameters.initial
        model = Parameters(transition, levels, float(parameters.noise), initial)
        start, limit, dropout = Beginning(seeing.lead, seeing.absent), float(seeing.limit), float(seeing.dropout)
        if self.beam or best_only:
            windows = packed_windows(self.n_states, brightness)
            width = self.beam or self.n_states ** len(brightness)
            beam_pass(
                series.signal, series.first, windows, model, start, limit, dropout, width, best_only, out, posterior
            )
            return out
        classes = window_classes(self.n_states, tuple(brightness))
        means = classes.brightness @ levels - levels[0] * seeing.absent[:, None]
        undetected = non_detections(means.ravel(), model.noise, limit, dropout).reshape(*means.shape, 3)
        order, states = np.argsort(-series.lengths, kind="stable"), tuple(range(self.n_states))
        exact_pass(series.signal, series.first, order, states, classes, model, start, undetected, out, posterior)
        return out
