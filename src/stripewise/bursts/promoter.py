"""A promoter that switches in continuous time, and the signal that it makes. Time is in frames.

Switches are proposed at a ceiling rate and then thinned, so rates can vary in time, and one set of proposals
gives nearly the same paths at nearby rates. That is what makes differences between simulations precise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stripewise.bursts.model import ramp_integral
from stripewise.core.arrays import Floats, Ints
from stripewise.core.jit import kernel

SILENT = -1  # The state outside a nucleus's time window. It loads nothing.


class Path(NamedTuple):
    """The state from each time on."""

    time: Floats
    state: Ints

    def at(self, time: Floats) -> Ints:
        return np.append(SILENT, self.state)[np.searchsorted(self.time, time, side="right")]


@dataclass(frozen=True)
class Proposals:
    """Possible switches within spans of time. One with the source `SILENT` always happens."""

    time: Floats
    source: Ints
    target: Ints
    height: Floats  # It happens if the rate is above this.

    @classmethod
    def draw(
        cls, begins: Floats, ends: Floats, first_states: Ints, ceilings: Floats, random: np.random.Generator
    ) -> "Proposals":
        """`ceilings` is [from, to]. The spans are in order and do not overlap."""
        counts, total = random.poisson((ends - begins) * ceilings.sum()), float(ceilings.sum())
        time = random.uniform(np.repeat(begins, counts), np.repeat(ends, counts))
        kind = random.choice(ceilings.size, len(time), p=ceilings.ravel() / total if total else None)
        source, target = np.divmod(kind, len(ceilings))
        silent, time = np.full(len(begins), SILENT), np.concatenate([ends, begins, time])
        height = np.append(np.full(2 * len(begins), -np.inf), random.random(len(kind)) * ceilings.ravel()[kind])
        order = np.argsort(time, kind="stable")
        source, target = np.concatenate([silent, silent, source]), np.concatenate([silent, first_states, target])
        return cls(time[order], source[order], target[order], height[order])

    def path(self, rates: Floats) -> Path:
        """`rates` has one for each proposal."""
        happens = np.flatnonzero(self.height < rates)
        taken = happens[_follow(self.source[happens], self.target[happens])]
        return Path(self.time[taken], self.target[taken])


@kernel
def _follow(source: Ints, target: Ints) -> Ints:
    """The switches that find the promoter in their source state."""
    taken, count, state = np.empty(len(source), np.int64), 0, SILENT
    for index in range(len(source)):
        if source[index] == state or source[index] == SILENT:
            taken[count], count, state = index, count + 1, target[index]
    return taken[:count]


def flowing_signal(path: Path, levels: Floats, memory: int, rise: float, n_frames: int) -> Floats:
    """The signal at the times 0 to `n_frames` - 1, if each state loads its level evenly through a frame."""
    change, next_frame = np.diff(np.append(levels, 0)[path.state], prepend=0), np.ceil(path.time).astype(np.int64)
    # A change of loading ramps the signal over one memory, and then holds it on a new plateau.
    signal = np.cumsum(
        np.bincount(next_frame + memory, change * (memory - rise / 2), n_frames)[:n_frames], dtype=np.float64
    )
    for age in range(memory):
        ramp = ramp_integral(next_frame + age - path.time, rise)
        signal += np.bincount(next_frame + age, change * ramp, n_frames)[:n_frames]
    return signal


def arrivals(path: Path, rates: Floats, clearance: float, random: np.random.Generator | None) -> Floats:
    """When polymerases load, at each state's mean rate: evenly, or at random but at least `clearance` apart."""
    # Each state's clock runs only while the promoter is in that state.
    times = []
    for state in np.flatnonzero(rates):
        stays = np.flatnonzero(path.state[:-1] == state)
        clock = np.append(0, np.cumsum(np.diff(path.time)[stays]))
        expected, wait = clock[-1] * rates[state], 1 / rates[state]
        waits = np.full(int(expected + 6 * expected**0.5 + 6), wait)
        if random is not None:
            waits = min(clearance, wait) + random.exponential(max(wait - clearance, 0), len(waits))
        ticks = np.cumsum(waits)
        ticks = ticks[ticks < clock[-1]]
        stay = np.searchsorted(clock, ticks, side="right") - 1
        times.append(path.time[stays[stay]] + ticks - clock[stay])
    return np.concatenate([np.empty(0), *times])


def polymerase_signal(loaded: Floats, dwell: Floats, rise: float, n_frames: int) -> Floats:
    """The signal, in polymerases, of those that load at these times and each stay for its `dwell`."""
    signal, next_frame = np.zeros(n_frames), np.ceil(loaded).astype(np.int64)
    for offset in range(int(np.ceil(dwell.max(initial=0)))):
        age = next_frame + offset - loaded
        brightness = np.minimum(age / rise, 1) if rise else 1.0
        signal += np.bincount(next_frame + offset, brightness * (age < dwell), n_frames)[:n_frames]
    return signal
