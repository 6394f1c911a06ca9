"""Reads motifs in the formats that databases and motif finders write.

All of them are blocks of numbers under a few lines of description, and one file may mix dialects.
So lines are classified one by one, and a block is interpreted from its labels and its shape.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, quote
from stripewise.core.text import PathLike, read_lines
from stripewise.sequence.motifs import DEFAULT_PSEUDOCOUNT, Motif

MotifsLike = PathLike | Sequence[PathLike | Motif] | Mapping[str, ArrayLike]

# How many sites a table of frequencies is taken to rest on: MEME's own default, and ours otherwise.
_MEME_SITES = 20.0
_ASSUMED_SITES = 100.0

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_BASES = "ACGT"
_REMEDY = "See the motif formats in the manual."


@dataclass
class _Block:
    """One motif as written."""

    names: list[str] = field(default_factory=list)
    line: int = 0
    rows: list[list[float]] = field(default_factory=list)
    row_bases: str = ""
    column_bases: str = ""
    numbered: bool = False  # Rows start with their position.
    title_numbers: list[float] = field(default_factory=list)
    titled: bool = False  # It has a ">" line.
    spaced: bool = False  # Blank lines stand between its rows.
    closed: bool = False  # GEMSTAT's "<".
    length: float | None = None
    n_sites: float | None = None
    word: str = ""  # JASPAR's sites format gives the bound words themselves, in capitals.


def read_motifs(motifs: MotifsLike) -> list[Motif]:
    """Read a motif file, several, or a folder of them; or take {name: counts[position, ACGT]}.

    A motif without a name is named after its file. Motifs that share a name get their accession too.
    """
    if isinstance(motifs, Mapping):
        found = [Motif(str(name), np.asarray(counts)) for name, counts in motifs.items()]
    else:
        items = [motifs] if isinstance(motifs, str | os.PathLike) else motifs
        found = [motif for item in items for motif in ([item] if isinstance(item, Motif) else _read_path(item))]
    if not found:
        raise InputError("there are no motifs", _REMEDY, motif_source(motifs))
    return list(_with_distinct_names(found))


def motif_source(motifs: MotifsLike) -> str:
    """What messages call these motifs."""
    items = [motifs] if isinstance(motifs, str | os.PathLike) else [] if isinstance(motifs, Mapping) else motifs
    return ", ".join(str(item) for item in items if not isinstance(item, Motif)) or "the motifs"


def _with_distinct_names(motifs: list[Motif]) -> Iterator[Motif]:
    totals, used = Counter(motif.name for motif in motifs), set[str]()
    for motif in motifs:
        if totals[motif.name] > 1:
            stem = name = "_".join([motif.name, *motif.aliases[:1]])
            copy = 1
            while name in used or name in totals:
                name, copy = f"{stem}_{copy}", copy + 1
            motif = replace(motif, name=name, aliases=(motif.name, *motif.aliases))
        used.add(motif.name)
        yield motif


def _read_path(path: PathLike) -> list[Motif]:
    if Path(path).is_dir():
        files = sorted(file for file in Path(path).iterdir() if file.is_file() and file.name[0] != ".")
        return [motif for file in files for motif in _read_path(file)]
    stem = Path(Path(path).name.removesuffix(".gz")).stem
    motifs = []
    for block in _merge_words(_blocks(read_lines(path), str(path)), str(path)):
        try:
            motifs.append(_as_motif(block, stem))
        except InputError as error:
            raise InputError(error.cause, error.remedy, str(path), f"line {block.line}") from error
    if not motifs:
        raise InputError("no motif was found", _REMEDY, str(path))
    return motifs


def _words(line: str) -> list[str]:
    words = re.sub(r"[\[\]|;\"]", " ", line).split()
    is_csv = line.count(",") >= 3 and (len(words) <= 2 or ", " in line)
    return " ".join(words).replace(",", " ").split() if is_csv else words


def _bases(words: Sequence[str]) -> str:
    """The bases that these words label, or nothing if one of them is something else."""
    letters = [word.rstrip(":").upper().replace("U", "T") for word in words]
    return "".join(letters) if all(letter in tuple(_BASES) for letter in letters) else ""


def _numbers(words: Sequence[str]) -> list[float]:
    """The words as numbers, or nothing if one of them is something else."""
    return [float(word.replace(",", ".")) for word in words] if all(map(_NUMBER.fullmatch, words)) else []


def _blocks(lines: list[str], source: str) -> list[_Block]:
    blocks = [_Block()]
    # In MEME's files only the lines under "letter-probability matrix" are a motif.
    is_meme = any(line.lstrip().startswith("letter-probability") for line in lines)
    interrupted = False
    for number, raw in enumerate(lines, 1):
        line, block = raw.strip(), blocks[-1]
        words = _words(line.partition("#")[0])
        if line.startswith("#") and len(set(_bases(line[1:].split()))) == 4:
            words = line[1:].split()
        row = words[:5] if block.numbered and len(words) == 6 and words[5].isalpha() else words
        base = _bases(words[:1]) if len(words) > 1 else ""
        values = _numbers(row[1:] if base else row)
        if not words:
            # A blank line ends a motif only where nothing else marks the start of the next.
            block.spaced |= len(block.rows) == 1
            interrupted |= bool(block.rows) and not (block.titled or block.numbered or block.spaced)
            continue
        if values and (not is_meme or block.n_sites is not None):
            if interrupted or len(block.row_bases) == 4:
                blocks.append(block := _Block(line=number))
                interrupted = False
            if base and len(block.rows) == 1 and not block.row_bases and (np.diff(block.rows[0]) == 1).all():
                block.rows.clear()  # They were the positions' numbers.
            block.line = block.line or number
            block.rows.append(values)
            block.row_bases += base
            continue
        if line == "<":
            block.closed = True
        elif not is_meme and _is_broken_row(words, block):
            word = next((word for word in words[bool(base) :] if not _NUMBER.fullmatch(word)), words[0])
            raise InputError(f"{quote(word)} is not a number", "Correct the count.", source, f"line {number}")
        if block.rows or block.word or (block.titled and line[0] == ">"):
            blocks.append(block := _Block())
            interrupted = False
        block.line = block.line or number
        if line[0] == ">":
            block.titled, block.line = True, number
            block.names, block.title_numbers = _title(line[1:].partition(" #")[0].partition("\t#")[0])
        elif block.titled and re.fullmatch("[a-z]*[ACGTU]+[a-z]*", line):
            block.word = re.sub("[a-z]", "", line)
        else:
            _describe(block, line, words)
    # GEMSTAT's title is "name length [pseudocount]". Elsewhere one number after a name means nothing.
    for block in blocks:
        if block.title_numbers and not block.closed and any(other.closed for other in blocks):
            raise InputError(
                "the motif lacks its closing '<'", "Check that the file is whole.", source, f"line {block.line}"
            )
    return [block for block in blocks if block.rows or block.titled or block.n_sites is not None]


def _is_broken_row(words: list[str], block: _Block) -> bool:
    """A row of counts with a typing error must not pass for the next motif's description."""
    n_numbers = sum(bool(_NUMBER.fullmatch(word)) for word in words)
    if words[0][0] == ">" or len(_bases(words[-4:])) == 4 or n_numbers == len(words):
        return False
    goes_on = bool(block.rows) and (len(block.rows) < 4 or (len(block.rows[0]) <= 5 and not block.row_bases))
    if goes_on and len(words) == len(block.rows[0]) + bool(block.row_bases) and len(words) >= 4:
        return True
    is_label = words[0].rstrip(":=").isalpha() and len(words[0]) > 1
    return not is_label and n_numbers >= max(3, len(words) - 2)


def _title(text: str) -> tuple[list[str], list[float]]:
    """The names on a ">" line, the most readable first, and any numbers after a single name."""
    words = text.replace('"', " ").strip(" \t,;").split()
    if len(words) > 1 and (numbers := _numbers(words[1:])):
        return words[:1], numbers
    if len(words) > 2 and re.fullmatch("[A-Z]+", words[0]) and _NUMBER.fullmatch(words[2]):  # HOMER
        return [re.split("[(/,]", words[1])[0] or words[1], words[1], words[0]], []
    return _name_first(words), []


def _name_first(words: list[str]) -> list[str]:
    """Databases put an accession before the name, as in "MA0212.1 bcd"."""
    has_accession = len(words) > 1 and re.fullmatch(r"[A-Z]{1,4}\d{3,}(\.\d+)?", words[0])
    return [words[1], words[0]] if has_accession else words[:2]


def _describe(block: _Block, line: str, words: list[str]) -> None:
    """Take what a line of description says about the coming block."""
    key = words[0].rstrip(":").upper()
    if len(words) in (4, 5) and len(set(_bases(words[-4:]))) == 4:
        block.column_bases, block.numbered = _bases(words[-4:]), len(words) == 5
    elif line.startswith("letter-probability"):
        facts = dict(re.findall(r"(\w+)=\s*(\d+\.?\d*(?:e[+-]?\d+)?)", line))
        block.n_sites, block.column_bases = float(facts.get("nsites", 0)) or _MEME_SITES, _BASES
        block.length = float(facts["w"]) if "w" in facts else None
    elif len(words) < 2 or key == "//":
        block.names = [] if key == "//" else block.names
    elif words[0] == "MOTIF":
        block.names = _name_first([word for word in words[1:3] if word != "width"])
    elif key in ("ID", "NA") or (key == "TF" and words[1] == "Name" and len(words) > 2):
        block.names.insert(0, words[2 if key == "TF" else 1])
    elif key in ("AC", "GENE", "MOTIF"):
        block.names.insert(min(1, len(block.names)), words[1])
    elif len(words) == 2 and re.fullmatch("[acgtn]{4,}", words[1]):
        block.names = [words[0]]


def _merge_words(blocks: list[_Block], source: str) -> list[_Block]:
    """Count the listed words of each motif."""
    merged: dict[tuple[str, ...], _Block] = {}
    for block in blocks:
        if block.word:
            counts = np.eye(4)[[_BASES.index(base) for base in _bases(block.word)]]
            total = merged.setdefault(tuple(block.names), block)
            if len(block.word) != len(total.word):
                cause = "the sites of one motif differ in length"
                raise InputError(cause, "Put only the bound word in capitals.", source, f"line {block.line}")
            total.rows, total.column_bases = (counts + (total.rows or 0)).tolist(), _BASES
    if merged and all(counted.rows[0].count(1) == 1 == sum(counted.rows[0]) for counted in merged.values()):
        raise InputError("this looks like sequences, not motifs", _REMEDY, source)
    return [block for block in blocks if block.rows or not block.word]


def _as_motif(block: _Block, stem: str) -> Motif:
    name, *aliases = dict.fromkeys(block.names or [stem])
    length, pseudocount = block.length, DEFAULT_PSEUDOCOUNT
    if block.title_numbers and (block.closed or len(block.title_numbers) == 2):
        length, pseudocount = block.title_numbers[0], [*block.title_numbers, pseudocount][1]
    counts = _counts(block, name)
    if length not in (None, len(counts)):
        cause = f"motif {quote(name)} should have {length:g} positions but has {len(counts)}"
        raise InputError(cause, "Check that the file is whole.")
    if not block.closed and not block.word and np.allclose(counts.sum(axis=1), 1, atol=0.05):
        counts = counts * (block.n_sites or _ASSUMED_SITES)
    return Motif(name, counts, pseudocount, tuple(aliases))


def _counts(block: _Block, name: str) -> Floats:
    """[position, ACGT]"""
    widths = {len(row) for row in block.rows}
    if len(widths) != 1:
        cause = "has rows of different lengths" if widths else "has no counts"
        raise InputError(f"motif {quote(name)} {cause}", "Give a count of each base at each position.")
    table = np.array(block.rows)
    if block.row_bases:
        if sorted(block.row_bases) != list(_BASES) or len(table) != 4:
            raise InputError(f"motif {quote(name)} has rows for {block.row_bases}", "Give A, C, G and T once.")
        return table[[block.row_bases.index(base) for base in _BASES]].T
    if table.shape[1] == 5 and (block.column_bases or len(table) != 4) and (np.diff(table[:, 0]) == 1).all():
        table = table[:, 1:]
    if table.shape[1] == 4 and (block.column_bases or block.closed or len(table) != 4):
        return table[:, [(block.column_bases or _BASES).index(base) for base in _BASES]]
    if len(table) != 4 or block.column_bases or block.closed:
        cause = f"motif {quote(name)} has {len(table)} rows of {table.shape[1]} numbers"
        raise InputError(cause, "Give four rows or four columns, and no gaps in the numbering.")
    if table.shape[1] != 4:
        return table.T
    # Every position has the same total, which tells the two layouts of a 4 x 4 table apart.
    by_row, by_column = (np.ptp(sums) <= 0.02 * sums.max() for sums in (table.sum(1), table.sum(0)))
    if by_row == by_column and not np.array_equal(table, table.T):
        cause = f"motif {quote(name)} could have its bases in rows or in columns"
        raise InputError(cause, "Put a line 'A C G T' above the columns, or a letter before each row.")
    return table if by_row else table.T
