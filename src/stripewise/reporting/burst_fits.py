"""The reports of burst fits, decodings and simulations."""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure

from stripewise.bursts.decoding import Decoding
from stripewise.bursts.fit_result import BurstFit
from stripewise.bursts.simulation import Simulation
from stripewise.reporting.drawing import (
    BLUE,
    GREY,
    RED,
    Section,
    axes_grid,
    colour_and_dashes,
    heat_map,
    legend_above,
    new_axes,
    shorten,
    shown_note,
)

RATE_LABELS = {"k_on": "k_on (per min)", "k_off": "k_off (per min)", "r": "r (signal per min)"}
_MAX_TRACES = 6
_MAX_SERIES = 14
_PATHS = (
    "Dots are the signal, and ticks on the axis are frames without a detection. The line is the signal of"
    " the {} path, whose states are the shading."
)


def fit_sections(fit: BurstFit) -> list[Section]:
    summary, data = fit.summary, fit.data
    rates = (
        f"Bars are 95% intervals, with each {summary['unit']} as one observation. k_on and k_off are the"
        " rates of leaving and"
        " entering the dimmest state, and r is the loading rate in all the others."
    ) + " The table's last column is before the correction for switching within a frame." * summary["corrected"]
    check = "Traces simulated from the estimates, with the data's own gaps, should look like the data."
    among = f" They are from the group {summary['example_group']}." * (summary["groups"] > 1)
    return [
        Section("rates", "Rates", rates, lambda: _rates(fit), fit.parameters),
        Section("traces", "Traces and their states", _PATHS.format("likeliest") + among, lambda: _traces(data)),
        *_kymograph(data, "Mean signal", "The mean over the nuclei that are within their time window."),
        Section(
            "check",
            "Simulated against real traces",
            check + among,
            lambda: _check(data.sel(group=summary["example_group"])),
        ),
        Section(
            "groups",
            "Groups and the search",
            "Starts agree when their log-likelihoods are within 0.5.",
            table=fit.groups.dropna(axis=1, how="all"),
        ),
    ]


def decoding_sections(decoding: Decoding) -> list[Section]:
    data = decoding.data
    caption = _PATHS.format("likeliest") + shown_note(_MAX_TRACES, data.sizes["trace"], "traces")
    return [
        Section("traces", "Traces and their states", caption, lambda: _traces(data)),
        *_kymograph(data, "Probability of being on", "Over all decoded nuclei."),
    ]


def simulation_sections(simulation: Simulation) -> list[Section]:
    data = simulation.data.isel(
        trace=np.argsort(-simulation.data["noiseless"].values.any(axis=1).astype(int), kind="stable")[:_MAX_TRACES]
    )
    n_traces, n_frames = data["signal"].shape
    by_frame = {
        name: data[own].values.ravel()
        for name, own in {"signal": "signal", "fitted": "noiseless", "path": "state", "lost": "lost"}.items()
    }
    by_frame |= {
        "frame_trace": np.repeat(np.arange(n_traces), n_frames),
        "time": np.tile(data["time"].values, n_traces),
    }
    flat = xr.Dataset(
        {name: ("frame", values) for name, values in by_frame.items()}
        | {name: data[name] for name in ("embryo", "nucleus")}
    )
    return [
        Section("traces", "Simulated traces", _PATHS.format("true"), lambda: _traces(flat)),
        Section("truth", "True parameters", "Times are in minutes.", table=simulation.tables()["truth"]),
    ]


def _rates(fit: BurstFit) -> Figure:
    """Along time if there are windows, or else along position if there are bins, or else by name."""
    groups, settings = fit.groups, fit.settings["groups"]
    along = "time" if settings["window"] else "position" if settings["position_bins"] else None
    series = groups["group"].str.replace(r",? ?[^,]*$", "", regex=True) if along else groups["group"].str[:0]
    x = groups[along].to_numpy() if along else np.arange(len(groups))
    figure, panels = axes_grid(
        1,
        3,
        3.0 + 0.4 * (along is None and len(groups) > 1),
        top=0.15 + 0.2 * -(-(series.nunique() - 1) // 5),
        bottom=0.55 + 0.5 * (along is None and len(groups) > 1),
    )
    for axes, (name, label) in zip(panels, RATE_LABELS.items(), strict=True):
        estimate, (low, high) = (
            fit.data["estimate"].sel(parameter=name).values,
            fit.data["interval"].sel(parameter=name).values.T,
        )
        handles = []
        for index, own in enumerate(series.unique()[:_MAX_SERIES]):
            chosen, (colour, dashes) = (series == own).to_numpy(), colour_and_dashes(index)
            axes.vlines(x[chosen], low[chosen], high[chosen], colour, linewidth=1, alpha=0.6)
            handles += axes.plot(
                x[chosen],
                estimate[chosen],
                "o",
                color=colour,
                markersize=4,
                linestyle=dashes if along else "none",
                label=own,
            )
        axes.set(
            ylabel=label,
            ylim=(min(0, estimate.min()), min(np.nanmax([*high, *estimate]) * 1.05, 2.5 * np.abs(estimate).max())),
        )
        if along:
            axes.set_xlabel("Time (min)" if along == "time" else "Position")
        else:
            axes.set_xticks(x[:30], [shorten(name, 12) for name in groups["group"][:30]], rotation=90 * (len(x) > 3))
            axes.set_xlim(-0.5, len(x) - 0.5)
    if len(handles) > 1:
        legend_above(panels[0], handles, 5)
    return figure


def _traces(data: xr.Dataset) -> Figure:
    shown = np.unique(np.linspace(0, data.sizes["trace"] - 1, _MAX_TRACES).astype(int))
    figure, panels = axes_grid(-(-len(shown) // 2), min(2, len(shown)), 0.3 + 1.9 * -(-len(shown) // 2), top=0.3)
    top_state = max(int(data["path"].max()), 1)
    for axes, trace in zip(panels, shown, strict=False):
        own = data.isel(frame=data["frame_trace"].values == trace)
        minutes, signal = own["time"].values / 60, own["signal"].values
        step = np.median(np.diff(minutes)) if len(minutes) > 1 else 1
        shades = colormaps["Oranges"](0.5 * np.maximum(own["path"].values, 0) / top_state)
        shades[own["path"].values <= 0] = 1
        axes.pcolormesh(
            np.append(minutes[0] - step, minutes),
            [0, 1],
            shades[None],
            transform=axes.get_xaxis_transform(),
            rasterized=True,
            zorder=0,
        )
        axes.plot(minutes, own["fitted"].values, color=BLUE, linewidth=1.2)
        axes.plot(minutes, np.where(own["lost"].values, np.nan, signal), ".", color="black", markersize=3)
        missed = minutes[np.isnan(signal) & ~own["lost"].values]
        axes.plot(missed, np.zeros(len(missed)), "|", color=GREY)
        axes.set(xlabel="Time (min)", ylabel="Signal")
        axes.set_title(
            f"Embryo {shorten(str(data['embryo'].values[trace]), 18)}, nucleus"
            f" {shorten(str(data['nucleus'].values[trace]), 18)}",
            size=9,
            loc="left",
        )
    for axes in panels[len(shown) :]:
        axes.set_visible(False)
    return figure


def _kymograph(data: xr.Dataset, label: str, caption: str) -> list[Section]:
    def draw() -> Figure:
        figure, axes = new_axes(3.4, left=1.8, right=1.8)
        heat_map(axes, data["kymograph"], label)
        return figure

    return [Section("kymograph", "Kymograph", caption, draw)] if "kymograph" in data else []


def _check(data: xr.Dataset) -> Figure:
    figure, (spread, memory) = axes_grid(1, 2, 3.0, top=0.35)
    handles = []
    for origin, colour, dashes in (("data", "black", "solid"), ("simulated", RED, "dashed")):
        own = data.sel(origin=origin)
        label = f"{origin.capitalize()}: {float(own['check_undetected']):.0%} undetected"
        handles += spread.plot(
            own["check_quantiles"], np.arange(1, own.sizes["quantile"] + 1), color=colour, linestyle=dashes, label=label
        )
        memory.plot(own["check_autocorrelation"], color=colour, linestyle=dashes)
    spread.set(xlabel="Signal", ylabel="Detections below it (%)")
    memory.set(xlabel="Lag (frames)", ylabel="Autocorrelation")
    legend_above(spread, handles)
    return figure
