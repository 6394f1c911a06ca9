"""Finds every site of a set of motifs on both strands.

A table says, for each short word, which motifs could still reach their threshold if their most telling
stretch read that word. One pass looks the sequence up in it, and only those few places get a full score.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stripewise.core.arrays import Bytes, Floats, Ints, offsets_of
from stripewise.core.errors import InputError, quote, require_names
from stripewise.core.jit import kernel

from .motifs import MAX_MOTIF_LENGTH, Motif, energy_at
from .rule import SiteRule
from .sitemap import SiteMap

MAX_SITES = 30_000_000

_UNKNOWN = 4
_TIE = 1e-10  # A word exactly on the threshold is a site, however its sum was rounded.
_BATCH_BASES = 1 << 22
_CHUNK = 1 << 12
_MARGIN = b"N" * (MAX_MOTIF_LENGTH + 16)


@dataclass(frozen=True)
class Scanner:
    """Motifs with their background and thresholds settled. A site's energy is at most `max_energy`."""

    motifs: list[Motif]
    background: Floats
    max_energy: Floats
    skip_masked: bool = False

    @classmethod
    def from_rule(cls, motifs: Sequence[Motif], rule: SiteRule, dna: Iterable[bytes] = ()) -> "Scanner":
        """Settle a rule that has a threshold. `dna` is only read for the background "input"."""
        background = _background(rule.background, dna)
        if rule.pseudocount is not None:
            motifs = [replace(motif, pseudocount=rule.pseudocount) for motif in motifs]
        ((unit, threshold),) = rule.thresholds.items()
        names = [motif.name for motif in motifs]
        thresholds = threshold if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
        require_names(names, thresholds, missing="there is no threshold for", remedy="Add one.", source=unit)
        max_energy = []
        for motif in motifs:
            log_odds, value = motif.log_odds(background), thresholds[motif.name]
            best = log_odds.max(axis=1).sum()
            if unit == "p_value":
                max_energy.append(energy_at(log_odds, background, value))
            else:
                max_energy.append(best - value * np.log(2) if unit == "min_bits" else value * best)
        return cls(list(motifs), background, np.array(max_energy), rule.skip_masked)

    @cached_property
    def log_odds(self) -> list[Floats]:
        """For each motif [position, base], in nats."""
        return [motif.log_odds(self.background) for motif in self.motifs]

    @cached_property
    def best_scores(self) -> Floats:
        """Each motif's highest score, in nats."""
        return np.array([scores.max(axis=1).sum() for scores in self.log_odds])

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(motif) for motif in self.motifs])

    def bits(self, factor: Ints, energy: Floats) -> Floats:
        """Log-odds scores in bits."""
        return np.asarray((self.best_scores[factor] - energy) / np.log(2))

    def scan(self, dna: Iterable[bytes]) -> SiteMap:
        """The sites of each sequence. A word with any letter but A, C, G, T or U is never a site."""
        maps, n_sites = [], 0
        lookups: dict[int, tuple[Ints, Ints, Ints]] = {}
        for batch in _batches(dna):
            word_length = 8 if lookups.get(8) or sum(map(len, batch)) > 200_000 else 5
            if word_length not in lookups:
                lookups[word_length] = self._lookup(word_length)
            maps.append(self._scan_batch(batch, word_length, lookups[word_length], MAX_SITES - n_sites))
            n_sites += len(maps[-1])
        return maps[0] if len(maps) == 1 else SiteMap.join(maps)

    def energies_at(self, dna: bytes, start: Ints, factor: Ints, minus: Ints) -> Floats:
        """The energies of given sites, which must lie inside the sequence."""
        codes = self._codes[np.frombuffer(dna, np.uint8)]
        return np.array(
            [
                self._energies[strand, np.arange(length), codes[first : first + length]].sum()
                for first, strand, length in zip(start, 2 * factor + minus, self.lengths[factor], strict=True)
            ]
        )

    @cached_property
    def _codes(self) -> Bytes:
        codes = np.full(256, _UNKNOWN, np.uint8)
        for letters in [b"ACGTU"] if self.skip_masked else [b"ACGTU", b"acgtu"]:
            codes[list(letters)] = [0, 1, 2, 3, 3]
        return codes

    @cached_property
    def _energies(self) -> Floats:
        """[2 * motif + strand, position, code], and 0 past a motif's end."""
        table = np.zeros((2 * len(self.motifs), self.lengths.max() + 8, 8))
        for index, scores in enumerate(self.log_odds):
            energies = scores.max(axis=1, keepdims=True) - scores
            table[2 * index : 2 * index + 2, : len(scores), :4] = energies, energies[::-1, ::-1]
            table[2 * index : 2 * index + 2, : len(scores), _UNKNOWN] = np.inf
        return table

    def _lookup(self, word_length: int) -> tuple[Ints, Ints, Ints]:
        """Each word's run of candidate strands, those runs, and where in each strand's motif the word lies."""
        words, shifts = [], []
        for strand, energies in enumerate(self._energies[:, :, :4]):
            limit = self.max_energy[strand // 2] + 2 * _TIE
            # A stretch whose words have a low mean affinity lets few of them through.
            telling = np.convolve(np.log(np.exp(-energies).mean(axis=1)), np.ones(word_length), "valid")
            shift = int(np.argmin(telling[: self.lengths[strand // 2]]))
            total = np.zeros(1)
            for position in energies[shift : shift + word_length][::-1]:
                total = np.add.outer(position, total).ravel()
            words.append(np.flatnonzero(total <= limit))
            shifts.append(shift)
        word = np.concatenate(words)
        strands = np.repeat(np.arange(len(words), dtype=np.uint32), [len(part) for part in words])
        first = offsets_of(np.bincount(word, minlength=4**word_length)).astype(np.uint32)
        return first, strands[np.argsort(word.astype(np.uint16), kind="stable")], np.array(shifts, np.uint64)

    def _scan_batch(self, batch: list[bytes], word_length: int, lookup: tuple[Ints, Ints, Ints], room: int) -> SiteMap:
        text = np.frombuffer(b"N".join([_MARGIN, *batch, _MARGIN]), np.uint8)
        edges = offsets_of([len(dna) + 1 for dna in batch]) + len(_MARGIN) + 1
        lengths, limits = np.repeat(self.lengths, 2).astype(np.uint64), np.repeat(self.max_energy + _TIE, 2)
        parts, position = [], 0
        while position < len(text) - 2 * len(_MARGIN):
            keys = np.empty((1 << 16) + len(lengths), np.int64)
            energies = np.empty(len(keys))
            position, n_found = _find_sites(
                text, position, self._codes, word_length, *lookup, self._energies, lengths, limits, keys, energies
            )
            parts.append((keys[:n_found], energies[:n_found]))
            if (room := room - n_found) < 0:
                cause = f"there are more than the limit of {MAX_SITES:,} sites"
                raise InputError(cause, "Raise the site threshold, or scan less sequence at a time.")
        keys, energies = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(keys, kind="stable")
        place, strand = np.divmod(keys[order], len(lengths))
        first = np.searchsorted(place, edges)
        start, factor = place - np.repeat(edges[:-1], np.diff(first)), strand >> 1
        return SiteMap(first, start, start + self.lengths[factor], factor, (strand & 1) > 0, energies[order])


def _batches(dna: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for sequence in dna:
        batch.append(sequence)
        size += len(sequence)
        if size >= _BATCH_BASES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _background(text: str, dna: Iterable[bytes]) -> Floats:
    if text == "uniform":
        return np.full(4, 0.25)
    if text == "input":
        # Both strands are scanned, so both are counted. The 1 keeps an absent base possible.
        counts = np.ones(2)
        for sequence in dna:
            counts += [len(sequence) - len(sequence.translate(None, pair)) for pair in (b"ATUatu", b"CGcg")]
        return np.asarray(counts[[0, 1, 1, 0]] / (2 * counts.sum()))
    try:
        numbers = np.array(str(text).split(","), dtype=float)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) == 1:
        numbers = np.array([1 - numbers[0], numbers[0]])[[0, 1, 1, 0]] / 2
    if len(numbers) != 4 or not (numbers >= 1e-3).all() or not abs(numbers.sum() - 1) < 0.02:
        remedy = "Give uniform, input, a GC fraction such as 0.41, or frequencies A,C,G,T that sum to 1."
        raise InputError(f"the background cannot be {quote(text)}", remedy)
    return np.asarray(numbers / numbers.sum())


@kernel
def _find_sites(
    text: Bytes,
    position: int,
    code_of: Bytes,
    word_length: int,
    first_candidate: Ints,
    candidates: Ints,
    shifts: Ints,
    energy_table: Floats,
    lengths: Ints,
    limits: Floats,
    keys: Ints,
    energies: Floats,
) -> tuple[int, int]:
    """Scan the words from `position` on until the outputs are full. Returns where to go on, and a count.

    `text` has a margin at each end, and `position` counts from the end of the first. A site's key is its
    start in `text` times the number of strands, plus its strand. Unsigned indices spare the compiler a
    check for negative ones.
    """
    margin, n_strands = len(_MARGIN), len(lengths)
    mask = np.uint64(4**word_length - 1)
    promising = np.empty(len(first_candidate) - 1, np.uint8)
    for index in range(len(promising)):
        promising[index] = first_candidate[index + 1] > first_candidate[index]
    codes = np.empty(_CHUNK + 2 * margin, np.uint8)
    hits = np.empty(_CHUNK + 1, np.uint64)
    n_found = 0
    while position < len(text) - 2 * margin:
        size = min(_CHUNK, len(text) - 2 * margin - position)
        piece = text[position : position + size + 2 * margin]
        for index in range(len(piece)):
            codes[index] = code_of[piece[index]]
        word = np.uint64(0)
        for index in range(margin, margin + word_length - 1):
            word = (word << np.uint64(2)) | np.uint64(codes[index] & 3)
        incoming, n_hits = codes[margin + word_length - 1 :], np.uint64(0)
        for index in range(size):
            word = (word << np.uint64(2)) | np.uint64(incoming[index] & 3)
            hits[n_hits] = ((word & mask) << np.uint64(16)) | np.uint64(index)
            n_hits += np.uint64(promising[word & mask])
        for hit in hits[:n_hits]:
            word, place = hit >> np.uint64(16), hit & np.uint64(0xFFFF)
            if n_found + n_strands > len(keys):
                return int(position + np.int64(place)), n_found
            for candidate in range(first_candidate[word], first_candidate[word + np.uint64(1)]):
                strand = candidates[candidate]
                start = place + np.uint64(margin) - shifts[strand]
                energy = 0.0
                for offset in range(lengths[strand]):
                    energy += energy_table[strand, offset, codes[start + offset]]
                keys[n_found] = (position + np.int64(start)) * n_strands + np.int64(strand)
                energies[n_found] = energy
                n_found += energy <= limits[strand]
        position += size
    return position, n_found
