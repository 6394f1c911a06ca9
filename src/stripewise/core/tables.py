"""The one table reader: finds the header, and hands out columns as text or as numbers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stripewise.core.arrays import Floats
from stripewise.core.cells import Cells, cell_text, filled_width, read_cells
from stripewise.core.errors import InputError, listing, quote
from stripewise.core.text import PathLike

TableLike = PathLike | pd.DataFrame

_MISSING = frozenset({"", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nd", "null", "none"})
_FORMULA_START = r"[=+\-@\t\r]"
_TITLE_ROWS = 50


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d*)"
    return re.compile(rf"[+-]?(?=[{decimal}]?\d){whole}(?:[{decimal}]\d*)?(?:e[+-]?\d+)?")


_NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": "'"})


def _name(cell: object) -> str:
    """A cell's text, without the apostrophe that `as_plain_text` puts before a formula."""
    text = cell_text(cell)
    return text[1:] if text[:1] == "'" and re.match(_FORMULA_START, text[1:]) else text


def header_key(name: str) -> str:
    """Headers match whatever their letter case, and with a space or an underscore."""
    return re.sub(r"[\s_]+", "_", name.lstrip("#").strip().lower())


@dataclass(frozen=True)
class Table:
    """Cells under a header, with the line of the file that each row came from."""

    source: str
    header: list[str]
    cells: NDArray[Any]
    lines: Sequence[int]
    separator: str = ""

    def error(self, cause: str, remedy: str, row: int | None = None, column: int | None = None) -> InputError:
        """An error that points into this table."""
        place = [] if row is None else [f"{'line' if self.separator else 'row'} {self.lines[row]}"]
        if column is not None:
            place.append(f"column {quote(self.header[column]) if self.header[column] else column + 1}")
        return InputError(cause, remedy, self.source, ", ".join(place))

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has."""
        keys = [header_key(name) for name in self.header]
        for name in map(header_key, names):
            if keys.count(name) > 1:
                raise self.error(f"two columns are named {quote(name)}", "Rename or remove one.")
            if name in keys:
                return keys.index(name)
        return None

    def column(self, *names: str) -> int:
        """As `find`, for a column that must be there."""
        index = self.find(*names)
        if index is None:
            raise self.error(f"no column is named {quote(names[0])}", f"It has {listing(self.header)}.")
        return index

    def text(self, column: int, *, optional: bool = False) -> list[str]:
        """A column of names, exactly as written: `007` and `nan` stay text."""
        names = [_name(cell) for cell in self.cells[:, column]]
        if not optional and "" in names:
            raise self.error("the cell is empty", "Fill it in, or remove the row.", names.index(""), column)
        return names

    def unique_text(self, column: int, remedy: str = "Keep one row for it.") -> list[str]:
        """A column of names in which none may repeat."""
        names, first_row = self.text(column), dict[str, int]()
        for row, name in enumerate(names):
            if first_row.setdefault(name, row) != row:
                raise self.error(f"{quote(name)} is listed twice", remedy, row, column)
        return names

    def numbers(self, columns: Sequence[int], *, optional: bool = False) -> Floats:
        """Finite numbers, [row, column]. With `optional`, a missing value is NaN."""
        block = self.cells[:, list(columns)]
        values = self._plain_numbers(block)
        if values is None:
            values = self._parse_numbers(block, columns)
        for row, column in np.argwhere(np.isinf(values) if optional else ~np.isfinite(values))[:1]:
            cause = "the value is missing" if np.isnan(values[row, column]) else "the value is infinite"
            raise self.error(cause, "Give a number.", row, columns[column])
        return values

    def _plain_numbers(self, block: NDArray[Any]) -> Floats | None:
        """The fast way, for numbers that mean what Python takes them to mean. It would read "1_2" as 12."""
        if self.separator == ";" or any(isinstance(cell, str) and "_" in cell for cell in block.flat):
            return None
        try:
            return block.astype(np.float64)
        except (TypeError, ValueError):
            return None

    def _parse_numbers(self, block: NDArray[Any], columns: Sequence[int]) -> Floats:
        codes, distinct = pd.factorize(block.ravel(), use_na_sentinel=False)
        texts = [cell_text(cell).lower().translate(_TYPOGRAPHY) for cell in distinct]
        numeric = [(index, text) for index, text in enumerate(texts) if text not in _MISSING]

        def refuse(index: int, cause: str, remedy: str) -> InputError:
            row, column = divmod(int(np.argmax(codes == index)), len(columns))
            return self.error(f"{quote(distinct[index])} {cause}", remedy, row, columns[column])

        marks = set(_NUMBER_PATTERNS)
        for index, text in numeric:
            fitting = {mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(text)}
            if not fitting:
                raise refuse(index, "is not a number", "Give a plain number, without units or notes.")
            marks &= fitting
            if not marks:
                raise refuse(index, "has another decimal mark than earlier values", "Use one throughout.")
        # Semicolons go with decimal commas, and every other separator with decimal points.
        usual, unusual = ",." if self.separator == ";" else ".,"
        doubtful = [index for index, text in numeric if unusual in text]
        if len(marks) == 2 and doubtful:
            cause = f"could have a decimal {'comma' if unusual == ',' else 'point'} or a thousands separator"
            raise refuse(doubtful[0], cause, "Save the table with commas between cells and decimal points.")
        mark = usual if usual in marks else unusual
        plain = str.maketrans({",": "", ".": "", " ": "", "'": ""} | {mark: "."})
        values = np.full(len(texts), np.nan)
        for index, text in numeric:
            values[index] = float(text.translate(plain))
        return values[codes].reshape(block.shape)


def read_table(
    table: TableLike | Cells, *, what: str, key: Sequence[str] = (), without_header: Sequence[str] = ()
) -> Table:
    """Read a file or a DataFrame, which messages call `what`.

    The header is the first row with a cell named in `key` and as many cells as the data. Failing that
    it is `without_header`, if given, or else the first row that is as wide as the data.
    """
    if isinstance(table, pd.DataFrame):
        return _from_frame(table, what)
    cells = table if isinstance(table, Cells) else read_cells(table)
    if not cells.rows:
        raise InputError("the file is empty", f"It should hold {what}.", cells.source)
    widths = [filled_width(row) for row in cells.rows]
    usual = max(Counter(widths).items(), key=lambda item: (item[0] > 1, item[1], item[0]))[0]
    keys = set(map(header_key, key))
    wide = [i for i, row in enumerate(cells.rows[:_TITLE_ROWS]) if sum(map(bool, row)) > 1]
    if not wide:
        remedy = f"Separate the columns of {what} with commas, semicolons or tabs."
        raise InputError("there is only one column", remedy, cells.source)
    keyed = [i for i in wide if keys.intersection(map(header_key, cells.rows[i]))]
    # R leaves out the cell above the row names, in its blank-separated files.
    is_short = [i for i in wide if widths[i] == usual - 1 and cells.separator in (" ", "\t")]
    named = [i for i in keyed if widths[i] >= usual] or [i for i in keyed if i in is_short]
    if without_header and not named:
        return _body(cells, list(without_header), wide[0], may_be_short=True)
    top = (named or [i for i in wide if widths[i] >= usual - 1] or wide)[0]
    header = cells.rows[top][: widths[top]]
    if top in is_short or (len(header) == usual - 1 and is_number(header[0])):
        header = ["", *header]
    has_units = any(
        all(re.fullmatch(r"([(\[].*[)\]])?", cell) for cell in row) for row in cells.rows[top + 1 : top + 2]
    )
    return _body(cells, header, top + 1 + has_units, may_be_short=bool(without_header))


def matrix_table(cells: Cells) -> Table:
    """Every row as data, with the shorter ones filled up with empty cells."""
    return _body(cells, [str(column + 1) for column in range(max(map(filled_width, cells.rows)))], 0, may_be_short=True)


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text.lower()) for pattern in _NUMBER_PATTERNS.values())


def _body(cells: Cells, header: list[str], top: int, *, may_be_short: bool) -> Table:
    rows, lines, width = cells.rows[top:], cells.lines[top:], len(header)
    if not rows:
        raise InputError("there is a header but no data", "Check that it is the right file.", cells.source)
    body = np.full((len(rows), width), "", dtype=object)
    for index, row in enumerate(rows):
        if any(row[width:]) or (len(row) < width and not may_be_short):
            cause = f"the row has {max(filled_width(row), min(len(row), width))} cells, but {width} are expected"
            remedy = "Give each column one cell, and quote names that contain the separator."
            raise InputError(cause, remedy, cells.source, f"line {lines[index]}")
        body[index, : len(row)] = row[:width]
    used = [column for column in range(width) if header[column] or body[:, column].any()]
    return Table(cells.source, [_name(header[column]) for column in used], body[:, used], lines, cells.separator)


def _from_frame(frame: pd.DataFrame, what: str) -> Table:
    unnamed = [str(name).startswith("Unnamed: ") for name in frame.columns]  # pandas's word for no heading
    frame = frame.loc[:, ~(unnamed & frame.isna().all().to_numpy())]
    if frame.empty:
        raise InputError("the table is empty", "Give at least one row.", what)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.to_numpy(dtype=object, copy=True)
    is_empty = frame.isna().to_numpy()
    cells[is_empty], rows = np.nan, np.flatnonzero(~is_empty.all(axis=1))
    if not len(rows):
        raise InputError("the table is empty", "Give at least one row.", what)
    header = [re.sub(r"^Unnamed: \d+$", "", cell_text(name)) for name in frame.columns]
    return Table(what, header, cells[rows], (rows + 1).tolist())


def from_mapping(mapping: Mapping[str, str], key: str, value: str) -> pd.DataFrame:
    """A dictionary as a table of two columns."""
    return pd.DataFrame(list(mapping.items()), columns=[key, value])


def as_plain_text(text: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    is_risky = isinstance(text, str) and re.match(_FORMULA_START + ".", text, re.DOTALL)
    return f"'{text}" if is_risky and not is_number(str(text)) else text


def csv_text(frame: pd.DataFrame) -> str:
    """A table as CSV in which users' text stays text."""
    safe = frame.rename(columns=as_plain_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]).columns:
        safe[name] = safe[name].map({text: as_plain_text(text) for text in safe[name].dropna().unique()})
    return safe.to_csv(index=False, lineterminator="\n")
