"""The `bursts fit` analysis."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, get_args

import numpy as np
import xarray as xr

from stripewise.bursts.checks import decoded_dataset, kymograph, path_signal
from stripewise.bursts.estimation import Group, bootstrap_interval, estimate_group, refit_sample
from stripewise.bursts.fit_result import BurstFit, cautions_for
from stripewise.bursts.likelihood import Likelihood
from stripewise.bursts.model import Observation
from stripewise.bursts.options import MAX_STATES, Detection, Estimation, Groups, Start, check_memory
from stripewise.bursts.rates import allowed_jumps
from stripewise.bursts.reading import TracesLike, read_rows
from stripewise.bursts.readout import Readout
from stripewise.bursts.search import Optimum, find_optima
from stripewise.bursts.traces import Traces, check_varies, grid, interpret, split
from stripewise.core.arrays import Arrays
from stripewise.core.errors import InputError, counted, listing, require_choice, require_range
from stripewise.core.provenance import Provenance
from stripewise.core.tasks import Runner
from stripewise.core.text import PathLike

_DETECTIONS_PER_PARAMETER = 10
_N_EXAMPLES = 6
_DIMENSIONS = {
    "transition": ("state", "next_state"),
    "levels": ("state",),
    "initial": ("state",),
    "estimate": ("parameter",),
    "uncorrected": ("parameter",),
    "interval": ("parameter", "side"),
    "start_log_likelihood": ("start",),
    "check_quantiles": ("origin", "quantile"),
    "check_autocorrelation": ("origin", "lag"),
    "check_undetected": ("origin",),
}


def fit(
    traces: TracesLike,
    *,
    states: int,
    memory: int,
    rise: float,
    frame: float | None = None,
    start: Start = "windowed",
    bootstrap: int = 0,
    groups: Groups | None = None,
    detection: Detection | None = None,
    estimation: Estimation | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
) -> BurstFit:
    """Infer a promoter's switching and loading rates from MS2 traces, with 95% intervals.

    Parameters
    ----------
    traces
        Tables, `CompiledParticles.mat` files, a DataFrame, or an array of signals for each nucleus.
    states
        The number of promoter states: 2 for off and on, 3 for a pair of sister chromatids.
    memory, rise
        The frames that a polymerase stays on the gene, and takes to reach its full brightness.
    frame
        The seconds between frames. By default, the usual gap between the rows.
    start
        Whether a trace is cut from a running gene ("windowed" or "stationary"), or begins on an empty one ("onset").
    bootstrap
        Take the intervals from this many refits of resampled embryos and nuclei, in place of the quick ones.
    groups, detection, estimation
        Which frames are fitted together, what a non-detection means, and how the rates are found.
    columns
        The table's own names for the columns embryo, nucleus, time, signal, position, x and y.
    seed, jobs, checkpoint
        The random seed, the number of processes, and a folder from which a stopped run resumes.
    """
    groups, detection, estimation = groups or Groups(), detection or Detection(), estimation or Estimation()
    require_range("states", states, 2, MAX_STATES)
    check_memory(memory, rise)
    require_choice("start", start, get_args(Start))
    if bootstrap != 0:
        require_range("bootstrap, unless 0,", bootstrap, 2, 100_000)
    if start == "onset" and groups.window is not None:
        raise InputError("a time window does not begin on an empty gene", "Use --start windowed.")
    rows = read_rows(traces, columns=columns, frame=frame, label=groups.by)
    gridded = grid(rows, frame)
    # A trace that begins and ends with the gene's activity is bright at both ends by selection, not by its rates.
    if trims := gridded.traces.come_and_go() if estimation.trim is None else estimation.trim:
        gridded = gridded.trimmed(0 if start == "onset" else memory, memory + 1)
    whole, limit, dropout = interpret(gridded.traces, detection)
    seeing = Observation(int(memory), rise, start, limit, dropout)
    likelihood = Likelihood.within_limits(seeing, states, estimation.beam, int(whole.series.lengths.max()))
    needed, parts = _DETECTIONS_PER_PARAMETER * states * (states + 1), split(whole, groups)
    usable = {name: own for name, (own, _) in parts.items() if own.n_detected >= needed}
    if not usable:
        most = max(own.n_detected for own, _ in parts.values()) if parts else 0
        cause = f"a fit of {states} states needs {needed} detections, and the largest group has {most}"
        raise InputError(cause, "Give more traces, or use fewer states or larger groups.", rows.source)
    for own in usable.values():
        check_varies(own, rows.source)
    gridded = gridded.keeping(usable.values(), "in no group that was fitted")

    model = {"states": states, "memory": memory, "rise": rise, "frame": frame, "start": start, "bootstrap": bootstrap}
    options = {"groups": asdict(groups), "detection": asdict(detection), "estimation": asdict(estimation)}
    provenance = Provenance(model | options, {"traces": rows.origin}, seed)
    runner = Runner(seed, jobs, checkpoint, provenance.fingerprint)
    optima = find_optima({name: (likelihood, own.series) for name, own in usable.items()}, estimation.starts, runner)
    allowed = allowed_jumps(states, estimation.jumps)
    work = {
        name: Group(
            Readout(likelihood, own.series, optima[name].parameters, allowed),
            own.units()[0],
            whole.frame,
            estimation.correct,
        )
        for name, own in usable.items()
    }
    found = _estimates(work, bootstrap, runner)
    by_group = _by_group(usable, {name: place for name, (_, place) in parts.items()}, optima, found)
    largest = max(usable, key=lambda name: usable[name].n_detected)
    readout = work[largest].readout
    by_group.coords["parameter"] = list(readout.describe(readout.point(readout.fitted), whole.frame))
    signal = np.where(np.isinf(gridded.traces.series.signal), 0, gridded.traces.series.signal)
    others = [gridded.to_dataset(), _examples(usable[largest], readout), kymograph(gridded.traces, signal)]
    data = xr.merge([by_group, *others])
    skipped = [name for name in parts if name not in usable]
    summary = _summary(data, model, gridded.summary()) | {"skipped_groups": skipped, "example_group": largest}
    summary |= {
        "beam": likelihood.beam,
        "detection_limit": limit,
        "dropout": dropout,
        "corrected": estimation.correct,
        "trimmed": trims,
    }
    cautions = cautions_for(data, summary) + gridded.cautions()
    if skipped:
        cautions.append(
            f"Skipped {counted(len(skipped), 'group')} with fewer than {needed} detections: {listing(skipped)}."
        )
    return BurstFit.create(data, provenance, summary, cautions)


def _estimates(work: Mapping[str, Group], n_refits: int, runner: Runner) -> dict[str, Arrays]:
    seconds = float(np.mean([group.seconds_to_estimate for group in work.values()]))
    tasks = {f"{name}, rates": group for name, group in work.items()}
    found = dict(
        zip(
            work,
            runner.run(estimate_group, None, tasks, description="Rates", seconds_each=seconds).values(),
            strict=True,
        )
    )
    for name, group in work.items() if n_refits else ():
        tasks = {f"{name}, refit {index}": group for index in range(n_refits)}
        refits = runner.run(
            refit_sample, None, tasks, description="Bootstrap", seconds_each=80 * group.seconds_per_pass
        )
        found[name]["interval"] = bootstrap_interval(
            group, found[name], np.array([own["point"] for own in refits.values()])
        )
    return found


def _by_group(
    traces: Mapping[str, Traces],
    places: Mapping[str, Mapping[str, Any]],
    optima: Mapping[str, Optimum],
    found: Mapping[str, Arrays],
) -> xr.Dataset:
    n_starts, rows = max(len(optimum.log_likelihoods) for optimum in optima.values()), []
    for name, own in traces.items():
        optimum, (unit, unit_name) = optima[name], own.units()
        scores = optimum.log_likelihoods
        row: dict[str, Any] = {key: value for key, value in found[name].items() if key not in ("point", "gain")}
        row |= optimum.parameters.arrays() | {f"group_{key}": value for key, value in places[name].items()}
        row |= {"log_likelihood": scores[0], "converged": optimum.converged}
        row |= {"starts": len(scores), "starts_agreeing": optimum.n_agreeing}
        row |= {"start_log_likelihood": np.pad(scores, (0, n_starts - len(scores)), constant_values=np.nan)}
        rows.append(
            row | {"traces": len(unit), "detections": own.n_detected, "units": unit.max() + 1, "unit": unit_name}
        )
    variables = {key: (("group", *_DIMENSIONS.get(key, ())), np.array([row[key] for row in rows])) for key in rows[0]}
    return xr.Dataset(
        variables, coords={"group": list(traces), "side": ["low", "high"], "origin": ["data", "simulated"]}
    )


def _examples(traces: Traces, readout: Readout) -> xr.Dataset:
    """A few traces from the longer half, with their likeliest paths."""
    ranked = np.argsort(-traces.series.lengths, kind="stable")
    picks = ranked[np.linspace(0, max(len(ranked) // 2, min(len(ranked), _N_EXAMPLES) - 1), _N_EXAMPLES).astype(int)]
    shown = traces.of_traces(np.isin(np.arange(len(ranked)), picks))
    path = readout.likelihood.viterbi(shown.series, readout.fitted)
    return decoded_dataset(
        shown, path, path_signal(shown.series, path, readout.fitted.levels, readout.likelihood.observation)
    )


def _summary(data: xr.Dataset, model: Mapping[str, Any], about_traces: Mapping[str, Any]) -> dict[str, Any]:
    weakest = int(data["starts_agreeing"].values.argmin())
    summary = {
        "log_likelihood": data["log_likelihood"].values.sum(),
        **model,
        **about_traces,
        "groups": data.sizes["group"],
        "converged": data["converged"].values.all(),
        "starts": data["starts"].values[weakest],
        "starts_agreeing": data["starts_agreeing"].values[weakest],
        "unit": "embryo" if (data["unit"].values == "embryo").all() else "nucleus",
        "pruned_per_frame": data["pruned"].values.max(),
    }
    if data.sizes["group"] == 1:
        summary |= {name: data["estimate"].sel(parameter=name).item() for name in ("k_on", "k_off", "r")}
    return summary
