"""Traces and nuclear tracks as labs save them, read into one long table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stripewise.bursts.matlab import read_particles
from stripewise.core.arrays import Floats
from stripewise.core.cells import read_cells
from stripewise.core.errors import InputError, quote, require_choice
from stripewise.core.provenance import digest
from stripewise.core.tables import Table, TableLike, is_missing, is_number, matrix_table, read_table
from stripewise.core.text import PathLike

TracesLike = TableLike | Sequence[PathLike] | Floats | Sequence[Floats]

MAX_ROWS = 10_000_000
MAX_VALUE = 1e30
_COLUMNS = {
    "embryo": ("embryo",),
    "nucleus": ("nucleus", "cell", "trace", "particle"),
    "time": ("time", "time_s", "time_(s)", "time_(sec)", "time_sec", "seconds"),
    "signal": ("signal", "fluo", "fluorescence", "intensity"),
    "position": ("position",),
    "x": ("x", "x_px"),
    "y": ("y", "y_px"),
}
_OPTIONAL = ("position", "x", "y")
_LEAST_NUMBERED_COLUMNS = 5
_LEAST_STEPS = 100


@dataclass(frozen=True)
class Rows:
    """`table` has embryo, nucleus, time, signal, position, x, y and label, sorted within each `trace` by time.

    The signal is NaN where no spot was detected. `dropped` lists (embryo, nucleus, reason).
    """

    table: pd.DataFrame
    dropped: list[tuple[str, str, str]]
    source: str

    @property
    def usual_gap(self) -> float:
        """The median seconds between a trace's rows; NaN if no trace has two."""
        return float(self.table["time"].diff()[self.table["trace"].diff() == 0].median())

    @property
    def origin(self) -> tuple[str, str]:
        """The source, and a digest of the content."""
        return self.source, digest(pd.util.hash_pandas_object(self.table, index=False).to_numpy())


def read_rows(
    traces: TracesLike,
    *,
    columns: Mapping[str, str] | None = None,
    frame: float | None = None,
    label: str | None = None,
    what: str = "the traces",
) -> Rows:
    """Read one source or several. Only "the traces" need a signal; `frame` gives times to numbered frames."""
    names = dict(_COLUMNS)
    for default, own in (columns or {}).items():
        require_choice("a column to rename", default, list(names))
        names[default] = (own, *names[default])
    items = [traces] if isinstance(traces, str | os.PathLike | pd.DataFrame) else list(traces)
    sources = [item for item in items if isinstance(item, str | os.PathLike | pd.DataFrame)]
    parts, dropped = [], []
    if not sources:
        parts.append(_from_arrays([np.asarray(item, float) for item in items], frame).assign(embryo="1"))
    for number, source in enumerate(sources, 1):
        path = None if isinstance(source, pd.DataFrame) else Path(source)
        if path and (path.is_dir() or path.suffix.lower() == ".mat"):
            file = path / "CompiledParticles.mat" if path.is_dir() else path
            embryo = file.absolute().parent.name
            is_taken = any((own["embryo"] == embryo).any() for own in parts)
            part, left_out = read_particles(file, f"{embryo} (file {number})" if is_taken else embryo)
            dropped += left_out
        else:
            part = _from_table(source, names, columns or {}, frame, label, what)
        parts.append(part if "embryo" in part else part.assign(embryo=f"file {number}" if len(sources) > 1 else "1"))
    described = ", ".join(str(source) for source in sources if not isinstance(source, pd.DataFrame)) or what
    if label and not all("label" in part or label == "embryo" for part in parts):
        raise InputError(f"no column is named {quote(label)}", "Group by a column that every table has.", described)
    table = pd.concat(parts, ignore_index=True).reindex(columns=[*_COLUMNS, "label"])
    table["label"] = table["embryo"] if label == "embryo" else table["label"].astype(object).fillna("")
    return Rows(_in_order(table, described), dropped, described)


def _in_order(table: pd.DataFrame, source: str) -> pd.DataFrame:
    if len(table) > MAX_ROWS:
        raise InputError(f"there are more than the limit of {MAX_ROWS:,} rows", "Use fewer embryos.", source)
    if (table[["time", "signal"]].abs() > MAX_VALUE).to_numpy().any():
        raise InputError(f"a time or signal is beyond {MAX_VALUE:g}", "Correct it, or leave it empty.", source)
    table["trace"] = table.groupby(["embryo", "nucleus"], sort=False).ngroup()
    table = table.sort_values(["trace", "time"], kind="stable", ignore_index=True)
    same_trace = table["trace"].diff() == 0
    problems = {
        ("has two rows", "Keep one. If they are from different embryos, add an 'embryo' column."): table["time"].diff()
        == 0,
        ("changes its label", "Give each nucleus one label."): table["label"] != table["label"].shift(),
    }
    for (cause, remedy), found in problems.items():
        for embryo, nucleus, time in table.loc[same_trace & found, ["embryo", "nucleus", "time"]].head(1).to_numpy():
            raise InputError(
                f"it {cause} at time {time:g}", remedy, source, f"embryo {quote(embryo)}, nucleus {quote(nucleus)}"
            )
    return table


def _from_table(
    source: TableLike,
    names: Mapping[str, Sequence[str]],
    renamed: Mapping[str, str],
    frame: float | None,
    label: str | None,
    what: str,
) -> pd.DataFrame:
    is_traces = what == "the traces"
    cells = source if isinstance(source, pd.DataFrame) else read_cells(source)
    if (
        is_traces
        and not isinstance(cells, pd.DataFrame)
        and cells.rows
        and all(is_number(cell) or is_missing(cell) for cell in cells.rows[0])
    ):
        return _from_matrix(matrix_table(cells), frame)
    table = read_table(cells, what=what, key=[*names["nucleus"], *names["time"]])
    if is_traces:  # The tracks may share the traces' column names, or use the default ones.
        for own in renamed.values():
            table.column(own)
    found = {name: table.find(*aliases) for name, aliases in names.items()}
    found["label"] = table.find(label) if label else None
    texts = {name: table.text(c) for name in ("embryo", "nucleus", "label") if (c := found[name]) is not None}
    numbers = {name: table.numbers([c], optional=True)[:, 0] for name in _OPTIONAL if (c := found[name]) is not None}
    rows = pd.DataFrame({**texts, **numbers}, index=range(len(table.cells)))
    numbered = [column for column, name in enumerate(table.header) if is_number(name)]
    if is_traces and found["time"] is None and table.find("frame") is None and len(numbered) >= _LEAST_NUMBERED_COLUMNS:
        signals = table.numbers(numbered, optional=True)
        if found["nucleus"] is None:
            _check_rows_are_traces(signals, table.source)
            rows["nucleus"] = table.text(0) if 0 not in numbered else [str(row + 1) for row in rows.index]
        times = _times(
            np.array([float(table.header[column].replace(",", ".")) for column in numbered]), frame, table.source
        )
        return _spread(rows, times, signals)
    if found["time"] is None and (column := table.find("frame")) is not None:
        rows["time"] = table.numbers([column])[:, 0] * _required(frame, table.source)
    else:
        rows["time"] = table.numbers([table.column(*names["time"])])[:, 0]
    if is_traces and found["nucleus"] is None and found["signal"] is None:
        taken = (*found.values(), table.find("frame"), table.find("index"))
        others = [column for column, name in enumerate(table.header) if name and column not in taken]
        by_nucleus = zip(others, table.numbers(others, optional=True).T, strict=True)
        if others:
            return pd.concat(
                [rows.assign(nucleus=table.header[column], signal=signal) for column, signal in by_nucleus]
            )
    table.column(*names["nucleus"])
    if is_traces:
        rows["signal"] = table.numbers([table.column(*names["signal"])], optional=True)[:, 0]
    return rows


def _required(frame: float | None, source: str) -> float:
    if frame is None:
        raise InputError(
            "the frames are numbered but have no times", "Give the seconds between them with --frame.", source
        )
    return frame


def _times(headings: Floats, frame: float | None, source: str) -> Floats:
    """Headings that go up by 1 are frame numbers, and any others are seconds."""
    if not (np.diff(headings) > 0).all():
        raise InputError("the numbers in the header do not count up", "Head the frames with their times.", source)
    return headings * _required(frame, source) if (np.diff(headings) == 1).all() else headings


def _spread(rows: pd.DataFrame, times: Floats, signals: Floats) -> pd.DataFrame:
    long = rows.loc[rows.index.repeat(len(times))]
    return long.assign(time=np.tile(times, len(rows)), signal=signals.ravel())


def _from_matrix(table: Table, frame: float | None) -> pd.DataFrame:
    """A row for each trace. If the later half of the first row counts up, it heads the columns of frames."""
    values = table.numbers(range(len(table.header)), optional=True)
    first = np.flatnonzero(np.append(True, ~(np.diff(values[0]) > 0)))[-1]
    if values.shape[1] - first >= max(_LEAST_NUMBERED_COLUMNS, first) and len(values) > 1:
        _check_rows_are_traces(values[1:, first:], table.source)
        rows = pd.DataFrame({"nucleus": [str(row) for row in range(1, len(values))]})
        return _spread(rows, _times(values[0, first:], frame, table.source), values[1:, first:])
    _check_rows_are_traces(values, table.source)
    return _from_arrays(list(values), frame, table.source)


def _check_rows_are_traces(signals: Floats, source: str) -> None:
    """Where no heading says which way time runs, the signal does: it is far smoother that way."""
    down, along = (np.abs(steps[np.isfinite(steps)]) for steps in (np.diff(signals, axis=0), np.diff(signals, axis=1)))
    if min(down.size, along.size) >= _LEAST_STEPS and down.mean() < 0.7 * along.mean():
        remedy = "Head the column of times 'time' or 'frame', and give each nucleus a column; or transpose the table."
        raise InputError("the traces seem to run down the columns, but no column is named 'time'", remedy, source)


def _from_arrays(signals: list[Floats], frame: float | None, source: str = "the traces") -> pd.DataFrame:
    if not signals or any(signal.ndim != 1 or np.isinf(signal).any() for signal in signals):
        raise InputError("these are not traces", "Give one array of finite numbers or NaN for each nucleus.", source)
    nucleus = np.repeat([str(number + 1) for number in range(len(signals))], [len(signal) for signal in signals])
    time = np.concatenate([np.arange(len(signal)) for signal in signals]) * float(_required(frame, source))
    return pd.DataFrame({"nucleus": nucleus, "time": time, "signal": np.concatenate(signals)})
