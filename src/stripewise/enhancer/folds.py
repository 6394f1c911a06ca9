"""Which sequences must be held out together, and dealing them into folds."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stripewise.core.arrays import Flags, Ints
from stripewise.sequence.fasta import base_codes

# Thirty different words in common are a stretch of about 50 bp. A microsatellite has far fewer.
_WORD_LENGTH = 20
_SHARED_WORDS = 30
# Each holder of a word is paired with this many of its first holders, so a library of variants stays cheap.
_HOLDERS = 32


def _words(dna: bytes) -> Ints:
    """The distinct words of a sequence, each the same number on either strand."""
    codes = base_codes()[np.frombuffer(dna, np.uint8)].astype(np.int64)
    if len(codes) < _WORD_LENGTH:
        return np.empty(0, np.int64)
    powers = 4 ** np.arange(_WORD_LENGTH, dtype=np.int64)
    plus, minus = np.convolve(codes & 3, powers, "valid"), np.convolve(~codes & 3, powers[::-1], "valid")
    is_known = np.convolve(codes >> 2, np.ones(_WORD_LENGTH, np.int64), "valid") == 0
    words = np.sort(np.minimum(plus, minus)[is_known])
    return words[np.diff(words, prepend=-1) > 0]


def overlapping_pairs(dna: Sequence[bytes]) -> Ints:
    """Pairs of sequences that share a stretch of DNA, [pair, 2]: an earlier one and a later one."""
    words = [_words(sequence) for sequence in dna]
    owner = np.repeat(np.arange(len(dna)), [len(own) for own in words])
    order = np.argsort(everything := np.concatenate(words), kind="stable")
    owner, starts = owner[order], np.diff(everything[order], prepend=-1) > 0
    word = np.cumsum(starts) - 1
    is_early = np.arange(len(word)) - np.flatnonzero(starts)[word] < _HOLDERS
    shape = len(dna), int(starts.sum())
    early, holds = (
        coo_array((flags.astype(np.int32), (owner, word)), shape=shape).tocsr() for flags in (is_early, word >= 0)
    )
    early.eliminate_zeros()
    shared = (early @ holds.T).tocoo()
    pairs = (shared.row.astype(np.int64) * len(dna) + shared.col)[shared.data >= _SHARED_WORDS]
    first_copy: dict[bytes, int] = {}  # Sequences too short to share that much can still be identical.
    copies = [first_copy.setdefault(sequence.upper(), index) * len(dna) + index for index, sequence in enumerate(dna)]
    linked = np.column_stack(np.divmod(np.append(pairs, copies), len(dna)))
    return np.asarray(linked[linked[:, 0] < linked[:, 1]])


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
