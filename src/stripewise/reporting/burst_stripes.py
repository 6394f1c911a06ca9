"""The reports of `bursts dwell`, `pattern` and `inputs`."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stripewise.bursts.dwelling import Dwell
from stripewise.bursts.patterning import Pattern
from stripewise.bursts.regulation import Regulation
from stripewise.reporting.burst_fits import RATE_LABELS
from stripewise.reporting.drawing import (
    BLUE,
    COLOURS,
    GREY,
    PALE,
    RED,
    Section,
    axes_grid,
    colour_and_dashes,
    heat_map,
    legend_above,
    new_axes,
    shorten,
)

_POSITION = "From the stripe's centre (% egg length)"
_MAX_SUBSETS = 32


def dwell_sections(dwell: Dwell) -> list[Section]:
    tables = dwell.tables()
    bend = (
        "Two frames share polymerases only within the memory, so the autocorrelation bends there. The band"
        " is a 95% interval, and the shading is the range."
    )
    sections = [
        Section(
            "autocorrelation", "Where the autocorrelation bends", bend, lambda: _bends(dwell), tables["autocorrelation"]
        )
    ]
    if "models" in tables:
        caption = (
            "Each model is fitted to a sample from half of the units, and scored on the other half. Bars"
            " are two standard errors"
            " of the difference from the best. The rates are not corrected for switching within a frame."
        )
        sections.append(
            Section("models", "Memory and number of states", caption, lambda: _models(dwell.data), tables["models"])
        )
    return sections


def _bends(dwell: Dwell) -> Figure:
    data, (low, high) = dwell.data, dwell.summary["memory_range"]
    figure, (curve, bend) = axes_grid(1, 2, 3.0)
    curve.plot(data["lag"], data["autocorrelation"], "o-", color=BLUE, markersize=3)
    bend.axvspan(low - 0.5, high + 0.5, color="#fff0d0")
    bend.fill_between(data["lag"], data["bend_low"], data["bend_high"], color=PALE)
    bend.plot(data["lag"], data["bend"], "o-", color=BLUE, markersize=3)
    curve.set(xlabel="Lag (frames)", ylabel="Autocorrelation")
    bend.set(xlabel="Lag (frames)", ylabel="Second difference")
    return figure


def _models(data: xr.Dataset) -> Figure:
    figure, panels = axes_grid(2, 2, 5.2, top=0.35)
    handles = []
    for index, n_states in enumerate(data["states"].values):
        own, colour = data.sel(states=n_states), colour_and_dashes(index)[0]
        handles.append(
            panels[0].errorbar(
                own["memory"],
                own["held_out"],
                2 * own["behind_error"],
                fmt="o-",
                color=colour,
                label=f"{n_states} states",
            )
        )
        for axes, name in zip(panels[1:], RATE_LABELS, strict=True):
            axes.plot(own["memory"], own[name], "o-", color=colour)
    for axes, label in zip(panels, ["Held-out log-likelihood per frame", *RATE_LABELS.values()], strict=True):
        axes.set(xlabel="Memory (frames)", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(panels[0], handles)
    return figure


def pattern_sections(pattern: Pattern) -> list[Section]:
    data, tables = pattern.data, pattern.tables()
    mrna = (
        "Each curve is the mRNA that would accumulate if only that cause varied, scaled to a sum of 1"
        " and less its minimum. A cause's"
        " share is the slope of its log on the sum of the three logs."
    )
    screens = (
        tables["screens"]["screen"]
        .replace("", "passed")
        .value_counts()
        .rename_axis("screen")
        .reset_index(name="nuclei")
    )

    def activity() -> Figure:
        figure, axes = new_axes(3.4, left=1.8, right=1.8)
        heat_map(axes, data["activity"], "Mean signal", _POSITION)
        return figure

    return [
        Section("mrna", "What makes the stripe of mRNA", mrna, lambda: _mrna(data), tables["contributions"]),
        Section(
            "profiles",
            "Across the stripe",
            "Bands are 95% intervals from resampling whole units.",
            lambda: _profiles(data),
            pattern.profiles,
        ),
        Section("kymograph", "Kymograph", "The mean over all tracked nuclei, with silent ones as 0.", activity),
        Section(
            "embryos",
            "Registration",
            "Each stripe's centre on its embryo's own axis, and its tilt in degrees.",
            table=tables["embryos"],
        ),
        Section("screens", "Screens", "Nuclei by the first screen that they fail.", table=screens),
    ]


def _mrna(data: xr.Dataset) -> Figure:
    figure, (shape, shares) = axes_grid(1, 2, 3.5, top=0.55)
    colours = {
        "rate": COLOURS[2],
        "window": BLUE,
        "fraction": COLOURS[4],
        "rate and window": GREY,
        "all": "black",
        "measured": RED,
    }
    handles = []
    for cause in data["cause"].values:
        own, dashes = data["mrna"].sel(cause=cause), "dashed" if cause in ("rate and window", "measured") else "solid"
        handles += shape.plot(
            data["position"], own - own.min(), color=colours[cause], linestyle=dashes, label=cause.capitalize()
        )
    steps = np.arange(data.sizes["lifetime"])
    for name in data["strategy"].values:
        part = data.sel(strategy=name)
        shares.fill_between(steps, part["share_low"], part["share_high"], color=colours[name], alpha=0.2, linewidth=0)
        shares.plot(steps, part["share"], "o-", color=colours[name], markersize=4)
    shape.set(xlabel=_POSITION, ylabel="Relative mRNA")
    shares.set_xticks(steps, [f"{lifetime:g}".replace("inf", "\u221e") for lifetime in data["lifetime"].values])
    shares.set(xlabel="Assumed mRNA lifetime (min)", ylabel="Share of the stripe")
    legend_above(shape, handles)
    return figure


def _profiles(data: xr.Dataset) -> Figure:
    loading = (
        ("loading_rate", "Polymerases per min")
        if "loading_rate" in data["quantity"]
        else ("mean_signal", "Mean signal while on")
    )
    shown = [
        (["t_on", "t_off"], "Turn-on and turn-off (min)"),
        (["window"], "Time window (min)"),
        ([loading[0]], loading[1]),
        (["fraction_active"], "Fraction of nuclei active"),
    ]
    figure, panels = axes_grid(2, 2, 5.0)
    for axes, (names, label) in zip(panels, shown, strict=True):
        for name, colour in zip(names, (BLUE, RED), strict=False):
            own = data.sel(quantity=name)
            axes.fill_between(own["position"], own["low"], own["high"], color=colour, alpha=0.2, linewidth=0)
            axes.plot(own["position"], own["estimate"], "o-", color=colour, markersize=3)
        axes.set(xlabel=_POSITION, ylabel=label, ylim=(0, None))
    return figure


def regulation_sections(regulation: Regulation) -> list[Section]:
    data = regulation.data
    scores = (
        "Engaged means within the time window, as against quiescent after it. Bursting is the likeliest"
        " path being on within the"
        " window. Bars are two standard errors of the difference from the best constrained model."
    )
    return [
        Section("scores", "Which factors explain it", scores, lambda: _subsets(data), regulation.models),
        Section("maps", "Observed and predicted", "The constrained model with all factors.", lambda: _maps(data)),
        Section(
            "factors",
            "The factors on the live axis",
            "Each from 0 to 1 over the embryo's trunk.",
            lambda: _fields(data),
        ),
    ]


def _subsets(data: xr.Dataset) -> Figure:
    data = data.isel(factors=np.sort(np.argsort(data["behind"].values[0, 1], kind="stable")[:_MAX_SUBSETS]))
    rows = np.arange(data.sizes["factors"])
    figure, panels = axes_grid(1, data.sizes["response"], 1.3 + 0.21 * len(rows), left=2.0, top=0.35)
    for axes, response in zip(panels, data["response"].values, strict=True):
        free, constrained = (data.sel(response=response, signs=signs) for signs in ("free", "constrained"))
        handles = [
            axes.errorbar(
                constrained["held_out"],
                rows,
                xerr=2 * constrained["behind_error"],
                fmt="o",
                color=BLUE,
                markersize=4,
                label="Signs constrained",
            ),
            *axes.plot(free["held_out"], rows, "s", color=RED, markerfacecolor="none", label="Signs free"),
        ]
        axes.set_yticks(rows, [shorten(name, 30) if axes is panels[0] else "" for name in data["factors"].values])
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"Held-out log-likelihood: {response}")
    legend_above(panels[0], handles)
    return figure


def _maps(data: xr.Dataset) -> Figure:
    figure, panels = axes_grid(data.sizes["response"], 2, 2.7 * data.sizes["response"], right=0.3)
    shown = ((response, name) for response in data["response"].values for name in ("observed", "predicted"))
    for axes, (response, name) in zip(panels, shown, strict=True):
        heat_map(axes, data[name].sel(response=response), f"{name.capitalize()} share {response}", _POSITION, top=1)
    return figure


def _fields(data: xr.Dataset) -> Figure:
    n_factors = data.sizes["factor"]
    figure, panels = axes_grid(-(-n_factors // 2), 2, 2.5 * -(-n_factors // 2), right=0.3)
    for axes, name in zip(panels, data["factor"].values, strict=False):
        heat_map(axes, data["level"].sel(factor=name), shorten(name), _POSITION)
    for axes in panels[n_factors:]:
        axes.set_visible(False)
    return figure
