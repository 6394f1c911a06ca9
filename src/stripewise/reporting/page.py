"""`plot` and `report`, for any result."""

import base64
import io
import json
import pkgutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from stripewise.catalogue import load
from stripewise.core.errors import InputError, require_choice
from stripewise.core.files import REPORT_FILE, RESULT_FILE, OutputFolder
from stripewise.core.results import Result
from stripewise.core.text import PathLike
from stripewise.reporting.drawing import STYLE, Section

FIGURE_FORMATS = ("svg", "pdf", "png")

_MAX_TABLE_ROWS = 200
_PAGES = {
    "sites": ("Binding sites", "sites:sections"),
    "enhancer fit": ("Enhancer model", "enhancer_fit:sections"),
    "enhancer predict": ("Predicted expression", "enhancer_uses:prediction_sections"),
    "enhancer knockdown": ("Predicted knock-downs", "enhancer_uses:knockdown_sections"),
    "enhancer simulate": ("Simulated enhancers", "enhancer_uses:simulation_sections"),
    "bursts fit": ("Transcriptional bursts", "burst_fits:fit_sections"),
    "bursts decode": ("Promoter states", "burst_fits:decoding_sections"),
    "bursts simulate": ("Simulated traces", "burst_fits:simulation_sections"),
    "bursts dwell": ("Elongation time", "burst_stripes:dwell_sections"),
    "bursts pattern": ("How the stripe forms", "burst_stripes:pattern_sections"),
    "bursts inputs": ("Factors and promoter states", "burst_stripes:regulation_sections"),
}


def _sections(result: Result) -> list[Section]:
    return list(pkgutil.resolve_name(f"{__package__}.{_PAGES[result.kind][1]}")(result))


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # Text stays text in an SVG, so the reader's own fonts draw letters that matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def plot(result: Result | PathLike, name: str | None = None) -> Figure:
    """One of a result's figures, by default the first in its report."""
    result = result if isinstance(result, Result) else load(result)
    figures = {section.name: section.draw for section in _sections(result) if section.draw}
    name = name or next(iter(figures))
    require_choice("the figure", name, list(figures))
    with _styled():
        return figures[name]()


def report(result: Result | PathLike, out: PathLike | None = None, *, figures: Sequence[str] = ()) -> Path:
    """Draw a result's `report.html`, and return its path.

    Parameters
    ----------
    result
        A result, or its folder.
    out
        The folder to write in. By default the result's own.
    figures
        Also export each figure in these formats: "svg", "pdf" or "png".
    """
    if isinstance(result, Result):
        folder = Path(out or ".")
    else:
        folder = Path(out or (result if Path(result).is_dir() else Path(result).parent))
        result = load(result)
    if (folder / RESULT_FILE).exists() and load(folder).provenance != result.provenance:
        raise InputError("the folder holds another result", "Choose another folder.", str(folder))
    OutputFolder(folder, force=True).add(report_files(result, figures))
    return folder / REPORT_FILE


def publish(result: Result, folder: OutputFolder) -> None:
    """Save a result together with its report."""
    folder.publish(result.files() | report_files(result))


def report_files(result: Result, formats: Sequence[str] = ()) -> dict[str, str | bytes]:
    """The page, which needs no other file, and any exported figures."""
    formats = [formats] if isinstance(formats, str) else formats
    for suffix in formats:
        require_choice("a figure's format", suffix, FIGURE_FORMATS)
    files: dict[str, str | bytes] = {}
    parts = []
    for section in _sections(result):
        part: dict[str, Any] = {"section": section, "image": None, "table": None}
        if section.draw:
            with _styled():
                figure = section.draw()
                part["image"] = base64.b64encode(_encode(figure, "svg")).decode()
                files |= {f"figure-{section.name}.{suffix}": _encode(figure, suffix) for suffix in formats}
        if section.table is not None:
            part["table"] = _table(section.table)
        parts.append(part)
    environment = jinja2.Environment(loader=jinja2.PackageLoader("stripewise.reporting", "."), autoescape=True)
    page = environment.get_template("template.html").render(
        title=_PAGES[result.kind][0], result=result, parts=parts, settings=json.dumps(result.settings, indent=1)
    )
    return files | {REPORT_FILE: page}


def _encode(figure: Figure, suffix: str) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=suffix, dpi=200)
    return stream.getvalue()


def _table(table: pd.DataFrame) -> dict[str, Any]:
    def text(cell: object) -> str:
        return (
            f"{cell:.3g}"
            if isinstance(cell, float) and abs(cell) < 1e3
            else f"{cell:,.0f}"
            if isinstance(cell, int | float)
            else str(cell)
        )

    return {
        "header": [str(name).replace("_", " ") for name in table.columns],
        "numeric": [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes],
        "rows": [list(map(text, row)) for row in table.head(_MAX_TABLE_ROWS).itertuples(index=False)],
        "n_rows": len(table),
    }
