"""Splits a delimited text file or a workbook into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stripewise.core.errors import InputError, listing, quote
from stripewise.core.text import PathLike, read_bytes, to_lines

_SAMPLE_LINES = 200
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLANKS = " "


@dataclass(frozen=True)
class Cells:
    """The rows that hold something, without comments or spaces around the cells."""

    source: str
    rows: list[list[str]]
    lines: list[int]
    separator: str


def filled_width(row: list[str]) -> int:
    """The length of a row up to its last filled cell."""
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def read_cells(path: PathLike) -> Cells:
    """Read CSV, TSV, blank-separated text or Excel. `book.xlsx#Sheet` picks a sheet."""
    source = str(path)
    file, mark, sheet = source.rpartition("#")
    if not mark or Path(source).exists() or not Path(file).is_file():
        file, sheet = source, ""
    data = read_bytes(file)
    if data.startswith(_WORKBOOK_SIGNATURES):
        separator, numbered = "", _workbook_rows(data, sheet, file)
    else:
        lines = _without_comments(to_lines(data, source))
        separator = _choose_separator([line for line in lines if line.strip()][:_SAMPLE_LINES], source)
        numbered = _split(lines, separator, source)
    kept = [(line, row) for line, row in numbered if any(row) and not _is_comment(row)]
    margin = 0
    while kept and not any(row[margin] for _, row in kept):
        margin += 1
    rows = [row[margin:] if margin else row for _, row in kept]
    return Cells(source, rows, [line for line, _ in kept], separator)


def _without_comments(lines: list[str]) -> list[str]:
    """NumPy writes a header as a comment. It is known by its numbers, just above the first row."""
    kept = ["\n" if line.lstrip().startswith("# ") else line for line in lines]
    first = next((index for index, line in enumerate(kept) if line.strip()), 0)
    if first and re.fullmatch(r"# \w*([\s,;]+-?\d+(\.\d+)?){3,}\s*", lines[first - 1]):
        kept[first - 1] = lines[first - 1][2:]
    return kept


def _is_comment(row: list[str]) -> bool:
    # "#3" may be a name, so it only starts a comment when it is alone on its line.
    return row[0].startswith("# ") or (row[0].startswith("#") and not any(row[1:]))


def _split(lines: Iterable[str], separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    if separator == _BLANKS:
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Look for a quotation mark that is never closed."
        raise InputError(f"cannot be split into cells ({error})", remedy, source, f"line {line}") from error


def _choose_separator(sample: list[str], source: str) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def regular_lines(separator: str) -> int:
        rows = [row for _, row in _split(sample, separator, source)]
        widths = [Counter(map(measure, rows)) for measure in (len, filled_width)]
        return max((n for counts in widths for width, n in counts.items() if width > 1), default=0)

    scores = {separator: regular_lines(separator) for separator in "\t;,|"}
    best = max(scores, key=lambda separator: scores[separator])
    # Runs of blanks lose empty cells, so they must do better than tabs and may not displace punctuation.
    punctuated = best != "\t" and 2 * scores[best] > len(sample)
    return best if punctuated or regular_lines(_BLANKS) <= scores[best] else _BLANKS


def _workbook_rows(data: bytes, sheet: str, source: str) -> Iterator[tuple[int, list[str]]]:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except python_calamine.CalamineError as error:
        raise InputError(f"not a readable workbook ({error})", "Save it as .xlsx or CSV.", source) from error
    filled = [name for name in sheets if sheets[name].height]
    if sheet not in sheets and (sheet or len(filled) > 1):
        cause = f"there is no sheet {quote(sheet)}" if sheet else "several sheets hold data"
        remedy = f"Choose from {listing(filled)}, as in {quote(Path(source).name + '#' + (filled or [''])[0])}."
        raise InputError(cause, remedy, source)
    for name in [sheet] if sheet else filled:
        for line, row in enumerate(sheets[name].to_python(skip_empty_area=False), 1):
            yield line, [cell_text(cell) for cell in row]


def cell_text(cell: object) -> str:
    """A typed cell as it would be displayed: 21.0 is "21", and a missing value is empty."""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()
