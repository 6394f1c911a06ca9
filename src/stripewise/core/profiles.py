"""Named profiles over shared conditions, such as positions along an embryo."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stripewise.core.arrays import Floats, Ints
from stripewise.core.cells import cell_text
from stripewise.core.errors import InputError, quote, require_choice, require_names
from stripewise.core.tables import Table, TableLike, header_key, is_number, read_table

ProfilesLike = TableLike | Mapping[str, ArrayLike] | Floats

MAX_CONDITIONS = 100_000
MAX_VALUES = 50_000_000
_DECIMAL = re.compile(r"[+-]?(\d{1,30}([.,]\d*)?|[.,]\d+)")
_MAP_COLUMNS = "If the table is long, name its columns with --columns; otherwise keep one row."
_DEFAULT_COLUMNS = {
    "sequence": ("sequence", "enhancer", "name", "gene"),
    "factor": ("factor", "tf", "name", "gene"),
    "position": ("position", "condition", "x"),
    "time": ("time",),
    "value": ("value", "level", "expression"),
}


@dataclass(frozen=True)
class Profiles:
    """`values` is [name, condition]. A condition at a time is labelled like "35@2.5"."""

    names: list[str]
    conditions: list[str]
    values: Floats
    source: str
    header: Sequence[str] | None = ()  # None for arrays, whose conditions have no names

    def rows(self, names: Sequence[str], *, missing: str, remedy: str) -> "Profiles":
        """The profiles with these names, in their order."""
        require_names(names, self.names, missing=missing, remedy=remedy, source=self.source)
        return replace(self, names=list(names), values=self.values[_indices(names, self.names)])

    def at(self, conditions: Sequence[str], *, remedy: str) -> "Profiles":
        """The profiles in these conditions, in their order."""
        missing = "there is no value for condition"
        require_names(conditions, self.conditions, missing=missing, remedy=remedy, source=self.source)
        values = np.ascontiguousarray(self.values[:, _indices(conditions, self.conditions)])
        return replace(self, conditions=list(conditions), values=values)


def _indices(wanted: Sequence[str], known: Sequence[str]) -> list[int]:
    index_of = {name: index for index, name in enumerate(known)}
    return [index_of[name] for name in wanted]


def condition_label(text: str) -> str:
    """One spelling for each number, so that "21", "21.0" and "21,0" are the same condition. "1E1" is a name."""
    parts = text.split("@")
    if not all(map(_DECIMAL.fullmatch, parts)):
        return text
    return "@".join(
        np.format_float_positional(float(part.replace(",", ".")) + 0.0, 12, fractional=False, trim="-")
        for part in parts
    )


def require_columns(columns: Mapping[str, str] | None, *tables: Profiles) -> None:
    """Refuse a renamed column that none of the tables has, since a default one may have been read in its place."""
    known = [name for table in tables for name in table.header or ()]
    wanted = map(header_key, (columns or {}).values())
    source = " and ".join(table.source for table in tables)
    require_names(wanted, known, missing="no column is named", remedy="Check --columns.", source=source)


def read_profiles(
    profiles: ProfilesLike,
    *,
    of: str,
    what: str,
    columns: Mapping[str, str] | None = None,
    optional: bool = False,
    array_names: Sequence[str] = (),
) -> Profiles:
    """Read the profiles `of` "sequence" or "factor", laid out wide, long or with a row for each position.

    `columns` maps the default column names to the table's own. With `optional`, values may be missing.
    `array_names` are the names expected. A bare array's rows get them, and its conditions are numbered from 1.
    """
    names = dict(_DEFAULT_COLUMNS)
    for default, own in (columns or {}).items():
        require_choice("a column to rename", default, list(names))
        names[default] = (own, *names[default])
    if isinstance(profiles, Mapping) and all(isinstance(row, pd.Series) for row in profiles.values()):
        profiles = pd.DataFrame(profiles).T.rename_axis(of)
    is_bare = isinstance(profiles, np.ndarray | Mapping)
    if isinstance(profiles, np.ndarray | Mapping):
        profiles = _as_frame(profiles, of, what, array_names)
    table = read_table(profiles, what=what, key=names[of] + names["position"])
    found = [table.find(*names[role]) for role in (of, "position", "time", "value")]
    header = None if is_bare else [header_key(name) for name in table.header]
    return replace(_by_layout(table, found, array_names, optional), header=header)


def _by_layout(table: Table, columns: list[int | None], expected: Sequence[str], optional: bool) -> Profiles:
    name, position, time, value = columns
    if name is None and position is None and set(expected).intersection(table.header[1:]):
        position = 0
    # A corner cell such as "position" may label the numbers to its right, not the column below it.
    if position is None or (name is None and position == 0 and all(map(is_number, table.header[1:]))):
        return _wide(table, name or 0, optional)
    conditions = table.text(position)
    if time is not None:
        conditions = [f"{where}@{when}" for where, when in zip(conditions, table.text(time), strict=True)]
    labels = {text: condition_label(text) for text in set(conditions)}
    conditions = [labels[text] for text in conditions]
    if name is None:
        return _by_column(table, conditions, {position, time}, optional)
    if value is None:
        raise table.error("a long table needs a column named 'value'", "Rename it, or map it with --columns.")
    return _long(table, name, conditions, value, optional)


def _as_frame(
    profiles: Mapping[str, ArrayLike] | Floats, of: str, what: str, array_names: Sequence[str]
) -> pd.DataFrame:
    names = list(profiles) if isinstance(profiles, Mapping) else list(array_names)
    rows = [np.asarray(row) for row in (profiles.values() if isinstance(profiles, Mapping) else profiles)]
    shapes = {row.shape for row in rows}
    if len(rows) != len(names) or len(shapes) != 1 or rows[0].ndim != 1:
        cause = f"there are {len(rows)} rows, of shape {' or '.join(map(str, sorted(shapes)))}"
        raise InputError(cause, f"Give {len(names)} profiles of one length, one for each {of}.", what)
    return pd.DataFrame(rows, index=pd.Index(names, name=of), columns=range(1, len(rows[0]) + 1))


def _first_repeat(codes: Ints) -> int | None:
    repeats = np.flatnonzero(pd.Index(codes).duplicated())
    return int(repeats[0]) if len(repeats) else None


def _labels(table: Table, columns: list[int], labels: list[str]) -> list[str]:
    if not columns:
        raise table.error("there are no columns of values", "Put them to the right of the names.")
    if "" in labels:
        raise table.error("the column has no heading", "Give it one.", column=columns[labels.index("")])
    repeat = _first_repeat(pd.factorize(np.array(labels, dtype=object))[0])
    if repeat is not None:
        raise table.error("this heading occurs twice", "Rename or remove one.", column=columns[repeat])
    return labels


def _check_size(table: Table, n_names: int, n_conditions: int) -> None:
    if n_conditions > MAX_CONDITIONS or n_names * n_conditions > MAX_VALUES:
        cause = f"{n_names:,} profiles over {n_conditions:,} conditions are past the limit"
        remedy = f"Bin the positions, to at most {MAX_CONDITIONS:,} conditions and {MAX_VALUES:,} values."
        raise table.error(cause, remedy)


def _wide(table: Table, name: int, optional: bool) -> Profiles:
    columns = list(range(name + 1, len(table.header)))
    _check_size(table, len(table.cells), len(columns))
    names = table.unique_text(name, _MAP_COLUMNS)
    words = [
        column for column in columns if table.header[column] and not is_number(table.header[column].partition("@")[0])
    ]
    if 0 < len(words) < len(columns) / 2:
        remedy = "Remove it, or move it to the left of the names."
        raise table.error("among numbered conditions, this one is not a number", remedy, column=words[0])
    conditions = _labels(table, columns, [condition_label(table.header[column]) for column in columns])
    return Profiles(names, conditions, table.numbers(columns, optional=optional), table.source)


def _by_column(table: Table, conditions: list[str], axes: set[int | None], optional: bool) -> Profiles:
    columns = [column for column, name in enumerate(table.header) if name and column not in axes]
    _check_size(table, len(columns), len(conditions))
    repeat = _first_repeat(pd.factorize(np.array(conditions, dtype=object))[0])
    if repeat is not None:
        raise table.error(f"condition {quote(conditions[repeat])} is listed twice", _MAP_COLUMNS, repeat)
    names = _labels(table, columns, [cell_text(table.header[column]) for column in columns])
    return Profiles(names, conditions, table.numbers(columns, optional=optional).T.copy(), table.source)


def _long(table: Table, name: int, conditions: list[str], value: int, optional: bool) -> Profiles:
    row_of, names = pd.factorize(np.array(table.text(name), dtype=object))
    column_of, labels = pd.factorize(np.array(conditions, dtype=object))
    _check_size(table, len(names), len(labels))
    repeat = _first_repeat(row_of * len(labels) + column_of)
    if repeat is not None:
        cause = f"{quote(names[row_of[repeat]])} has two values in condition {quote(conditions[repeat])}"
        raise table.error(cause, "Average them, or name the time column with --columns time=NAME.", repeat)
    values = np.full((len(names), len(labels)), np.nan)
    values[row_of, column_of] = table.numbers([value], optional=optional)[:, 0]
    if not optional:
        for row, column in np.argwhere(np.isnan(values))[:1]:
            raise table.error(f"{quote(names[row])} has no value in condition {quote(labels[column])}", "Add it.")
    # The order of a long table's rows means nothing, so numbered conditions go by time, then position.
    times, positions = condition_axes(list(labels))
    order = np.lexsort((positions, times))
    return Profiles(list(names), list(labels[order]), np.ascontiguousarray(values[:, order]), table.source)


def condition_axes(conditions: Sequence[str]) -> tuple[Floats, Floats]:
    """The time and position of each condition. Conditions that are not numbers are counted from 1."""
    if not all(_DECIMAL.fullmatch(part) for condition in conditions for part in condition.split("@", 1)):
        return np.zeros(len(conditions)), np.arange(1.0, len(conditions) + 1)
    parts = [(float(where), float(when or 0)) for where, _, when in (c.partition("@") for c in conditions)]
    positions, times = np.array(parts).T
    return times, positions
