"""Which sequences must be held out together, and dealing them into folds."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stripewise.core.arrays import Flags, Ints

# Twenty different words in common are a stretch of about 50 bp. A microsatellite has far fewer.
_WORD_LENGTH = 31
_SHARED_WORDS = 20

_CODES = np.full(256, 4, np.int64)
_CODES[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2


def _words(dna: bytes) -> Ints:
    """The distinct words of a sequence, each the same number on either strand."""
    codes = _CODES[np.frombuffer(dna, np.uint8)]
    if len(codes) < _WORD_LENGTH:
        return np.empty(0, np.int64)
    powers = 4 ** np.arange(_WORD_LENGTH, dtype=np.int64)
    plus, minus = np.convolve(codes & 3, powers, "valid"), np.convolve(~codes & 3, powers[::-1], "valid")
    is_known = np.convolve(codes >> 2, np.ones(_WORD_LENGTH, np.int64), "valid") == 0
    words = np.sort(np.minimum(plus, minus)[is_known])
    return words[np.diff(words, prepend=-1) > 0]


def overlapping_pairs(dna: Sequence[bytes]) -> Ints:
    """Pairs of sequences that share a stretch of DNA, [pair, 2]: the first to hold it, and a later one."""
    words = [_words(sequence) for sequence in dna]
    owner = np.repeat(np.arange(len(dna)), [len(own) for own in words])
    _, first, inverse = np.unique(np.concatenate(words), return_index=True, return_inverse=True)
    pairs, n_shared = np.unique(owner[first][inverse] * len(dna) + owner, return_counts=True)
    first_copy: dict[bytes, int] = {}  # Sequences too short to share that much can still be identical.
    copies = [first_copy.setdefault(sequence.upper(), index) * len(dna) + index for index, sequence in enumerate(dna)]
    linked = np.column_stack(np.divmod(np.append(pairs[n_shared >= _SHARED_WORDS], copies), len(dna)))
    return np.asarray(linked[linked[:, 0] != linked[:, 1]])


def sharing_dna(dna: Sequence[bytes], others: Sequence[bytes]) -> Flags:
    """Which sequences share a stretch of DNA with one of the others."""
    shares = np.zeros(len(others) + len(dna), bool)
    if others:
        pairs = overlapping_pairs([*others, *dna])
        shares[pairs[pairs[:, 0] < len(others), 1]] = True
    return shares[len(others) :]


def groups(dna: Sequence[bytes], genes: Sequence[str] | None) -> Ints:
    """A number for each sequence, the same for those that overlap or belong to one gene."""
    pairs = overlapping_pairs(dna)
    if genes is not None:
        _, first, inverse = np.unique(genes, return_index=True, return_inverse=True)
        pairs = np.vstack([pairs, np.column_stack([first[inverse], np.arange(len(dna))])])
    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(len(dna), len(dna)))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def deal(group: Ints, n_folds: int, random: np.random.Generator) -> Ints:
    """Each sequence's fold. Groups go, in random order, to the fold that is smallest so far."""
    sizes, filled = np.bincount(group), np.zeros(n_folds, np.int64)
    fold_of = np.empty(len(sizes), np.int64)
    for index in random.permutation(len(sizes)):
        fold_of[index] = filled.argmin()
        filled[fold_of[index]] += sizes[index]
    return fold_of[group]
