"""The `demo` command: each method on simulated data."""

from pathlib import Path

from stripewise.core.files import OutputFolder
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
    # Any data that is there is from a demo that was stopped, or that is being replaced.
    data_folder = OutputFolder(Path(out) / "enhancer-data", force=True)
    simulation = simulate(seed=seed)
    publish(simulation, data_folder)
    data = data_folder.path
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
    return {data_folder.path: simulation, fit_folder.path: fitted}
