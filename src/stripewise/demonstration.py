"""The `demo` command: each method on simulated data."""

from pathlib import Path

from stripewise.catalogue import load
from stripewise.core.files import RESULT_FILE, OutputFolder
from stripewise.core.results import Result
from stripewise.core.text import PathLike
from stripewise.enhancer.fitting import fit
from stripewise.enhancer.simulation import simulate
from stripewise.reporting.page import publish


def demo(
    out: PathLike = "stripewise-demo", *, seed: int = 0, jobs: int | None = None, force: bool = False
) -> dict[Path, Result]:
    """Simulate data, fit it and draw the reports. Returns each result by the folder under `out` that holds it."""
    fit_folder = OutputFolder(Path(out) / "enhancer-fit", force=force)
    simulation, data = simulate(seed=seed), Path(out) / "enhancer-data"
    is_resumed = (data / RESULT_FILE).exists() and load(data).data.equals(simulation.data)
    publish(simulation, OutputFolder(data, force=force or is_resumed))
    fitted = fit(
        data / "sequences.fa",
        expression=data / "expression.csv",
        factors=data / "factors.csv",
        motifs=data / "motifs.wtmx",
        roles=data / "roles.csv",
        cooperativity=data / "cooperativity.csv",
        folds=5,
        seed=seed,
        jobs=jobs,
        checkpoint=fit_folder.checkpoint,
    )
    publish(fitted, fit_folder)
    return {data: simulation, fit_folder.path: fitted}
