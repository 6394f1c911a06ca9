"""GEMSTAT's models on the 37 enhancers of He et al. 2010."""

import os
import statistics
import subprocess
import time
from functools import partial

import numpy as np
from timing import STRIPEWISE, Row, median_seconds, run_process

from stripewise import SiteRule, enhancer
from stripewise.enhancer.objectives import Target

# GEMSTAT's name for each model, and its recorded seconds for one objective.
_MODELS = {
    "direct": ("Direct", 0.0275),
    "chrmod-unlimited": ("ChrMod_Unlimited", 0.114),
    "chrmod-limited": ("ChrMod_Limited", 0.260),
    "quenching": ("Quenching", 1.57),
    "logistic": ("Logistic", None),
    "markov": ("Markov", None),
}
_RECORDED_FIT_SECONDS = 119
_FILES = {
    "expression": ("-e", "expr.tab"),
    "factors": ("-f", "factor_expr.tab"),
    "motifs": ("-m", "factors.wtmx"),
    "roles": ("-i", "factor_info_corrected.txt"),
    "cooperativity": ("-c", "coop.txt"),
}


def _inputs(options):
    data = options.shared / "gemstat/data/gemstat2010"
    return data / "seqs.fa", {name: data / file for name, (_, file) in _FILES.items()}


def _gemstat(options, sequences, files, *flags):
    named = [part for name, path in files.items() for part in (_FILES[name][0], path)]
    return [options.gemstat, "-s", sequences, *named, "-fo", options.scratch / "out", "-oo", "Corr", "-onebeta", *flags]


def _peer_objective_seconds(command):
    """GEMSTAT evaluates its objective between printing the parameters and printing the value."""
    times, own_core = [], os.sched_getaffinity(0)
    for _ in range(4):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            # Watch from another core, so that a line is seen when it is printed.
            os.sched_setaffinity(0, set(range(os.cpu_count())) - own_core or own_core)
            previous = time.perf_counter()
            for line in process.stdout:
                if line.startswith(b"Objective function value"):
                    times.append(time.perf_counter() - previous)
                previous = time.perf_counter()
            os.sched_setaffinity(0, own_core)
    return statistics.median(times)


def objectives(options):
    sequences, all_files = _inputs(options)
    for model, (peer_name, theirs) in _MODELS.items():
        files = {name: path for name, path in all_files.items() if (name, model) != ("cooperativity", "logistic")}
        rule, search = SiteRule(energy_fraction=0.6), enhancer.Search(starts=1, fixed={"binding": 1, "basal": 0.01})
        fit = enhancer.fit(sequences, **files, model=model, threshold=rule, search=search, folds=0, jobs=1)
        sites = fit.setup.scanner.scan(record.dna for record in fit.records)
        evaluation = fit.setup.model.on(sites), Target.of(fit.data["observed"].values).loss("correlation")
        point = np.array([np.sqrt(np.prod(p.starts)) for p in fit.setup.model.parameters(np.ones(6))])
        arguments = (*evaluation, point, fit.setup.levels.values)
        if options.gemstat:
            flags = ["-o", peer_name, "-na", "0", *(["-rt", "150"] if model.startswith(("chrmod", "quench")) else [])]
            if model == "logistic":
                del files["roles"]  # GEMSTAT aborts on a repressor here.
            if model == "quenching":
                case = options.shared / "gemstat/reference/quenching_mc2"
                files["roles"], flags = case / "factor_info.txt", [*flags, "-r", case / "repression.txt"]
            theirs = _peer_objective_seconds(_gemstat(options, sequences, files, *flags))
        peer = "GEMSTAT" if options.gemstat else "GEMSTAT (recorded)"
        yield Row(
            f"{model}: objective, {len(sites):,} sites", median_seconds(partial(_value, *arguments), 300), peer, theirs
        )
        yield Row(f"{model}: objective and gradient", median_seconds(partial(_gradient, *arguments), 300), peer, theirs)


def _value(readout, loss, values, levels):
    return loss(readout.predict(values, levels))[0]


def _gradient(readout, loss, values, levels):
    predicted, pullback = readout.differentiate(values, levels)
    return pullback(loss(predicted)[1])


def whole_fit(options):
    sequences, files = _inputs(options)
    named = [part for name, path in files.items() for part in (f"--{name}", path)]
    command = [*STRIPEWISE, "enhancer", "fit", sequences, *named, "--out", options.scratch / "fit", "--force"]
    run_process([*command, "--folds", "0"])
    peer, theirs = "GEMSTAT (recorded)", _RECORDED_FIT_SECONDS
    if options.gemstat:
        peer, (theirs, _) = "GEMSTAT", run_process(_gemstat(options, sequences, files, "-o", "Direct"))
    for job, flags in (("default", []), ("GEMSTAT's sites", ["--energy-fraction", "0.6"])):
        seconds, megabytes = run_process([*command, "--folds", "0", *flags], repeats=3)
        yield Row(f"enhancer fit --folds 0, as a process, {job}", seconds, peer, theirs, megabytes)
    yield Row(
        "enhancer.fit(folds=0) in Python",
        median_seconds(lambda: enhancer.fit(sequences, **files, folds=0), 3),
        peer,
        theirs,
    )
    seconds, megabytes = run_process(command)
    yield Row("enhancer fit with 10 folds, as a process", seconds, megabytes=megabytes)
