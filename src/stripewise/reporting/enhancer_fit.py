"""The report of an enhancer fit."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from stripewise.enhancer.fit_result import EnhancerFit
from stripewise.enhancer.search import PROBE_FOLD, agreement_tolerance
from stripewise.reporting.drawing import (
    BLUE,
    GREY,
    PALE,
    RED,
    Section,
    Trace,
    legend_above,
    new_axes,
    panels_that_fit,
    profile_grid,
    shorten,
    shown_note,
)

_MAX_PARAMETERS = 100
_LOSSES = {"correlation": "1 - mean correlation", "rms": "Square error / square signal", "wpgp": "1 - mean w-PGP"}


def sections(fit: EnhancerFit) -> list[Section]:
    data, is_validated = fit.data, "held_out_predicted" in fit.data
    n_all = data.sizes["sequence"]
    n_shown = min(n_all, panels_that_fit(data["condition"].values.tolist()))
    ranked = np.argsort(
        -fit.scores["held_out_correlation" if is_validated else "correlation"].to_numpy(), kind="stable"
    )
    shown = data.isel(sequence=ranked[np.linspace(0, n_all - 1, n_shown).round().astype(int)])
    profiles = "From the best-predicted sequence to the worst. Predictions are scaled to the observations."
    scores = "Correlation between each sequence's predicted and observed profile."
    if is_validated:
        profiles += (
            " A held-out curve is from a fit that never saw that sequence. The numbers are r, fitted / held out."
        )
        scores += " Far below the diagonal, a sequence is only fitted well when the model has been trained on it."
    parameters = (
        "The near-best fits are within 2% of the best fit's misfit. A parameter is undetermined if one of them"
        f" differs from the best by {PROBE_FOLD:g}-fold. Their range is a least spread, not a confidence interval."
    )
    return [
        Section(
            "profiles",
            "Observed and predicted expression",
            profiles + shown_note(n_shown, n_all, "sequences"),
            lambda: _profiles(shown),
        ),
        Section("scores", "Scores", scores, (lambda: _scores(fit)) if is_validated else None, fit.scores.iloc[ranked]),
        Section("parameters", "Parameters", parameters, lambda: _parameters(fit), fit.parameters),
        Section(
            "starts",
            "Did the search find the best fit?",
            "Where each random start ended. Several at the lowest level are evidence that it did.",
            lambda: _starts(fit),
        ),
        factor_section(data),
    ]


def factor_section(data: xr.Dataset) -> Section:
    levels, names, conditions = (
        data["level"].values,
        data["factor"].values.tolist(),
        data["factor_condition"].values.tolist(),
    )
    table = data[["motif_length", "min_bits"]].to_dataframe().reset_index()
    if "n_sites" in data:
        table["sites"] = data["n_sites"].sum("sequence").values
    background = ", ".join(f"{base} {share:.3g}" for base, share in zip("ACGT", data["background"].values, strict=True))
    caption = f"The factors' profiles, and the lowest score that counts as a site over the background {background}."
    return Section(
        "factors", "Factors", caption, lambda: profile_grid(names, conditions, [Trace("Level", levels, BLUE)]), table
    )


def _profiles(data: xr.Dataset) -> Figure:
    observed, notes = data["observed"].values, [f"{r:.2f}" for r in data["correlation"].values]
    traces = [
        Trace("Observed", observed, PALE, floor=np.zeros_like(observed)),
        Trace("Fitted", (data["predicted"] * data["scale"]).values, BLUE),
    ]
    if "held_out_predicted" in data:
        traces.append(Trace("Held out", data["held_out_predicted"].values.mean(axis=0), RED, "dashed"))
        held_out = data["held_out_correlation"].values.mean(axis=0)
        notes = [f"{note} / {r:.2f}" for note, r in zip(notes, held_out, strict=True)]
    return profile_grid(data["sequence"].values.tolist(), data["condition"].values.tolist(), traces, notes)


def _scores(fit: EnhancerFit) -> Figure:
    figure, axes = new_axes(4.2, left=2.6, right=2.6)
    scores = fit.scores
    fitted, held_out = scores["correlation"], scores["held_out_correlation"]
    lowest = min(fitted.min(), held_out.min())
    limits = (lowest - 0.05 * (1 - lowest) - 1e-3, 1 + 0.05 * (1 - lowest))
    axes.plot(limits, limits, color=PALE)
    axes.plot(fitted, held_out, "o", color=BLUE, markersize=4, rasterized=len(scores) > 2000)
    for index in (fitted - held_out).nlargest(1).index:
        place = (fitted[index], held_out[index])
        axes.annotate(shorten(scores["sequence"][index]), place, xytext=(5, -3), textcoords="offset points", size=8)
    axes.set(xlim=limits, ylim=limits, xlabel="Correlation in training", ylabel="Correlation when held out")
    return figure


def _parameters(fit: EnhancerFit) -> Figure:
    table = fit.parameters.head(_MAX_PARAMETERS)
    figure, axes = new_axes(1 + 0.21 * len(table), left=2.2)
    logs, rows = (np.log10(table[["estimate", "low", "high", "lower_bound", "upper_bound"]]), np.arange(len(table)))
    doubtful = table["status"].str.contains("undetermined|bound").to_numpy()
    handles = [
        axes.hlines(rows, logs["lower_bound"], logs["upper_bound"], PALE, linewidth=1.5, label="Bounds"),
        axes.hlines(rows, logs["low"], logs["high"], GREY, linewidth=4, label="Near-best fits"),
        *axes.plot(logs["estimate"][~doubtful], rows[~doubtful], "o", color=BLUE, label="Best fit"),
        *axes.plot(
            logs["estimate"][doubtful],
            rows[doubtful],
            "X",
            color=RED,
            markersize=7,
            label="Undetermined, or on a bound",
        ),
    ]
    axes.set_yticks(rows, [shorten(name, 30) for name in table["parameter"]])
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda power, _: f"{10**power:.3g}"))
    axes.set(ylim=(len(table) - 0.5, -0.5), xlabel="Value (log scale)")
    legend_above(axes, handles)
    return figure


def _starts(fit: EnhancerFit) -> Figure:
    figure, axes = new_axes(2.4)
    losses = fit.data["start_loss"].values
    ranks, agrees = np.arange(1, len(losses) + 1), losses <= losses[0] + agreement_tolerance(losses[0])
    handles = [
        *axes.plot(ranks[agrees], losses[agrees], "o", color=BLUE, clip_on=False, label="Reached the best fit"),
        *axes.plot(ranks[~agrees], losses[~agrees], "s", color=GREY, markerfacecolor="none", label="Ended elsewhere"),
    ]
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Start, ranked", ylabel=_LOSSES[fit.summary["objective"]])
    axes.set_ylim(0, 1.1 * losses[np.isfinite(losses)].max() + 1e-9)
    legend_above(axes, handles)
    return figure
