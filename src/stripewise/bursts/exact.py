"""The exact forward-backward pass, for `LANES` traces at a time.

A window is the promoter's states over the whole memory, as digits with the newest the most significant.
The pass keeps probabilities of histories: windows without their oldest frame. Windows that agree in their
two newest states and in each state's brightness are one class, and share one emission, so a frame of the
paper's model needs 189 exponentials and not 2,187.

Every trace starts from a history of zeros, and its first step takes the initial law as its transition.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stripewise.bursts.model import Beginning, Parameters, Statistics
from stripewise.core.arrays import Floats, Ints
from stripewise.core.jit import kernel
from stripewise.core.lanes import add, divide, exp_in_place, minus, row_access, smaller, times

LANES = 8
_load, _store = row_access(LANES)

# Every history keeps this much probability, so that no frame is impossible and nothing underflows.
_FLOOR = 1e-200
_OUTLIER = 1e-60


class Classes(NamedTuple):
    of_window: Ints
    newest: Ints
    previous: Ints
    brightness: Floats  # [class, state]


@lru_cache(maxsize=4)
def window_classes(n_states: int, brightness: tuple[float, ...]) -> Classes:
    identity = np.eye(n_states)
    newest, previous = np.divmod(np.arange(n_states**2), n_states)
    rows = np.column_stack([newest, previous, brightness[0] * identity[newest] + brightness[1] * identity[previous]])
    of_window = np.arange(len(rows))
    for older in brightness[2:]:
        grown = (rows[:, None] + np.pad(older * identity, ((0, 0), (2, 0)))).reshape(-1, rows.shape[1])
        _, first, merged = np.unique(grown.round(12), axis=0, return_index=True, return_inverse=True)
        rows, of_window = grown[first], merged.reshape(-1, n_states)[of_window].ravel()
    digits = rows[:, :2].T.astype(np.int64)
    return Classes(of_window.astype(np.uint32), digits[0].copy(), digits[1].copy(), rows[:, 2:].copy())


@kernel
def exact_pass(
    signal: Floats,
    first: Ints,
    order: Ints,
    states: tuple[int, ...],
    classes: Classes,
    model: Parameters,
    beginning: Beginning,
    undetected: Floats,
    out: Statistics,
    posterior: Floats,
) -> None:
    """Add to `out` and, unless it is empty, fill `posterior` [frame, state].

    `order` lists the traces from the longest. `undetected` is [early frame, class, 3]: the chance of no
    detection, and the signal's mean and mean square in that case. `states` is a tuple so that the number
    of states is known to the compiler.
    """
    (transition, levels, noise, initial), (lead, absent) = model, beginning
    n_states, n_classes, n_early = len(states), len(classes.newest), len(absent) - 1
    n_histories = len(classes.of_window) // n_states
    n_middles, of_window = n_histories // n_states, classes.of_window
    longest = lead + first[order[0] + 1] - first[order[0]]
    mean, step = np.zeros(n_classes), np.empty((2, n_classes))
    for index in range(n_classes):
        for state in range(n_states):
            mean[index] += classes.brightness[index, state] * levels[state]
        step[0, index] = initial[classes.newest[index]]
        step[1, index] = transition[classes.previous[index], classes.newest[index]]
    forward, factors = np.empty((longest + 1, n_histories, LANES)), np.empty((longest, n_classes * LANES))
    value, seen, unseen = np.empty((longest, LANES)), np.empty((longest, LANES)), np.empty((longest, LANES))
    moving, backward = np.empty((longest, LANES)), np.empty((2, n_histories, LANES))
    mass, sums, scratch = np.empty((n_classes, LANES)), np.zeros((4, n_classes, LANES)), np.empty((2, LANES))
    by_state, precision = np.empty((n_states, LANES)), 0.5 / noise**2

    for batch in range(0, len(order), LANES):
        traces = order[batch : batch + LANES]
        n_steps = lead + first[traces[0] + 1] - first[traces[0]]
        for t in range(n_steps):
            for lane in range(LANES):
                frame = first[traces[lane]] + t - lead if lane < len(traces) else 0
                is_live = lane < len(traces) and frame < first[traces[lane] + 1]
                y = signal[frame] if is_live and t >= lead else np.nan
                seen[t, lane], unseen[t, lane], moving[t, lane] = np.isfinite(y), np.isinf(y), is_live and t > 0
                value[t, lane] = y if np.isfinite(y) else 0.0

        for history in range(n_histories):
            _store(forward, history, 1.0 if history == 0 else 0.0)
        _store(scratch, 0, 1.0)
        rescale = _load(scratch, 0)
        for t in range(n_steps):
            early, factor, before, after = min(t, n_early), factors[t], forward[t], forward[t + 1]
            shifted, weight = add(_load(value, t), levels[0] * absent[early]), times(_load(seen, t), precision)
            _store(scratch, 0, np.inf)
            least = _load(scratch, 0)
            for index in range(n_classes):
                residual = minus(shifted, mean[index])
                penalty = times(times(residual, residual), weight)
                least = smaller(penalty, least)
                _store(factor, index, penalty)
            for index in range(n_classes):
                _store(factor, index, minus(least, _load(factor, index)))
            exp_in_place(factor)
            for index in range(n_classes):
                missed = add(times(_load(unseen, t), undetected[early, index, 0]), minus(1.0, _load(unseen, t)))
                chance = times(times(_load(factor, index), missed), rescale)
                _store(factor, index, times(chance, step[min(t, 1), index]))
            _store(scratch, 0, 0.0)
            zero = total = _load(scratch, 0)
            for middle in range(n_middles):
                partial = zero
                for new in range(n_states):
                    history, reached = new * n_middles + middle, add(zero, _FLOOR)
                    for old in range(n_states):
                        chance = _load(factor, of_window[np.uint64(history * n_states + old)])
                        reached = add(reached, times(_load(before, middle * n_states + old), chance))
                    _store(after, history, reached)
                    partial = add(partial, reached)
                total = add(total, partial)
            rescale = divide(1.0, total)
            _store(scratch, 0, total)
            _store(scratch, 1, least)
            for lane, trace in enumerate(traces):
                constant = seen[t, lane] * np.log(noise * np.sqrt(2 * np.pi))
                out.log_likelihood[trace] += np.log(scratch[0, lane]) - scratch[1, lane] - constant
                out.outliers[trace] += scratch[0, lane] * np.exp(-scratch[1, lane]) < _OUTLIER

        for history in range(n_histories):
            _store(backward[(n_steps - 1) % 2], history, 1.0)
        for t in range(n_steps - 1, -1, -1):
            factor, before, later, earlier = factors[t], forward[t], backward[t % 2], backward[(t + 1) % 2]
            for index in range(n_classes):
                _store(mass, index, 0.0)
            zero = total = _load(mass, 0)
            for middle in range(n_middles):
                for old in range(n_states):
                    history, onward = middle * n_states + old, add(zero, _FLOOR)
                    prior = _load(before, history)
                    for new in range(n_states):
                        kind, future = (
                            of_window[np.uint64(new * n_histories + history)],
                            _load(later, new * n_middles + middle),
                        )
                        onward = add(onward, times(future, _load(factor, kind)))
                        _store(mass, kind, add(_load(mass, kind), times(prior, future)))
                    _store(earlier, history, onward)
            for index in range(n_classes):
                _store(mass, index, times(_load(mass, index), _load(factor, index)))
                total = add(total, _load(mass, index))
            rescale = divide(1.0, total)
            for state in range(n_states):
                _store(by_state, state, 0.0)
            for index in range(n_classes):
                chance = times(_load(mass, index), rescale)
                _store(by_state, classes.newest[index], add(_load(by_state, classes.newest[index]), chance))
                for row, weight in enumerate((_load(moving, t), _load(seen, t), _load(value, t), _load(unseen, t))):
                    _store(
                        sums, row * n_classes + index, add(_load(sums, row * n_classes + index), times(chance, weight))
                    )
            for lane, trace in enumerate(traces):
                out.frames[trace] += seen[t, lane] + unseen[t, lane]
                out.squares[trace] += value[t, lane] ** 2
                for state in range(n_states):
                    if t == 0:
                        out.initial[trace, state] = by_state[state, lane]
                    if len(posterior) and t >= lead and first[trace] + t - lead < first[trace + 1]:
                        posterior[first[trace] + t - lead, state] = by_state[state, lane]
            if t <= n_early:
                _gather(sums, traces, classes, absent[t], undetected[t], out)


@kernel
def _gather(sums: Floats, traces: Ints, classes: Classes, absent: float, undetected: Floats, out: Statistics) -> None:
    """Move the sums by class into each trace's statistics."""
    brightness = np.empty(classes.brightness.shape[1])
    for index in range(len(classes.newest)):
        for state in range(len(brightness)):
            brightness[state] = classes.brightness[index, state] - absent * (state == 0)
        for lane, trace in enumerate(traces):
            moving, seen, value, unseen = (
                sums[0, index, lane],
                sums[1, index, lane],
                sums[2, index, lane],
                sums[3, index, lane],
            )
            out.transitions[trace, classes.previous[index], classes.newest[index]] += moving
            out.squares[trace] += unseen * undetected[index, 2]
            for state in range(len(brightness)):
                out.cross[trace, state] += brightness[state] * (value + unseen * undetected[index, 1])
                for other in range(len(brightness)):
                    out.design[trace, state, other] += (seen + unseen) * brightness[state] * brightness[other]
    sums[:] = 0
