"""A pass that keeps only the likeliest windows of each frame, for memories too long to list.

A window is an integer, with the newest state in its lowest bits. Windows stay in numerical order, so those
that differ only in their oldest state are found by merging and not by hashing. With `best_only` the sums
become maxima, which gives the Viterbi path; that is exact when the beam is wide enough for every window.
"""

import math
from typing import NamedTuple

import numpy as np

from stripewise.bursts.model import Beginning, Parameters, Statistics
from stripewise.core.arrays import Floats, Ints
from stripewise.core.jit import kernel
from stripewise.core.lanes import exp_in_place

_FLOOR = 1e-100
_OUTLIER = 1e-60
_NEGLIGIBLE = 1e-14
_NONE = np.iinfo(np.int64).max


def bits_per_state(n_states: int) -> int:
    """A whole number of states fits in a byte."""
    return next(bits for bits in (1, 2, 4) if n_states <= 2**bits)


class Packing(NamedTuple):
    bits: int  # of one state
    n_digits: int
    brightness: Floats  # that each byte of a window gives each state, [byte, value, state]


def packed_windows(n_states: int, brightness: Floats) -> Packing:
    bits = bits_per_state(n_states)
    per_byte = 8 // bits
    by_byte = np.pad(brightness, (0, -len(brightness) % per_byte)).reshape(-1, per_byte)
    states = (np.arange(256)[:, None] >> (bits * np.arange(per_byte))) & (2**bits - 1)
    table = np.einsum("bd,vds->bvs", by_byte, states[:, :, None] == np.arange(n_states))
    return Packing(bits, len(brightness), np.ascontiguousarray(table))


@kernel
def non_detection(mean: float, noise: float, limit: float, dropout: float) -> tuple[float, float, float]:
    """The chance that no spot is detected, and the signal's mean and mean square in that case."""
    z = (limit - mean) / noise
    chance = max(dropout + (1 - dropout) * 0.5 * math.erfc(-z / math.sqrt(2)), _FLOOR)
    pull = (1 - dropout) * math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi) / chance
    return chance, mean - noise * pull, mean**2 - 2 * mean * noise * pull + noise**2 * (1 - z * pull)


@kernel
def non_detections(means: Floats, noise: float, limit: float, dropout: float) -> Floats:
    """`non_detection` of each mean, [mean, 3]."""
    table = np.empty((len(means), 3))
    for index, mean in enumerate(means):
        table[index, 0], table[index, 1], table[index, 2] = non_detection(mean, noise, limit, dropout)
    return table


@kernel
def _kth_largest(values: Floats, count: int, rank: int, spare: Floats) -> float:
    """Quickselect without data-dependent branches. `spare` is [2, at least count]."""
    source, side = values, 0
    while True:
        pivot, target = source[count // 2], spare[side]
        n_above = n_below = 0
        for index in range(count):
            n_above += source[index] > pivot
            n_below += source[index] < pivot
        if n_above < rank <= count - n_below:
            return float(pivot)
        sign, kept = 1.0 if rank <= n_above else -1.0, np.uint64(0)
        for index in range(count):
            target[kept] = source[index]
            kept += np.uint64(sign * source[index] > sign * pivot)
        rank -= 0 if sign > 0 else count - n_below
        source, side, count = target, 1 - side, int(np.int64(kept))


@kernel
def beam_pass(
    signal: Floats,
    first: Ints,
    packing: Packing,
    model: Parameters,
    beginning: Beginning,
    limit: float,
    dropout: float,
    width: int,
    best_only: bool,
    out: Statistics,
    posterior: Floats,
) -> None:
    """As `exact_pass`. With `best_only`, `posterior` marks the likeliest path."""
    (bits, n_digits, brightness), (transition, levels, noise, initial), (lead, absent) = packing, model, beginning
    n_states, n_bytes, n_early = len(levels), len(brightness), len(absent) - 1
    oldest_shift, digit = bits * (n_digits - 1), (1 << bits) - 1
    history_mask, precision = (1 << oldest_shift) - 1, 0.5 / noise**2
    byte_mean = np.zeros((n_bytes, 256))
    for byte in range(n_bytes):
        for value in range(256):
            for state in range(n_states):
                byte_mean[byte, value] += brightness[byte, value, state] * levels[state]
    longest = 0
    for trace in range(len(first) - 1):
        longest = max(longest, lead + first[trace + 1] - first[trace])
    # For each kept window: its share of the history that it becomes, that history, and the one it came from.
    windows, share = np.zeros((longest + 1, width + 1), np.int64), np.ones((longest + 1, width + 1))
    becomes, parent = np.empty((longest + 1, width + 1), np.uint32), np.empty((longest + 1, width + 1), np.uint32)
    n_kept = np.ones(longest + 1, np.int64)
    histories, weight, cursor = np.empty(width, np.int64), np.empty(width), np.empty((2, n_states), np.int64)
    grown, mean = np.empty(width * n_states, np.int64), np.empty(width * n_states)
    chance, spare = np.empty(width * n_states), np.empty((2, width * n_states + 1))
    future, lit = np.empty((2, width + 1)), np.empty(n_states)

    for trace in range(len(first) - 1):
        n_steps = lead + first[trace + 1] - first[trace]
        share[0, 0] = 1.0
        for t in range(n_steps):
            # Windows with one oldest state are a sorted run. Merge the runs.
            kept, shares, position = windows[t], share[t], 0
            for state in range(n_states):
                cursor[0, state] = position
                while position < n_kept[t] and kept[position] >> oldest_shift == state:
                    position += 1
                cursor[1, state] = position
            n_histories = 0
            for _ in range(n_kept[t]):
                lowest, run = _NONE, 0
                for state in range(n_states):
                    head = kept[cursor[0, state]] & history_mask if cursor[0, state] < cursor[1, state] else _NONE
                    run, lowest = (state, head) if head < lowest else (run, lowest)
                index = cursor[0, run]
                cursor[0, run] += 1
                if n_histories == 0 or histories[n_histories - 1] != lowest:
                    histories[n_histories], weight[n_histories] = lowest, 0.0
                    n_histories += 1
                so_far, becomes[t, index] = weight[n_histories - 1], n_histories - 1
                weight[n_histories - 1] = max(so_far, shares[index]) if best_only else so_far + shares[index]
            for index in range(n_kept[t]):
                shares[index] /= weight[becomes[t, index]]

            y, n_grown = signal[first[trace] + t - lead] if t >= lead else np.nan, n_histories * n_states
            for history in range(n_histories):
                for state in range(n_states):
                    window, expected = (histories[history] << bits) | state, -levels[0] * absent[min(t, n_early)]
                    for byte in range(n_bytes):
                        expected += byte_mean[byte, np.uint8(window >> (8 * byte))]
                    grown[history * n_states + state], mean[history * n_states + state] = window, expected
            least = 0.0
            if np.isfinite(y):
                least = np.inf
                for index in range(n_grown):
                    mean[index] = precision * (y - mean[index]) ** 2
                    least = min(least, mean[index])
                for index in range(n_grown):
                    chance[index] = least - mean[index]
                exp_in_place(chance[:n_grown])
                out.log_likelihood[trace] -= least + np.log(noise * np.sqrt(2 * np.pi))
            else:
                for index in range(n_grown):
                    chance[index] = 1.0 if np.isnan(y) else non_detection(mean[index], noise, limit, dropout)[0]
            total = surviving = 0.0
            for history in range(n_histories):
                for state in range(n_states):
                    step = initial[state] if t == 0 else transition[histories[history] & digit, state]
                    index = history * n_states + state
                    chance[index] = chance[index] * step * weight[history] + _FLOOR * _FLOOR
                    total += chance[index]

            threshold = _kth_largest(chance, n_grown, width, spare) if n_grown > width else 0.0
            n_ties, count = width, np.uint64(0)
            for index in range(n_grown):
                n_ties -= chance[index] > threshold
            for history in range(n_histories):
                for index in range(history * n_states, (history + 1) * n_states):
                    windows[t + 1, count], share[t + 1, count], parent[t + 1, count] = (
                        grown[index],
                        chance[index],
                        history,
                    )
                    is_tie = chance[index] == threshold and n_ties > 0
                    n_ties -= is_tie
                    count += np.uint64((chance[index] > threshold) | is_tie)
            n_kept[t + 1] = count
            for index in range(n_kept[t + 1]):
                surviving += share[t + 1, index]
            for index in range(n_kept[t + 1]):
                share[t + 1, index] /= surviving
            out.log_likelihood[trace] += np.log(surviving)
            out.pruned[trace] += max(1 - surviving / total, 0.0)
            out.outliers[trace] += total * np.exp(-least) < _OUTLIER

        # `future` holds the posterior of each history, which its windows then share.
        for t in range(n_steps, 0, -1):
            y = signal[first[trace] + t - 1 - lead] if t > lead else np.nan
            later, earlier = future[t % 2], future[(t + 1) % 2]
            earlier[:] = 0
            best, best_mass = 0, -1.0
            for index in range(n_kept[t]):
                share[t, index] *= 1.0 if t == n_steps else later[becomes[t, index]]
                if best_only and share[t, index] > best_mass:
                    best, best_mass = index, share[t, index]
            out.frames[trace] += not np.isnan(y)
            for index in range(n_kept[t]):
                mass, window = 1.0 * (index == best) if best_only else share[t, index], windows[t, index]
                earlier[parent[t, index]] += mass
                if mass < _NEGLIGIBLE:
                    continue
                if t == 1:
                    out.initial[trace, window & digit] += mass
                else:
                    out.transitions[trace, (window >> bits) & digit, window & digit] += mass
                if len(posterior) and t > lead:
                    posterior[first[trace] + t - 1 - lead, window & digit] += mass
                if np.isnan(y):
                    continue
                expected = 0.0
                for state in range(n_states):
                    lit[state] = -absent[min(t - 1, n_early)] * (state == 0)
                    for byte in range(n_bytes):
                        lit[state] += brightness[byte, np.uint8(window >> (8 * byte)), state]
                    expected += lit[state] * levels[state]
                _, average, square = (
                    (0.0, y, y * y) if np.isfinite(y) else non_detection(expected, noise, limit, dropout)
                )
                out.squares[trace] += mass * square
                for state in range(n_states):
                    out.cross[trace, state] += mass * lit[state] * average
                    for other in range(n_states):
                        out.design[trace, state, other] += mass * lit[state] * lit[other]
