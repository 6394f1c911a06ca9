"""The report of a site scan."""

import numpy as np
from matplotlib.figure import Figure

from stripewise.reporting.drawing import BLUE, PALE, Section, legend_above, new_axes, shorten, shown_note
from stripewise.sequence.annotation import Sites

_MAX_MOTIFS = 50
_BINS = 300


def sections(sites: Sites) -> list[Section]:
    note = shown_note(_MAX_MOTIFS, sites.data.sizes["factor"], "motifs")
    counts = "Random DNA with the background's composition has sites too. A site alone is weak evidence of binding."
    along = "Darker is more sites, on each motif's own scale. Several sequences are laid end to end."
    return [
        Section(
            "counts",
            "Sites found, and expected by chance",
            counts + note,
            lambda: _counts(sites),
            sites.tables()["motifs"],
        ),
        Section("positions", "Where the sites lie", along + note, lambda: _positions(sites)),
    ]


def _counts(sites: Sites) -> Figure:
    data = sites.data.isel(factor=slice(_MAX_MOTIFS))
    rows = np.arange(data.sizes["factor"])
    figure, axes = new_axes(1.1 + 0.25 * len(rows), left=1.8)
    handles = [
        axes.barh(rows, data["n_expected"].values, color=PALE, label="Expected by chance"),
        *axes.plot(data["n_sites"].values, rows, "o", color=BLUE, clip_on=False, label="Found"),
    ]
    axes.set_yticks(rows, map(shorten, data["factor"].values))
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Sites on both strands")
    legend_above(axes, handles)
    return figure


def _positions(sites: Sites) -> Figure:
    data, names = sites.data, sites.data["factor"].values[:_MAX_MOTIFS]
    edges = np.append(0, np.cumsum((data["region_end"] - data["region_start"]).values))
    place = edges[data["site_sequence"].values] + data["site_start"].values
    cells = data["site_factor"].values.astype(np.int64) * _BINS + place * _BINS // edges[-1]
    counts = np.bincount(cells, minlength=len(names) * _BINS)[: len(names) * _BINS].reshape(-1, _BINS)
    unit, size = ("Mbp", 1e6) if edges[-1] > 2e6 else ("kb", 1e3) if edges[-1] > 5e3 else ("bp", 1)
    figure, axes = new_axes(1.1 + 0.25 * len(names), left=1.8)
    shades = counts / np.maximum(counts.max(axis=1, keepdims=True), 1)
    extent = (0, edges[-1] / size, len(names) - 0.5, -0.5)
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    axes.set_yticks(np.arange(len(names)), map(shorten, names))
    axes.set_xlabel(f"Position ({unit})")
    return figure
