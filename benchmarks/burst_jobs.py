"""One EM iteration of the burst model, and whole fits."""

import json
import subprocess
import tracemalloc
from functools import partial

import numpy as np
from timing import STRIPEWISE, Row, median_seconds, run_process

from stripewise import bursts
from stripewise.bursts import em
from stripewise.bursts.likelihood import Likelihood, Series
from stripewise.bursts.model import Observation, Parameters
from stripewise.core.jit import kernel

_RECORDED = {"cpHMM": 11.0, "burstInfer": 22.8}
_USH_TRACES = 16

# Both peers are timed inside their own process, as the difference between runs of two lengths.
_CPHMM = """
warning('off', 'all'); addpath('{folder}'); rows = strsplit(strtrim(fileread('{traces}')), "\\n");
traces = cellfun(@(row) str2num(row), rows', 'UniformOutput', false); seconds = [];
for steps = [1, 2]
  tic; local_em_MS2_reduced_memory_truncated(traces, {v}, {sigma}, log({pi}), log({A}), 3, 7, {rise}, steps, 0);
  seconds(end + 1) = toc;
end
disp(diff(seconds))
"""
_BURSTINFER = """
import sys, time, numpy as np
from burstInfer.HMM import HMM
from burstInfer.process_raw_data import process_raw_data
np.random.seed(0)
signals = np.load(sys.argv[1])
model = HMM(2, 19, 30, 20, 1.5, 2**19, process_raw_data(signals, 0))
start, seconds = model.initialise_parameters(), []
for steps in (1, 1, 2):
    began = time.perf_counter()
    model.EM(start, steps, len(signals), 256, 0, 0)
    seconds.append(time.perf_counter() - began)
print(seconds[2] - seconds[1])
"""


@kernel
def _plain_iteration(signal, first, step, mean, noise, n_states):
    """The baseline: a scaled forward-backward pass over windows, with one exp for each, and its sums."""
    n_windows = len(mean)
    n_histories, n_middles = n_windows // n_states, n_windows // n_states**2
    longest, precision = np.diff(first).max(), 0.5 / noise**2
    mass, moment = np.zeros(n_windows), np.zeros(n_windows)
    forward, emission = np.zeros((longest + 1, n_histories)), np.empty((longest, n_windows))
    for trace in range(len(first) - 1):
        values, scales = signal[first[trace] : first[trace + 1]], np.empty(longest)
        forward[0] = 1 / n_histories
        for t, value in enumerate(values):
            before, after, chance = forward[t], forward[t + 1], emission[t]
            for window in range(n_windows):
                chance[window] = step[window] * np.exp(-precision * (value - mean[window]) ** 2)
            for new in range(n_states):
                for middle in range(n_middles):
                    history, total = new * n_middles + middle, 0.0
                    for old in range(n_states):
                        total += before[middle * n_states + old] * chance[history * n_states + old]
                    after[history] = total
            scales[t] = 1 / after.sum()
            after *= scales[t]
        later = np.ones(n_histories)
        for t in range(len(values) - 1, -1, -1):
            before, chance, earlier = forward[t], emission[t], np.zeros(n_histories)
            for new in range(n_states):
                for middle in range(n_middles):
                    history = new * n_middles + middle
                    for old in range(n_states):
                        window, onward = history * n_states + old, later[history] * scales[t]
                        earlier[middle * n_states + old] += onward * chance[window]
                        posterior = before[middle * n_states + old] * onward * chance[window]
                        mass[window] += posterior
                        moment[window] += posterior * values[t]
            later = earlier
    return mass, moment


def _iteration(likelihood, series, model):
    return em.maximise(likelihood.statistics(series, model).total())


def _last_number(command):
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def iterations(options):
    folder = options.shared / "bursts"
    path, case = (
        folder / "reference/benchmark_eve_centre_8088pts.csv",
        json.loads((folder / "reference/K3_w7_eve_real.json").read_text()),
    )
    series, start = Series.of([np.array(line.split(","), float) for line in path.read_text().split()]), case["params0"]
    model = Parameters(np.array(start["A"]).T.copy(), np.array(start["v"]), start["sigma"], np.array(start["pi"]))
    likelihood = Likelihood(Observation(7, case["alpha"]), 3)
    ours, job = (
        median_seconds(partial(_iteration, likelihood, series, model), 30),
        "EM iteration, 8,088 points, 3 states, memory 7",
    )
    peer, theirs = "cpHMM (recorded)", _RECORDED["cpHMM"]
    if options.cphmm:
        matrices = {
            name: str(start[name]).replace("], [", "; ").replace("[[", "[").replace("]]", "]")
            for name in ("v", "pi", "A")
        }
        script = _CPHMM.format(folder=options.cphmm, traces=path, sigma=start["sigma"], rise=case["alpha"], **matrices)
        peer, theirs = "cpHMM, Octave", _last_number(["octave-cli", "--eval", script])
    yield Row(job, ours, peer, theirs)
    mean = model.levels[np.indices([3] * 7).reshape(7, -1)].T @ likelihood.observation.brightness
    yield Row(
        job,
        ours,
        "plain Numba",
        median_seconds(partial(_plain_iteration, *series, np.repeat(model.transition.T, 3**5), mean, 45.0, 3), 5),
    )

    for copies in (1, 10, 100):
        many = Series.of(series.split() * copies)
        tracemalloc.start()
        seconds = median_seconds(partial(_iteration, likelihood, many, model), 1)
        yield Row(
            f"EM iteration, {len(many.signal):,} points (memory beyond the data)",
            seconds,
            megabytes=tracemalloc.get_traced_memory()[1] / 1e6,
        )
        tracemalloc.stop()

    table = np.genfromtxt(folder / "data/uwt_e1_no_bd.csv", delimiter=",", skip_header=1)
    signals = table[table[:, 2] == 0][:_USH_TRACES, 12:]
    series = Series.of([row[np.isfinite(row)] for row in signals])
    model = Parameters(
        np.array([[0.915, 0.085], [0.125, 0.875]]), np.array([232.0, 10019]), 17143.0, np.array([0.5, 0.5])
    )
    ours = median_seconds(partial(_iteration, Likelihood(Observation(19, 1.5, "onset"), 2, 256), series, model), 10)
    peer, theirs = "burstInfer (recorded)", _RECORDED["burstInfer"]
    if options.burstinfer:
        np.save(options.scratch / "ush.npy", signals)
        peer, theirs = "burstInfer", _last_number([options.burstinfer, "-c", _BURSTINFER, options.scratch / "ush.npy"])
    yield Row(f"EM iteration, {len(series.signal):,} ush points, memory 19, beam 256", ours, peer, theirs)


def whole_commands(options):
    for nuclei in (15, 150):
        data, fit = options.scratch / f"traces{nuclei}", options.scratch / f"bursts{nuclei}"
        bursts.simulate(experiment=bursts.Experiment(nuclei=nuclei, lost=0.05, detection_limit=80), seed=nuclei).save(
            data
        )
        jobs = {
            "fit": ["fit", data / "traces.csv", "--states", 3, "--memory", 7, "--rise", 1.5, "--out", fit],
            "decode": ["decode", fit, data / "traces.csv", "--out", options.scratch / f"states{nuclei}"],
        }
        for name, arguments in jobs.items():
            seconds, megabytes = run_process([*STRIPEWISE, "bursts", *arguments])
            yield Row(f"bursts {name}, {600 * nuclei:,} points, 3 states, memory 7", seconds, megabytes=megabytes)
