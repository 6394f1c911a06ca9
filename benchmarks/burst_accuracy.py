"""How well `bursts fit` recovers simulated truth, and how often its intervals hold it. See docs/benchmarks.md."""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

from stripewise import bursts

MODEL = {"states": 3, "memory": 7, "rise": 1.5}
QUANTITIES = ["k_01", "k_10", "k_12", "k_21", "r_1", "r_2", "k_on", "k_off", "r", "noise"]
# A limit that misses about 15% of frames, as softly as the eve data's does.
MISSING_SPOTS = bursts.Experiment(detection_limit=90, detection_width=40)


def trials(experiment, seeds, **options):
    """Each experiment's estimates and intervals, as multiples of the truth."""
    tables = []
    for seed in seeds:
        simulation = bursts.simulate(experiment=experiment, seed=seed)
        table = bursts.fit(simulation.traces, **MODEL, **options).parameters.set_index("parameter").loc[QUANTITIES]
        tables.append(table.drop(columns="group").div(pd.Series(simulation.truth)[QUANTITIES], axis=0))
    return pd.concat(tables).rename_axis("parameter").groupby("parameter", sort=False)


def recovery(options):
    found = trials(bursts.Experiment(), range(1000, 1020), jobs=options.jobs)
    errors = found["estimate"].agg(lambda ratios: (ratios - 1).abs().median()).rename("median error")
    return found[["estimate", "uncorrected"]].median().join(errors).T


def coverage(options):
    experiment = replace(MISSING_SPOTS, embryos=8, nuclei=6, frames=80, variation=0.15, lost=0.05)
    found = trials(experiment, range(options.first_seed, options.first_seed + options.experiments), jobs=options.jobs)
    covered = found[["low", "high"]].apply(lambda table: ((table["low"] < 1) & (table["high"] > 1)).mean())
    return found.median().assign(covered=covered).T


def non_detections(options):
    def medians(way):
        detection, estimation = bursts.Detection(non_detections=way), bursts.Estimation(starts=3)
        return trials(MISSING_SPOTS, range(8), detection=detection, estimation=estimation, jobs=options.jobs)[
            "estimate"
        ].median()

    return pd.DataFrame({way: medians(way) for way in ("censored", "missing", "zero")}).T


def optimum(options):
    traces = options.shared / "bursts/reference/benchmark_eve_centre_8088pts.csv"
    model = MODEL | {"rise": 7 * 1302 / 6544, "frame": 20, "estimation": bursts.Estimation(correct=False)}
    summaries = [bursts.fit(traces, **model, seed=seed, jobs=options.jobs).summary for seed in range(20)]
    return pd.DataFrame(summaries)[["log_likelihood", "starts", "starts_agreeing"]]


def bootstrap(options):
    traces = bursts.simulate(experiment=bursts.Experiment(embryos=12, nuclei=6, frames=80, variation=0.15)).traces
    fits = {
        name: bursts.fit(traces, **MODEL, bootstrap=n, jobs=options.jobs) for name, n in (("quick", 0), ("refits", 100))
    }
    tables = {name: fit.parameters.set_index("parameter").loc[QUANTITIES] for name, fit in fits.items()}
    return pd.DataFrame({name: table["high"] / table["low"] for name, table in tables.items()}).T


if __name__ == "__main__":
    studies = {study.__name__: study for study in (recovery, coverage, non_detections, optimum, bootstrap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared", help="the papers' data")
    parser.add_argument("--first-seed", type=int, default=2000, help="of the coverage study")
    parser.add_argument("--experiments", type=int, default=50, help="of the coverage study")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for name in arguments.studies:
        print(f"{name}\n{studies[name](arguments).round(3).to_string()}", flush=True)
