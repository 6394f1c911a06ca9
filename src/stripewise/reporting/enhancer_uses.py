"""The reports of predictions, knock-downs and simulations."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stripewise.enhancer.knockdowns import FIRM_SUPPORT, Knockdown
from stripewise.enhancer.prediction import Prediction
from stripewise.enhancer.simulation import Simulation
from stripewise.reporting.drawing import (
    BLUE,
    GREY,
    PALE,
    Section,
    Trace,
    colour_and_dashes,
    legend_above,
    new_axes,
    panels_that_fit,
    profile_grid,
    shorten,
    shown_note,
)
from stripewise.reporting.enhancer_fit import factor_section

_MAX_MAPS = 40
_MAX_STEMS = 200
_MAX_TARGETS = 14
_MAX_ROWS = 60


def prediction_sections(prediction: Prediction) -> list[Section]:
    data = prediction.data
    names, conditions = data["sequence"].values.tolist(), data["condition"].values.tolist()
    traces = [
        Trace("Range of the near-best fits", data["high"].values, PALE, floor=data["low"].values),
        Trace("Predicted", data["predicted"].values, BLUE),
    ]
    peaks = [f"{peak:.2g}" for peak in data["predicted"].values.max(axis=1)]
    caption = "The number is each prediction's peak." + shown_note(panels_that_fit(conditions), len(names), "sequences")
    sections = [
        Section("profiles", "Predicted expression", caption, lambda: profile_grid(names, conditions, traces, peaks))
    ]
    if "contribution" in data and data.sizes["site"]:
        table = prediction.sites
        table = table.iloc[np.argsort(-table["contribution"].abs().to_numpy(), kind="stable")]
        caption = (
            "A site's contribution is the prediction minus the prediction without it, where that differs most."
            " Sites above the line raise expression and those below lower it. Each sequence has its own scale."
        ) + shown_note(_MAX_MAPS, len(names), "sequences")
        sections.append(Section("sites", "What each site contributes", caption, lambda: _site_maps(prediction), table))
    return sections


def _site_maps(prediction: Prediction) -> Figure:
    data, contribution = prediction.data, prediction.sites["contribution"].to_numpy()
    names, factors = data["sequence"].values[:_MAX_MAPS], data["factor"].values[:_MAX_TARGETS]
    lengths = (data["region_end"] - data["region_start"]).values[:_MAX_MAPS]
    sequence, start, factor = (data[f"site_{name}"].values for name in ("sequence", "start", "factor"))
    legend_height = 0.15 + 0.2 * -(-len(factors) // 7)
    figure, axes = new_axes(0.6 + legend_height + max(0.45 * len(names), 1.5), left=1.8, top=legend_height)
    axes.hlines(-np.arange(len(names)), 0, lengths, GREY, linewidth=0.5)
    stems, looks = [], []
    for row in range(len(names)):
        own = np.flatnonzero(sequence == row)
        sizes = contribution[own] / (np.abs(contribution[own]).max(initial=0) or 1)
        for index in np.argsort(-np.abs(sizes))[:_MAX_STEMS]:
            if abs(sizes[index]) > 0.02:
                stems.append([(start[own[index]], -row), (start[own[index]], 0.46 * sizes[index] - row)])
                looks.append(colour_and_dashes(factor[own[index]]))
    colours, dashes = [colour for colour, _ in looks], [dash for _, dash in looks] or ["solid"]
    axes.add_collection(LineCollection(stems, colors=colours, linestyles=dashes, linewidths=1.6))
    axes.set_yticks(-np.arange(len(names)), map(shorten, names))
    axes.set(ylim=(0.5 - len(names), 0.5), xlabel="Position in the sequence (bp)")
    keys = [(name, *colour_and_dashes(index)) for index, name in enumerate(factors)]
    legend_above(axes, [Line2D([], [], color=colour, linestyle=dash, label=name) for name, colour, dash in keys], 7)
    return figure


def knockdown_sections(knockdown: Knockdown) -> list[Section]:
    data = knockdown.data
    names, conditions, targets = (data[name].values.tolist() for name in ("sequence", "condition", "target"))
    wild_type, lowered = data["wild_type"].values, data["knocked_down"].values
    # A lost repressor can raise a prediction a thousandfold, which would flatten every other curve.
    lowered = np.minimum(lowered, 3 * wild_type.max(axis=1)[:, None, None])
    traces = [Trace("Wild type", wild_type, PALE, floor=np.zeros_like(wild_type))]
    traces += [
        Trace(name, lowered[:, index], *colour_and_dashes(index)) for index, name in enumerate(targets[:_MAX_TARGETS])
    ]
    profiles = (
        f"Each factor's level is multiplied by {knockdown.settings['remaining']:g} in turn. Curves are cut off at"
        " three times the wild type's peak."
    ) + shown_note(panels_that_fit(conditions), len(names), "sequences")
    effects = (
        "The largest change anywhere along the profile, as a fraction of the higher peak. Support is the share of"
        f" the near-best fits that agree on its direction; a question mark is below {FIRM_SUPPORT:.0%}."
    ) + shown_note(_MAX_ROWS, len(names), "sequences")
    return [
        Section("profiles", "Expression in each knock-down", profiles, lambda: profile_grid(names, conditions, traces)),
        Section("effects", "Size of the effects", effects, lambda: _effect_map(knockdown), knockdown.effects),
    ]


def _effect_map(knockdown: Knockdown) -> Figure:
    data = knockdown.data.isel(sequence=slice(_MAX_ROWS), target=slice(_MAX_ROWS))
    n_rows, n_columns = data["largest_change"].shape
    figure, axes = new_axes(1.5 + max(0.19 * n_rows, 1.2), left=2, right=max(1.0, 7 - 0.9 * n_columns), top=1.0)
    mesh = axes.pcolormesh(
        data["largest_change"].values, cmap="RdBu_r", vmin=-1.2, vmax=1.2, edgecolors="white", linewidth=0.5
    )
    for row, column in np.argwhere(data["support"].values < FIRM_SUPPORT):
        axes.text(column + 0.5, row + 0.55, "?", ha="center", va="center")
    axes.set_xticks(
        np.arange(n_columns) + 0.5, [shorten(name, 12) for name in data["target"].values], rotation=90 * (n_columns > 8)
    )
    axes.set_yticks(np.arange(n_rows) + 0.5, map(shorten, data["sequence"].values))
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.spines[:].set_visible(False)
    box = axes.get_position()
    bar = figure.add_axes((box.x1 + 0.015, box.y0, 0.015, min(box.height, 2 / figure.get_figheight())))
    figure.colorbar(mesh, bar, ticks=[-1, 0, 1], label="Largest change")
    return figure


def simulation_sections(simulation: Simulation) -> list[Section]:
    data = simulation.data
    names, conditions, observed = (
        data["sequence"].values.tolist(),
        data["condition"].values.tolist(),
        data["observed"].values,
    )
    traces = [
        Trace("With noise", observed, PALE, floor=np.zeros_like(observed)),
        Trace("True", data["noiseless"].values, BLUE),
    ]
    caption = "The profiles in expression.csv." + shown_note(panels_that_fit(conditions), len(names), "sequences")
    return [
        Section("profiles", "Simulated expression", caption, lambda: profile_grid(names, conditions, traces)),
        Section(
            "truth", "True parameters", "A fit of these data should find them.", table=simulation.tables()["truth"]
        ),
        factor_section(data),
    ]
