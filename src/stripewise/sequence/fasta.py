"""Named DNA sequences, from FASTA or from regions of a genome."""

import itertools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stripewise.core.arrays import Bytes
from stripewise.core.cells import read_cells
from stripewise.core.errors import InputError, quote, require_names
from stripewise.core.text import PathLike, stream_text

SequencesLike = PathLike | Mapping[str, str]

_LETTERS = "ACGTURYSWKMBDHVN"
_LETTER_BYTES = (_LETTERS + _LETTERS.lower()).encode()
_COMPLEMENT = bytes.maketrans(_LETTER_BYTES, b"TGCAAYRSWMKVHDBNtgcaayrswmkvhdbn")


UNKNOWN = 4


def base_codes(*, skip_masked: bool = False) -> Bytes:
    """For each byte: 0 to 3 for A, C, G and T or U, and otherwise `UNKNOWN`."""
    codes = np.full(256, UNKNOWN, np.uint8)
    for letters in [b"ACGTU"] if skip_masked else [b"ACGTU", b"acgtu"]:
        codes[list(letters)] = [0, 1, 2, 3, 3]
    return codes


class Region(NamedTuple):
    """Where a sequence lies: 0-based and half-open."""

    chromosome: str
    start: int
    end: int
    minus: bool


@dataclass(frozen=True)
class Record:
    """One sequence, in ASCII with its letter case. Without a genome it is its own chromosome."""

    name: str
    dna: bytes
    region: Region


def reverse_complement(dna: bytes) -> bytes:
    return dna.translate(_COMPLEMENT)[::-1]


def sequence_source(sequences: SequencesLike) -> str:
    """What messages call these sequences."""
    return str(sequences) if isinstance(sequences, str | os.PathLike) else "the sequences"


def read_sequences(sequences: SequencesLike, *, regions: PathLike | None = None) -> dict[str, str]:
    """Read FASTA, or the stranded BED `regions` of a genome, as {name: DNA}."""
    return {record.name: record.dna.decode() for record in stream_records(sequences, regions)}


def stream_records(sequences: SequencesLike, regions: PathLike | None = None) -> Iterator[Record]:
    """The sequences one by one. Only one chromosome of a genome is in memory at a time."""
    if regions is None:
        return _whole_records(sequences)
    wanted, found = _read_regions(regions), {}
    names_on = defaultdict(list)
    for name, (region, _) in wanted.items():
        names_on[region.chromosome].append(name)
    chromosomes = []
    for chromosome in _whole_records(sequences):
        chromosomes.append(chromosome.name)
        for name in names_on.get(chromosome.name, []):
            region, line = wanted[name]
            if region.end > len(chromosome.dna):
                cause = f"the region ends at {region.end:,}, past the {len(chromosome.dna):,} bases of its sequence"
                raise InputError(cause, "Check that the genome release is the same.", str(regions), f"line {line}")
            dna = chromosome.dna[region.start : region.end]
            found[name] = Record(name, reverse_complement(dna) if region.minus else dna, region)
    missing = f"{sequence_source(sequences)} has no sequence named"
    remedy = "Use the same chromosome names in both files."
    require_names(names_on, chromosomes, missing=missing, remedy=remedy, source=str(regions))
    return (found[name] for name in wanted)


def _whole_records(sequences: SequencesLike) -> Iterator[Record]:
    source, seen = sequence_source(sequences), set[str]()
    if not isinstance(sequences, str | os.PathLike) and not hasattr(sequences, "items"):
        raise InputError("the sequences have no names", "Give a FASTA file, or a dictionary of name and DNA.")
    for name, text in _fasta_entries(sequences) if isinstance(sequences, str | os.PathLike) else sequences.items():
        name, place = str(name), f"sequence {quote(name) if name else len(seen) + 1}"
        if not name or name in seen:
            cause = "two sequences have this name" if name else "the sequence has no name"
            raise InputError(cause, "Give each its own; a name ends at the first blank.", source, place)
        seen.add(name)
        text = getattr(text, "seq", text)  # Biopython's records
        text = str(text) if hasattr(text, "upper") else ""
        dna = text.encode("ascii", errors="replace")
        if strangers := dna.translate(None, _LETTER_BYTES):
            position = dna.index(strangers[:1])
            cause = f"base {position + 1:,} is {quote(text[position])}, which is not a DNA letter"
            raise InputError(cause, "Use IUPAC letters, without gaps or numbering.", source, place)
        if not dna:
            raise InputError("the sequence is empty", "Fill it in, or remove it.", source, place)
        yield Record(name, dna, Region(name, 0, len(dna), False))
    if not seen:
        raise InputError("there are no sequences", "Give FASTA: a '>name' line, then the DNA.", source)


def _fasta_entries(path: PathLike) -> Iterator[tuple[str, str]]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    with stream_text(path) as stream:
        # The parser would silently drop anything before the first ">", such as a sequence without a name.
        for number, raw in enumerate(stream, 1):
            line = raw.lstrip("\ufeff \t")
            if line.startswith(">"):
                for title, dna in SimpleFastaParser(itertools.chain([line], stream)):
                    yield unicodedata.normalize("NFC", "".join(title.split()[:1])), dna
            elif line.strip() and line[0] not in ";#":
                cause = f"this is not FASTA: {quote(line.strip())} comes before any '>name' line"
                raise InputError(cause, "Start each sequence with one.", str(path), f"line {number}")


def _read_regions(path: PathLike) -> dict[str, tuple[Region, int]]:
    cells, regions = read_cells(path), dict[str, tuple[Region, int]]()
    columns = {"name": 3, "strand": 5}
    for row, line in zip(cells.rows, cells.lines, strict=True):
        chromosome, start, end, name, strand = (row[i] if i < len(row) else "" for i in (0, 1, 2, *columns.values()))
        if not regions and "start" in start.lower():
            headings = [cell.lower() for cell in row]
            columns = {key: headings.index(key) if key in headings else usual for key, usual in columns.items()}
            continue
        is_title = not regions and not (end or start[:1].isdigit())
        if is_title or chromosome.split(" ")[0] in ("track", "browser") or chromosome.startswith("#"):
            continue
        name = f"{chromosome}:{start}-{end}" if name in ("", ".") else name
        problem = None
        if not (start.isdecimal() and end.isdecimal() and len(start + end) < 30 and int(start) < int(end)):
            problem = (f"{quote(start)} to {quote(end)} is not a region", "Give a 0-based start and a larger end.")
        elif strand not in ("", ".", "*", "+", "-") or (not strand and {"+", "-"} & set(row[3:])):
            problem = ("the strand is not where BED has it", "Put +, - or . in column 6, after a name and a score.")
        elif name in regions:
            problem = f"two regions are named {quote(name)}", "Give each its own name in column 4."
        if problem:
            raise InputError(*problem, cells.source, f"line {line}")
        regions[name] = Region(chromosome, int(start), int(end), strand == "-"), line
    if not regions:
        raise InputError("there are no regions", "Give BED: chromosome, start, end.", cells.source)
    return regions
