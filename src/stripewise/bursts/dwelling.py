"""The `bursts dwell` analysis: how long a polymerase stays on the gene, and how many states there are."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.bursts.checks import autocorrelation, lagged_products
from stripewise.bursts.likelihood import Likelihood, Series
from stripewise.bursts.model import Observation
from stripewise.bursts.options import MAX_STATES, Detection, check_memory
from stripewise.bursts.rates import allowed_jumps, describe, rates_of
from stripewise.bursts.reading import TracesLike, read_rows
from stripewise.bursts.search import find_optima
from stripewise.bursts.traces import Traces, check_varies, dropped_table, grid, interpret
from stripewise.core.arrays import Flags, Floats, Ints
from stripewise.core.errors import InputError, require_range
from stripewise.core.provenance import Provenance
from stripewise.core.results import Result, long_table
from stripewise.core.tasks import Runner, random_stream
from stripewise.core.text import PathLike

_RESAMPLES = 1000
_TRAINING_FRAMES = 4000
_LEAST_DETECTIONS = 300
_STARTS = 2
_NEIGHBOURS = 2
_RATES = ["k_on", "k_off", "r"]
# Comparing memories needs many fits, so a beam takes over sooner than in a single one.
_EXACT_WINDOWS = 20_000


class Dwell(Result):
    """The elongation time from the autocorrelation, and models compared on held-out traces."""

    kind = "bursts dwell"

    def headline(self) -> str:
        summary = self.summary
        (low, high), frame = summary["memory_range"], summary["frame"]
        text = (
            f"The autocorrelation puts the memory at {low} to {high} frames ({low * frame:.0f} to"
            f" {high * frame:.0f} s),"
            f" with its peak at {summary['memory']}."
        )
        if "best_memory" in summary:
            text += (
                f" On held-out traces, {summary['best_states']} states with a memory of"
                f" {summary['best_memory']} do best."
            )
        return text

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"autocorrelation": long_table(self.data, ["autocorrelation", "bend", "bend_low", "bend_high"])}
        tables["dropped"] = dropped_table(self.data)
        if "held_out" in self.data:
            tables["models"] = long_table(self.data, ["held_out", "behind", "behind_error", *_RATES])
        return tables


def dwell(
    traces: TracesLike,
    *,
    frame: float | None = None,
    rise: float | None = None,
    memories: Sequence[int] = (),
    states: Sequence[int] = (2, 3),
    max_memory: int = 25,
    detection: Detection | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
) -> Dwell:
    """Estimate the memory from where the autocorrelation bends and, given `rise`, by held-out likelihood.

    Parameters
    ----------
    traces, frame, detection, columns
        As for `fit`.
    rise
        The frames that a polymerase takes to reach its full brightness. Without it, no models are compared.
    memories, states
        The models to compare. By default the memories are those within 2 frames of the autocorrelation's peak.
    max_memory
        The longest memory to look for in the autocorrelation.
    seed, jobs, checkpoint
        The random seed, the number of processes, and a folder from which a stopped run resumes.
    """
    require_range("max_memory", max_memory, 3, 1000)
    if rise is None and len(memories):
        raise InputError("there are memories to compare but no rise time", "Give it, in frames, with --rise.")
    rows, detection = read_rows(traces, columns=columns, frame=frame), detection or Detection()
    gridded = grid(rows, frame)
    whole, limit, dropout = interpret(gridded.traces, detection)
    check_varies(whole, rows.source)
    unit, unit_name = whole.units()
    if whole.n_detected < _LEAST_DETECTIONS or unit.max() == 0:
        raise InputError(f"this needs {_LEAST_DETECTIONS} detections in at least two traces", "Give more.", rows.source)
    data, summary = _bends(whole, unit, max_memory, random_stream(seed, "autocorrelation"))
    settings = {
        "frame": frame,
        "rise": rise,
        "memories": list(memories),
        "states": list(states),
        "max_memory": max_memory,
    }
    provenance = Provenance(settings | {"detection": asdict(detection)}, {"traces": rows.origin}, seed)
    summary |= gridded.summary() | {"unit": unit_name}
    cautions = gridded.cautions()
    if unit_name == "nucleus":
        cautions.append("With one embryo, nuclei are the unit, so the range leaves out how embryos differ.")
    if summary["memory_range"][1] == data["lag"].values[-1]:
        cautions.append("The range reaches the longest lag that was tried, so the memory may be longer.")
    if rise is None:
        cautions.append("No models were compared. Give --rise for that.")
    else:
        peak = summary["memory"]
        memories = sorted(set(memories)) or range(
            max(peak - _NEIGHBOURS, int(np.ceil(rise)), 1), peak + _NEIGHBOURS + 1
        )
        runner = Runner(seed, jobs, checkpoint, provenance.fingerprint)
        models = _compare(
            whole, unit, Observation(0, rise, limit=limit, dropout=dropout), memories, sorted(set(states)), runner
        )
        best = models.isel(models["held_out"].argmax(...))
        summary |= {"best_memory": int(best["memory"]), "best_states": int(best["states"])}
        data = data.merge(models)
        if summary["best_memory"] in (memories[0], memories[-1]) and len(memories) > 1:
            cautions.append("The best model has the shortest or longest memory tried. Try more with --memories.")
        if models["beam"].values.any():
            cautions.append("The larger models were scored with a beam, which counts against them.")
    return Dwell.create(data.merge(gridded.to_dataset()), provenance, summary, cautions)


def _bends(
    traces: Traces, unit: Ints, max_memory: int, random: np.random.Generator
) -> tuple[xr.Dataset, dict[str, Any]]:
    """The autocorrelation falls while two frames share polymerases, so its second difference peaks at the memory."""
    n_lags = max(5, min(max_memory + 2, int(np.quantile(traces.series.lengths, 0.9)) // 2))
    signal = traces.series.signal
    # Undetected frames are the dim ones. Leaving them out would cut the troughs off.
    correlations, weights = lagged_products(Series(np.where(np.isinf(signal), 0, signal), traces.series.first), n_lags)
    sums, totals = np.zeros((2, unit.max() + 1, n_lags))
    np.add.at(sums, unit, correlations * weights)
    np.add.at(totals, unit, weights)
    counts = random.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), _RESAMPLES)
    curve = autocorrelation(correlations, weights)
    # The bend at lag 1 is the noise's, which is only in lag 0.
    bend, resampled = np.diff(curve, 2)[1:], np.diff(counts @ sums / np.maximum(counts @ totals, 1e-300), 2)[:, 1:]
    lags, peak = np.arange(2, n_lags - 1), int(bend.argmax())
    # A rise time spreads the bend over the lags up to the memory, so the top is taken with its shoulders.
    is_top = (np.quantile(resampled[:, [peak]] - resampled, 0.025, axis=0) <= 0) | (bend >= 0.75 * bend[peak])
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    by_lag = {"autocorrelation": curve[2:-1], "bend": bend, "bend_low": low, "bend_high": high}
    data = xr.Dataset({name: ("lag", values) for name, values in by_lag.items()}, coords={"lag": lags})
    below, above = np.flatnonzero(~is_top[:peak]), peak + np.flatnonzero(~is_top[peak:])
    span = lags[below[-1] + 1 if len(below) else 0], lags[above[0] - 1 if len(above) else -1]
    return data, {"memory": int(lags[peak]), "memory_range": list(map(int, span))}


def _halves(traces: Traces, unit: Ints, random: np.random.Generator) -> list[tuple[Series, Flags]]:
    """For each half of the units: a sample of its traces to train on, and which traces are the others."""
    side = (random.permutation(unit.max() + 1) % 2)[unit]
    halves = []
    for own in (0, 1):
        chosen = random.permutation(np.flatnonzero(side == own))
        enough = int(np.searchsorted(np.cumsum(traces.series.lengths[chosen]), _TRAINING_FRAMES)) + 1
        halves.append((traces.series.take(chosen[:enough]), side != own))
    return halves


def _compare(
    traces: Traces, unit: Ints, seeing: Observation, memories: Sequence[int], states: Sequence[int], runner: Runner
) -> xr.Dataset:
    require_range("the number of models to compare", len(memories) * len(states), 1, 200)
    halves, likelihoods = _halves(traces, unit, random_stream(runner.seed, "halves")), {}
    for n_states, memory in product(states, memories):
        require_range("states", n_states, 2, MAX_STATES)
        check_memory(memory, seeing.rise)
        beam = 0 if n_states**memory <= _EXACT_WINDOWS else 256
        likelihoods[n_states, memory] = Likelihood.within_limits(
            replace(seeing, memory=memory), n_states, beam, int(traces.series.lengths.max())
        )
    problems = {
        f"{key} half {side}": (own, half[0]) for key, own in likelihoods.items() for side, half in enumerate(halves)
    }
    optima = find_optima(problems, _STARTS, runner)
    scores, rates = np.zeros((len(likelihoods), len(unit))), list[Floats]()
    for row, (key, likelihood) in enumerate(likelihoods.items()):
        found = []
        for side, (_, others) in enumerate(halves):
            model, allowed = optima[f"{key} half {side}"].parameters, allowed_jumps(key[0], "adjacent")
            scores[row, others] = likelihood.statistics(
                traces.series.take(np.flatnonzero(others)), model
            ).log_likelihood
            quantities = describe(rates_of(model.transition, allowed), model.levels, model.noise, allowed, traces.frame)
            found.append([quantities[name] for name in _RATES])
        rates.append(np.mean(found, axis=0))
    frames = np.bincount(unit, np.add.reduceat(~np.isnan(traces.series.signal), traces.series.first[:-1], dtype=float))
    gaps = np.array([np.bincount(unit, row) for row in scores[scores.sum(axis=1).argmax()] - scores])
    behind = gaps.sum(axis=1) / frames.sum()
    error = (
        np.sqrt(((gaps - np.outer(behind, frames)) ** 2).sum(axis=1) * len(frames) / (len(frames) - 1)) / frames.sum()
    )
    columns = {"held_out": scores.sum(axis=1) / frames.sum(), "behind": behind, "behind_error": error}
    columns |= dict(zip(_RATES, np.array(rates).T, strict=True)) | {
        "beam": np.array([own.beam for own in likelihoods.values()])
    }
    variables = {name: (("states", "memory"), values.reshape(len(states), -1)) for name, values in columns.items()}
    return xr.Dataset(variables, coords={"states": list(states), "memory": list(memories)})
