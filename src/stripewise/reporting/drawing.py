"""What the figures of all methods share: the look, and grids of small profiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from stripewise.core.arrays import Floats
from stripewise.core.profiles import condition_axes

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED, GREY, PALE = COLOURS[0], COLOURS[1], "#666666", "#d4d4d4"
WIDTH = 9.0
MAX_PANELS = 60

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # A "$" in a name is only a character.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "stripewise",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Section:
    """A part of a report. `name` also names its exported figure."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure] | None = None
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Trace:
    """One curve in every panel, [panel, condition]. It is filled down to `floor`, if that is given."""

    label: str
    values: Floats
    colour: str
    dashes: Any = "solid"
    floor: Floats | None = None


def colour_and_dashes(index: int) -> tuple[str, Any]:
    """A look that still differs once the colours have run out."""
    return COLOURS[index % len(COLOURS)], ("solid", "dashed", "dotted")[index // len(COLOURS) % 3]


def shorten(name: str, most: int = 24) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "\u2026"


def new_axes(height: float, *, left: float = 0.8, right: float = 0.2, top: float = 0.35) -> tuple[Figure, Axes]:
    """Margins are in inches and fixed, since an automatic layout would draw everything twice."""
    figure, bottom = Figure(figsize=(WIDTH, height)), 0.55
    box = (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height)
    return figure, figure.add_axes(box)


def axes_grid(
    n_rows: int,
    n_columns: int,
    height: float,
    *,
    left: float = 0.8,
    right: float = 0.2,
    top: float = 0.2,
    bottom: float = 0.55,
) -> tuple[Figure, list[Axes]]:
    """Panels with room for their own labels. Margins are in inches."""
    figure = Figure(figsize=(WIDTH, height))
    width, tall = (WIDTH - left - right + 0.9) / n_columns - 0.9, (height - top - bottom + 0.8) / n_rows - 0.8
    corners = [
        (left + column * (width + 0.9), height - top - tall - row * (tall + 0.8))
        for row in range(n_rows)
        for column in range(n_columns)
    ]
    return figure, [figure.add_axes((x / WIDTH, y / height, width / WIDTH, tall / height)) for x, y in corners]


def heat_map(axes: Axes, values: xr.DataArray, label: str, across: str = "Position", top: float | None = None) -> None:
    """`values` is [position, minute]. Time runs downward."""
    positions, minutes = (values[dimension].values for dimension in values.dims)
    mesh = axes.pcolormesh(
        positions, minutes, values.values.T, cmap="viridis", vmin=0, vmax=top, shading="nearest", rasterized=True
    )
    axes.invert_yaxis()
    axes.set(xlabel=across, ylabel="Time (min)")
    axes.figure.colorbar(mesh, ax=axes, label=label, fraction=0.16, pad=0.03)


def legend_above(axes: Axes, handles: Sequence[Any], n_columns: int = 6) -> None:
    labels = [shorten(handle.get_label(), 30) for handle in handles]
    axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=n_columns, borderaxespad=0.1)


def shown_note(n_shown: int, n_all: int, things: str) -> str:
    """A sentence for a caption, if a figure cannot show everything."""
    return f" The figure shows {n_shown:,} of {n_all:,} {things}; the tables have all." if n_all > n_shown else ""


def panels_that_fit(conditions: Sequence[str]) -> int:
    """How many profiles a grid can show, given that each takes a panel for each time."""
    return max(1, MAX_PANELS // len(set(condition_axes(conditions)[0])))


def profile_grid(
    titles: Sequence[str], conditions: Sequence[str], traces: Sequence[Trace], notes: Sequence[str] = ()
) -> Figure:
    """A panel for each title and time, from 0 to its own peak. All lie in one axes, which draws far faster."""
    times, positions = condition_axes(conditions)
    panels = [(row, time) for row in range(min(len(titles), panels_that_fit(conditions))) for time in np.unique(times)]
    panels = panels[:MAX_PANELS]
    n_columns = min(4, len(panels))
    n_rows, legend_rows = -(-len(panels) // n_columns), -(-len(traces) // 5)
    row_height = 0.95 if len(panels) > 8 else 1.7
    figure, axes = new_axes(
        n_rows * row_height + 0.7 + 0.2 * legend_rows, left=0.35, right=0.05, top=0.15 + 0.2 * legend_rows
    )
    across = 0.04 + 0.88 * (positions - positions.min()) / (np.ptp(positions) or 1)
    curves: list[list[Floats]] = [[] for _ in traces]
    bases = []
    for panel, (row, time) in enumerate(panels):
        top, left = divmod(panel, n_columns)
        chosen = np.flatnonzero(times == time)[np.argsort(positions[times == time])]
        values = np.concatenate([[0.0], *(trace.values[row] for trace in traces)])
        low, span = np.nanmin(values), np.nanmax(values) - np.nanmin(values) or 1
        for trace, collected in zip(traces, curves, strict=True):
            x, y = left + across[chosen], trace.values[row, chosen]
            if trace.floor is not None:
                floor = trace.floor[row, chosen]
                x, y = np.append(x, x[::-1]), np.append(np.where(np.isnan(y), floor, y), floor[::-1])
            collected.append(np.column_stack([x, -top - 0.97 + 0.7 * (y - low) / span]))
        bases.append([(left + edge, -top - 0.97 - 0.7 * low / span) for edge in (0.04, 0.92)])
        at_time = f", t = {time:g}" if np.ptp(times) else ""
        axes.text(left + 0.04, -top - 0.21, shorten(titles[row], 18 * 4 // n_columns) + at_time, size=8)
        if notes and not at_time:
            axes.text(left + 0.92, -top - 0.21, notes[row], size=7, ha="right", color=GREY)
    handles: list[Any] = []
    for trace, collected in zip(traces, curves, strict=True):
        if trace.floor is None:
            axes.add_collection(LineCollection(collected, colors=trace.colour, linestyles=trace.dashes, linewidths=1.2))
            handles.append(Line2D([], [], color=trace.colour, linestyle=trace.dashes, label=trace.label))
        else:
            axes.add_collection(PolyCollection(collected, facecolors=trace.colour, edgecolors="none"))
            handles.append(Patch(color=trace.colour, label=trace.label))
    axes.add_collection(LineCollection(bases, colors=GREY, linewidths=0.5))
    marks = np.unique(np.argsort(positions)[np.linspace(0, len(positions) - 1, 3).round().astype(int)])
    labels = [shorten(conditions[mark].partition("@")[0], 8) for mark in marks]
    axes.set_xticks(
        [column + across[mark] for column in range(n_columns) for mark in marks], labels * n_columns, size=7
    )
    axes.set(xlim=(0, n_columns), ylim=(-n_rows, 0), yticks=[], xlabel="Position or condition")
    axes.set_ylabel("Level, to each panel's peak")
    axes.spines[:].set_visible(False)
    legend_above(axes, handles, 5)
    return figure
