"""GEMSTAT's tables, thresholds and given sites."""

from collections.abc import Sequence

import numpy as np

from stripewise.core.arrays import Floats, offsets_of
from stripewise.core.errors import InputError, quote, suggestion
from stripewise.core.profiles import Profiles
from stripewise.core.tables import read_table
from stripewise.core.text import read_lines
from stripewise.sequence.fasta import Record
from stripewise.sequence.scanning import Scanner
from stripewise.sequence.sitemap import SiteMap


def read_matrix(path: str, n_conditions: int | None = None) -> Profiles:
    """A table whose conditions count by their order, whatever their headings."""
    table = read_table(path, what="a name and a number for each condition")
    if n_conditions not in (None, len(table.header) - 1):
        cause = f"there are {len(table.header) - 1} conditions, but the expression has {n_conditions}"
        raise InputError(cause, "Give both files the same columns.", path)
    return Profiles(table.unique_text(0), table.header[1:], table.numbers(range(1, len(table.header))), path)


def format_predictions(observed: Profiles, predicted: Floats, *, with_observed: bool) -> str:
    lines = ["\t".join(["Rows", *observed.conditions])]
    for name, truth, prediction in zip(observed.names, observed.values, predicted, strict=True):
        rows = [(f"{name}_GT", truth)] * with_observed + [(name, prediction)]
        lines += ["\t".join([label, *(f"{value:.6g}" for value in row)]) for label, row in rows]
    return "\n".join(lines) + "\n"


def read_thresholds(path: str, n_factors: int) -> list[float]:
    try:
        thresholds = [float(word) for line in read_lines(path) for word in line.split()]
    except InputError:
        raise
    except ValueError:
        thresholds = []
    if len(thresholds) != n_factors:
        raise InputError(f"this is not a list of {n_factors} numbers", "Give a threshold for each motif.", path)
    return thresholds


def read_given_sites(path: str, records: Sequence[Record], scanner: Scanner) -> SiteMap:
    """Lines of "start strand factor" under each ">sequence", with starts counted from 1."""
    factors = [motif.name for motif in scanner.motifs]
    lengths = {record.name: len(record.dna) for record in records}
    found: dict[str, set[tuple[int, int, int]]] = {}
    name = None
    for number, line in enumerate(read_lines(path), 1):
        words, problem = line.lstrip(">").split(), None
        if line.startswith(">") and words and words[0] in lengths:
            found.setdefault(name := words[0], set())
        elif line.startswith(">"):
            problem = f"there is no sequence {quote(line[1:].strip())}", "Use the names of the FASTA file."
        elif not words:
            continue
        elif (
            name is None
            or len(words) < 3
            or not (words[0].isdecimal() and len(words[0]) < 18)
            or words[1] not in ("+", "-")
        ):
            problem = "this is not a site", "Under a '>sequence' line, give a start, + or -, and a factor."
        elif words[2] not in factors:
            problem = f"{quote(words[2])} has no motif", suggestion(words[2], factors) + "Name one that has."
        elif not 1 <= int(words[0]) <= lengths[name] - scanner.lengths[factors.index(words[2])] + 1:
            problem = f"the site does not lie inside {quote(name)}", "Count its start from 1."
        else:
            found[name].add((int(words[0]) - 1, factors.index(words[2]), words[1] == "-"))
        if problem:
            raise InputError(*problem, path, f"line {number}")
    tables = [np.array(sorted(found.get(record.name, [])), np.int64).reshape(-1, 3) for record in records]
    energies = [scanner.energies_at(record.dna, *table.T) for record, table in zip(records, tables, strict=True)]
    start, factor, minus = np.concatenate(tables).T
    first = offsets_of([len(table) for table in tables])
    return SiteMap(first, start, start + scanner.lengths[factor], factor, minus > 0, np.concatenate(energies))
