"""Finds every site of a set of motifs, on both strands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stripewise.core.arrays import Bytes, Floats, Ints, offsets_of
from stripewise.core.errors import InputError, quote, require_names
from stripewise.sequence.fasta import UNKNOWN, base_codes
from stripewise.sequence.motifs import Motif, energy_at
from stripewise.sequence.rule import SiteRule
from stripewise.sequence.sieve import MARGIN, Sieve, find_sites, make_sieve
from stripewise.sequence.sitemap import SiteMap

MAX_SITES = 30_000_000

_TIE = 1e-10  # A word exactly on the threshold is a site, however its sum was rounded.
_BATCH_BASES = 1 << 22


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
        sieve = None
        for batch in _batches(dna):
            if sieve is None:  # The first batch is small only if it is the whole input.
                lengths, limits = np.repeat(self.lengths, 2), np.repeat(self.max_energy + _TIE, 2)
                sieve = make_sieve(self._energies, lengths, limits, sum(map(len, batch)))
            maps.append(self._scan_batch(batch, sieve, MAX_SITES - n_sites))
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
        return base_codes(skip_masked=self.skip_masked)

    @cached_property
    def _energies(self) -> Floats:
        """[2 * motif + strand, position, code], and 0 past a motif's end."""
        table = np.zeros((2 * len(self.motifs), self.lengths.max(), 8))
        for index, scores in enumerate(self.log_odds):
            energies = scores.max(axis=1, keepdims=True) - scores
            table[2 * index : 2 * index + 2, : len(scores), :4] = energies, energies[::-1, ::-1]
            table[2 * index : 2 * index + 2, : len(scores), UNKNOWN] = np.inf
        return table

    def _scan_batch(self, batch: list[bytes], sieve: Sieve, room: int) -> SiteMap:
        margin = b"N" * MARGIN
        # The sieve's word for the last site may end past the sequence, so a second margin is scanned too.
        text = np.frombuffer(b"N".join([margin, *batch, margin, margin]), np.uint8)
        edges = offsets_of([len(dna) + 1 for dna in batch]) + MARGIN + 1
        parts, position = [], 0
        while position < len(text) - 2 * MARGIN:
            keys = np.empty((1 << 16) + len(sieve.lengths), np.int64)
            energies = np.empty(len(keys))
            position, n_found = find_sites(text, position, self._codes, sieve, keys, energies)
            parts.append((keys[:n_found], energies[:n_found]))
            if (room := room - n_found) < 0:
                cause = f"there are more than the limit of {MAX_SITES:,} sites"
                raise InputError(cause, "Raise the site threshold, or scan less sequence at a time.")
        keys, energies = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(keys, kind="stable")
        place, strand = np.divmod(keys[order], len(sieve.lengths))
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
