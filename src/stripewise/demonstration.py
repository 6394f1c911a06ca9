"""The `demo` command: each method on simulated data."""

from pathlib import Path

from stripewise import bursts, enhancer
from stripewise.catalogue import load
from stripewise.core.files import RESULT_FILE, OutputFolder
from stripewise.core.results import Result
from stripewise.core.text import PathLike
from stripewise.reporting.page import publish


def demo(
    out: PathLike = "stripewise-demo", *, seed: int = 0, jobs: int | None = None, force: bool = False
) -> dict[Path, Result]:
    """Simulate data, fit it and draw the reports. Returns each result by the folder under `out` that holds it."""
    fits = {name: OutputFolder(Path(out) / f"{name}-fit", force=force) for name in ("enhancer", "bursts")}
    promoter = bursts.Promoter(rates={"k_01": 0.9, "k_10": 1.5}, loading_rates=(0, 400), memory=6)
    experiment = bursts.Experiment(variation=0.1, lost=0.03, detection_limit=60, detection_width=25)
    enhancers, traces = Path(out) / "enhancer-data", Path(out) / "bursts-data"
    results: dict[Path, Result] = {
        enhancers: enhancer.simulate(seed=seed),
        traces: bursts.simulate(promoter, experiment, seed=seed),
    }
    for folder, simulation in results.items():
        is_resumed = (folder / RESULT_FILE).exists() and load(folder).data.equals(simulation.data)
        publish(simulation, OutputFolder(folder, force=force or is_resumed))
    results[fits["enhancer"].path] = enhancer.fit(
        enhancers / "sequences.fa",
        expression=enhancers / "expression.csv",
        factors=enhancers / "factors.csv",
        motifs=enhancers / "motifs.wtmx",
        roles=enhancers / "roles.csv",
        cooperativity=enhancers / "cooperativity.csv",
        folds=5,
        seed=seed,
        jobs=jobs,
        checkpoint=fits["enhancer"].checkpoint,
    )
    results[fits["bursts"].path] = bursts.fit(
        traces / "traces.csv",
        states=2,
        memory=promoter.memory,
        rise=promoter.rise,
        seed=seed,
        jobs=jobs,
        checkpoint=fits["bursts"].checkpoint,
    )
    for claimed in fits.values():
        publish(results[claimed.path], claimed)
    return dict(sorted(results.items(), key=lambda item: "bursts" in item[0].name))
