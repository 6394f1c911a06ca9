import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from stripewise import enhancer
from stripewise.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The papers' data and the peers' outputs, which are not ours to distribute."""
    folder = Path(os.environ.get("STRIPEWISE_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the reference data is not at {folder}")
    return folder


@pytest.fixture(scope="session")
def real(shared):
    """The arguments of a fit to the 37 enhancers of He et al. 2010."""
    data = shared / "gemstat/data/gemstat2010"
    return {
        "sequences": data / "seqs.fa",
        "expression": data / "expr.tab",
        "factors": data / "factor_expr.tab",
        "motifs": data / "factors.wtmx",
        "roles": data / "factor_info_corrected.txt",
        "cooperativity": data / "coop.txt",
    }


@pytest.fixture(scope="session")
def simulation():
    return enhancer.simulate(n_sequences=12, length=400, seed=1)


@pytest.fixture(scope="session")
def data_folder(simulation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    simulation.save(folder)
    return folder


@pytest.fixture(scope="session")
def quick_fit(simulation):
    """Fits the simulation with few starts; keywords replace its inputs and options."""

    def run(**changes):
        return enhancer.fit(
            **simulation.inputs | {"search": enhancer.Search(starts=2), "folds": 0, "jobs": 1} | changes
        )

    return run


@pytest.fixture(scope="session")
def fitted(quick_fit):
    return quick_fit(folds=3, search=enhancer.Search(starts=4))


@pytest.fixture
def write(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def command(capsys):
    """Runs the command line, and returns its exit status and all that it printed."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def fit_command(data_folder):
    tables = [
        part for name in ("expression", "factors", "roles") for part in (f"--{name}", data_folder / f"{name}.csv")
    ]
    return ["enhancer", "fit", data_folder / "sequences.fa", "--motifs", data_folder / "motifs.wtmx", *tables]
