"""The factors' roles and the pairs that interact."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from stripewise.core.cells import read_cells
from stripewise.core.errors import InputError, quote, suggestion
from stripewise.core.tables import Table, TableLike, from_mapping, is_number, read_table
from stripewise.enhancer.options import MAX_RANGE

RolesLike = TableLike | Mapping[str, str]
PairsLike = TableLike | Iterable[tuple[str, str]]

_ROLE_WORDS = {
    **dict.fromkeys(("activator", "activation", "a", "+"), "activator"),
    **dict.fromkeys(("repressor", "repression", "quencher", "r", "-"), "repressor"),
    **{role: role for role in ("both", "neither", "unused")},
}
_ROLE_FLAGS = {(1, 0): "activator", (0, 1): "repressor", (1, 1): "both", (0, 0): "neither"}
_PAIR_COLUMNS = (
    ("first", "quencher", "factor1", "factor_1", "factor_a", "tf1"),
    ("second", "target", "factor2", "factor_2", "factor_b", "tf2"),
    ("type",),
    ("distance",),
    ("first_strand",),
    ("second_strand",),
)


class Pair(NamedTuple):
    """Two factors that cooperate, by default in any orientation and by the model's form and range.

    With `reach` they cooperate up to that distance, if `first` comes first on these strands ("?" is
    either), or in the reverse complement of that arrangement.
    """

    first: str
    second: str
    reach: int | None = None
    strands: str = "??"


@dataclass(frozen=True)
class Regulators:
    """`roles` lists the factors in order. `quenching` holds (quencher, target); None means every pair."""

    roles: dict[str, str]
    cooperative: list[Pair]
    quenching: list[tuple[str, str]] | None = None


def read_roles(roles: RolesLike) -> tuple[dict[str, str], dict[str, str], str]:
    """Each factor's role, the name of its motif, and what messages call the table."""
    frame = from_mapping(roles, "factor", "role") if isinstance(roles, Mapping) else roles
    gemstat_columns = ("factor", "role", "is_repressor")
    table = read_table(frame, what="the roles", key=("factor", "tf", "role"), without_header=gemstat_columns)
    names = table.unique_text(table.find("factor", "tf", "name", "gene") or 0)
    repressor = table.find("is_repressor", "repressor")
    column = table.find("motif")
    if repressor is not None and any(map(is_number, table.text(repressor, optional=True))):
        flags = table.numbers([table.column("is_activator", "activator", "role"), repressor])
        found = [_ROLE_FLAGS.get((first, second)) for first, second in flags]
    else:
        column = repressor if column is None else column
        found = [_ROLE_WORDS.get(word.lower()) for word in table.text(table.column("role"))]
    role_of = {}
    for row, (name, role) in enumerate(zip(names, found, strict=True)):
        if role is None:
            remedy = "Write activator, repressor or unused, or GEMSTAT's two flags of 0 or 1."
            raise table.error(f"the role of {quote(name)} is not understood", remedy, row)
        role_of[name] = role
    motifs = names if column is None else table.text(column, optional=True)
    return role_of, {name: motif or name for name, motif in zip(names, motifs, strict=True)}, table.source


def _pair_rows(pairs: PairsLike, what: str, factors: Sequence[str]) -> tuple[Table, list[list[str]]] | None:
    if not isinstance(pairs, str | os.PathLike | pd.DataFrame):
        pairs = pd.DataFrame([tuple(pair) for pair in pairs])
    if pairs.empty if isinstance(pairs, pd.DataFrame) else not read_cells(pairs).rows:
        return None
    table = read_table(pairs, what=what, key=_PAIR_COLUMNS[0], without_header=[names[0] for names in _PAIR_COLUMNS])
    columns = [table.find(*names) for names in _PAIR_COLUMNS]
    if columns[0] is None or columns[1] is None:
        columns = [column for column, name in enumerate(table.header[: len(_PAIR_COLUMNS)]) if name]
    if len(columns) < 2:
        raise table.error("there is only one column", "Give two factors on each line.")
    texts = [[""] * len(table.cells)] * len(_PAIR_COLUMNS)
    for index, column in enumerate(columns):
        if column is not None:
            texts[index] = table.text(column, optional=index > 1)
    rows = [list(row) for row in zip(*texts, strict=True)]
    for index, row in enumerate(rows):
        for name in (name for name in row[:2] if name not in factors):
            remedy = suggestion(name, factors) + "Name factors that have a role. A header, if any, is: first, second."
            raise table.error(f"{quote(name)} is not one of the factors", remedy, index)
    return table, rows


def read_cooperativity(pairs: PairsLike | None, factors: Sequence[str]) -> list[Pair]:
    """The cooperating pairs, with GEMSTAT's DIMER and HALF_DIRECTIONAL lines."""
    if pairs is None or (read := _pair_rows(pairs, "the cooperating pairs", factors)) is None:
        return []
    table, rows = read
    found: dict[frozenset[str], Pair] = {}
    for index, (first, second, kind, distance, *strands) in enumerate(rows):
        pair = Pair(first, second)
        if kind or distance or any(strands):
            strands = [strand or "?" for strand in strands]
            is_known = kind.upper() in ("DIMER", "HALF_DIRECTIONAL", "") and set(strands) <= {"+", "-", "?"}
            if not (is_known and distance.isdecimal() and len(distance) < 9 and int(distance) <= MAX_RANGE):
                remedy = "Give two factors, and then optionally: DIMER or HALF_DIRECTIONAL, a distance, two strands."
                raise table.error(f"the text from {quote(kind or distance)} on is not understood", remedy, index)
            pair = Pair(first, second, int(distance), "".join(strands))
        if found.setdefault(frozenset((first, second)), pair)[2:] != pair[2:]:
            raise table.error("this pair is listed twice, in different ways", "Keep one line for it.", index)
    return list(found.values())


def read_quenching(pairs: PairsLike | None, factors: Sequence[str]) -> list[tuple[str, str]] | None:
    """The (quencher, target) pairs."""
    if pairs is None:
        return None
    read = _pair_rows(pairs, "the quenching pairs", factors)
    return [] if read is None else list(dict.fromkeys((row[0], row[1]) for row in read[1]))


def refuse_role(factor: str, role: str, model: str) -> InputError:
    """The error for a role that a model has no place for."""
    cause = "has no role" if role == "neither" else f"cannot have both roles in the {model} model"
    return InputError(f"factor {quote(factor)} {cause}", "Make it an activator or a repressor in the roles table.")
