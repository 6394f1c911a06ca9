"""Factor levels over position (% of egg length) and time (minutes), from fixed or live embryos."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, map_coordinates

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, quote
from stripewise.core.matlab import read_variables
from stripewise.core.provenance import digest
from stripewise.core.tables import Table, TableLike, read_table

FactorsLike = TableLike | Mapping[str, TableLike]

POSITION_STEP, TIME_STEP = 0.1, 1 / 3
POSITIONS = np.arange(1001) * POSITION_STEP
MAX_FACTORS = 7
_MAX_AGE = 50.0
_MAX_MINUTES = 2000
# Standard deviations in minutes and % of egg length: fixed embryos are few, and live nuclei are far apart.
_FIXED_SMOOTHING, _LIVE_SMOOTHING = (5.0, 0.1), (1.0, 0.5)


@dataclass(frozen=True)
class Field:
    """`levels` is [time, position] from 0 to 1, and NaN where nothing was measured nearby."""

    levels: Floats
    source: str

    @property
    def origin(self) -> tuple[str, str]:
        return self.source, digest(self.levels)

    def at(self, minutes: Floats, positions: Floats) -> Floats:
        return np.asarray(
            map_coordinates(self.levels, [minutes / TIME_STEP, positions / POSITION_STEP], order=1, cval=np.nan)
        )


def read_factors(factors: FactorsLike) -> dict[str, Field]:
    """One long table with a column of factors, or a table for each."""
    if isinstance(factors, Mapping):
        fields = {name: read_field(table, f"factor {quote(name)}") for name, table in factors.items()}
    else:
        table = read_table(factors, what="the factors", key=("factor",))
        names, samples = np.array(table.text(table.column("factor"))), _long_samples(table)
        fields = {
            str(name): _field(samples[:, names == name], _LIVE_SMOOTHING, table.source)
            for name in pd.unique(names)[: MAX_FACTORS + 1]
        }
    if not 1 <= len(fields) <= MAX_FACTORS:
        raise InputError(
            f"every subset of the factors is fitted, so there can be 1 to {MAX_FACTORS}", "Choose among them."
        )
    return fields


def read_field(source: TableLike, what: str) -> Field:
    """A long table; a row for each fixed embryo; or `file.mat#Variable`, with a row for each minute."""
    file, _, variable = str(source).rpartition("#") if isinstance(source, str | os.PathLike) else ("", "", "")
    if Path(file).suffix == ".mat":
        movie = np.asarray(read_variables(file, [variable]).get(variable, []))
        if movie.ndim != 2 or movie.dtype.kind not in "fiu":
            raise InputError(
                f"there is no matrix named {quote(variable)}", "Name one with a row for each minute.", file
            )
        return _field(_spread(np.arange(1.0, len(movie) + 1), movie), _LIVE_SMOOTHING, str(source))
    table = read_table(source, what=what, key=("age", "time"))
    if (age := table.find("age")) is None:
        return _field(_long_samples(table), _LIVE_SMOOTHING, table.source)
    columns = [column for column, name in enumerate(table.header) if re.fullmatch(r"[A-Za-z_ ]*\d+", name)]
    if len(columns) < 10:
        raise table.error(
            "there are no numbered columns of levels", "Give them from the anterior pole to the posterior."
        )
    ages = table.numbers([age], optional=True)[:, 0]
    return _field(
        _spread(ages, table.numbers(columns, optional=True))[:, np.repeat(ages <= _MAX_AGE, len(columns))],
        _FIXED_SMOOTHING,
        table.source,
    )


def _spread(minutes: Floats, levels: Floats) -> Floats:
    """Rows of levels that cover the whole axis evenly, as samples."""
    positions = np.arange(1, levels.shape[1] + 1) * 100 / levels.shape[1]
    return np.array([np.repeat(minutes, len(positions)), np.tile(positions, len(minutes)), levels.ravel()])


def _long_samples(table: Table) -> Floats:
    """[time, position or level; sample]. The Garcia lab's tables have `ap` in thousandths, and time in minutes."""
    if table.find("position") is None and table.find("ap") is not None:
        columns = [table.column("time"), table.column("ap"), table.find("value") or len(table.header) - 1]
        return table.numbers(columns, optional=True).T / [[1], [10], [1]]
    return table.numbers([table.column(name) for name in ("time", "position", "value")], optional=True).T / [
        [60],
        [1],
        [1],
    ]


def _field(samples: Floats, smoothing: tuple[float, float], source: str) -> Field:
    minutes, positions, levels = samples[:, np.isfinite(samples).all(axis=0) & (samples[0] >= 0)]
    if not len(levels) or not (positions.min() >= 0 and 2 < positions.max() <= 100 and minutes.max() <= _MAX_MINUTES):
        raise InputError(
            "the positions or times are out of range",
            "Give % of egg length, and seconds since the cycle began.",
            source,
        )
    cells = (minutes / TIME_STEP).round().astype(int), (positions / POSITION_STEP).round().astype(int)
    sums, counts = np.zeros((2, cells[0].max() + 1, len(POSITIONS)))
    np.add.at(sums, cells, levels)
    np.add.at(counts, cells, 1)
    # Sparser samples are smoothed more, so that the field has no holes between them.
    gaps = (np.median(np.diff(np.unique(own))) / 2 if np.ptp(own) else 0 for own in cells)
    widths = [
        max(width / step, gap) for width, step, gap in zip(smoothing, (TIME_STEP, POSITION_STEP), gaps, strict=True)
    ]
    weight = gaussian_filter(counts, widths, mode="constant")
    smooth = gaussian_filter(sums, widths, mode="constant") / np.where(weight > 0, weight, np.nan)
    smooth[: cells[0].min()] = smooth[:, : cells[1].min()] = smooth[:, cells[1].max() + 1 :] = np.nan
    # The poles are left out of the background, since stains curl up there.
    trunk = pd.DataFrame(smooth[:, (POSITIONS >= 10) & (POSITIONS <= 90)])
    background = trunk.min(axis=1).to_numpy()
    span = float(trunk.sub(background, axis=0).max().max())
    if not span > 0:
        raise InputError("the level does not vary along the axis", "Leave this factor out.", source)
    return Field((smooth - background[:, None]) / span, source)
