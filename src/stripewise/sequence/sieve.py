"""The scanning kernel, and the tables that let it skip nearly every position without losing a site.

Mismatch energies only add up, so any part of a word gives a lower bound on its energy. One table lists,
for each short word, the motifs that could still reach their threshold if their most telling stretch
read that word. Two more stretches of four bases are looked up next, and what is left gets a full score.
Here each strand of a motif counts as a motif of its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stripewise.core.arrays import Bytes, Floats, Ints, offsets_of
from stripewise.core.jit import kernel

# Bases around the text: more than the longest motif and the stretches that hang over its ends.
MARGIN = 128

_CHUNK = 1 << 13
_OVERHANG = 16
_SLACK = 1e-3  # More than single precision can lose.


class Sieve(NamedTuple):
    """Places count from the last base of the short word."""

    mask: np.uint64  # the bits of the short word
    promising: Bytes  # [word] whether it has candidates
    first_candidate: Ints  # [word + 1]
    candidate: Ints  # [candidate] a motif
    budget: NDArray[np.float32]  # [candidate] the energy left after the word
    places: Ints  # [motif, 3] the motif's first base, and the last base of each further stretch
    stretch_energies: NDArray[np.float32]  # [motif, 2, stretch]
    energies: Floats  # [motif, position, code]
    lengths: Ints
    limits: Floats


def _word_energies(energies: Floats) -> Floats:
    """The energy of every word over these positions, the first base in the highest bits."""
    total = np.zeros(1)
    for position in energies[::-1]:
        total = np.add.outer(position, total).ravel()
    return total


def make_sieve(energies: Floats, lengths: Ints, limits: Floats, n_bases: int) -> Sieve:
    """`energies` is [motif, position, code], and 0 past a motif's end. Long words repay only a long scan."""
    word_length = 8 if n_bases > 200_000 else 5
    words, budgets, places, stretch_energies = [], [], [], []
    padded = np.pad(energies[:, :, :4], ((0, 0), (_OVERHANG, _OVERHANG), (0, 0)))
    for own, length, limit in zip(padded, lengths, limits, strict=True):
        # A stretch whose words have a low mean affinity lets few of them through.
        leniency = np.append(0, np.cumsum(np.log(np.exp(-own).mean(axis=1))))
        starts = _OVERHANG + np.arange(length)
        start = starts[np.argmin(leniency[starts + word_length] - leniency[starts])]
        end = start + word_length
        others = np.append(np.arange(start - 4, 0, -4), np.arange(end, _OVERHANG + length, 4))
        others = others[np.argsort(leniency[others + 4] - leniency[others], kind="stable")[:2]]
        left = limit + _SLACK - _word_energies(own[start:end])
        words.append(np.flatnonzero(left >= 0))
        budgets.append(left[words[-1]].astype(np.float32))
        places.append(np.array([_OVERHANG, *(others + 3)]) - (end - 1))
        stretch_energies.append([_word_energies(own[first : first + 4]) for first in others])
    word = np.concatenate(words)
    order, counts = np.argsort(word.astype(np.uint16), kind="stable"), np.bincount(word, minlength=4**word_length)
    return Sieve(
        mask=np.uint64(4**word_length - 1),
        promising=(counts > 0).astype(np.uint8),
        first_candidate=offsets_of(counts).astype(np.uint32),
        candidate=np.repeat(np.arange(len(words), dtype=np.uint32), [len(part) for part in words])[order],
        budget=np.concatenate(budgets)[order],
        places=np.array(places, np.int32),
        stretch_energies=np.array(stretch_energies, np.float32),
        energies=energies,
        lengths=lengths.astype(np.uint64),
        limits=limits,
    )


@kernel
def find_sites(
    text: Bytes, position: int, code_of: Bytes, sieve: Sieve, keys: Ints, energies: Floats
) -> tuple[int, int]:
    """Scan from `position` on until the outputs are full. Returns where to go on, and how many were found.

    `text` has a margin at each end, and `position` counts from the end of the first. A site's key is its
    start in `text` times the number of motifs, plus its motif. Unsigned indices spare the compiler a
    check for negative ones.
    """
    mask, promising, first_candidate, candidates, budgets, places, stretches, table, lengths, limits = sieve
    codes, words = np.empty(_CHUNK + 2 * MARGIN, np.uint8), np.empty(_CHUNK + 2 * MARGIN, np.uint16)
    hits, n_found = np.empty(_CHUNK + 2 * MARGIN + 1, np.uint16), 0
    while position < len(text) - 2 * MARGIN:
        piece = text[position : position + _CHUNK + 2 * MARGIN]
        word = n_hits = np.uint64(0)
        for index in range(len(piece)):
            codes[index] = code = code_of[piece[index]]
            words[index] = word = (word << np.uint64(2)) | np.uint64(code & 3)
            hits[n_hits] = index
            n_hits += np.uint64(promising[word & mask])
        for hit in hits[:n_hits]:
            place, word = np.int64(hit), words[hit] & mask
            if not MARGIN <= place < len(piece) - MARGIN:
                continue
            if n_found + len(lengths) > len(keys):
                return int(position + place - MARGIN), n_found
            for candidate in range(first_candidate[word], first_candidate[word + np.uint64(1)]):
                motif = candidates[candidate]
                bound = stretches[motif, 0, np.uint8(words[np.uint64(place + places[motif, 1])])]
                bound += stretches[motif, 1, np.uint8(words[np.uint64(place + places[motif, 2])])]
                if bound > budgets[candidate]:
                    continue
                start, energy = place + places[motif, 0], 0.0
                for offset in range(lengths[motif]):
                    energy += table[motif, offset, codes[np.uint64(start) + offset]]
                keys[n_found] = (position + start) * len(lengths) + np.int64(motif)
                energies[n_found] = energy
                n_found += energy <= limits[motif]
        position += len(piece) - 2 * MARGIN
    return position, n_found
