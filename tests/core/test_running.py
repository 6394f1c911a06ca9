"""Tasks, multi-start and the output folder."""

import os

import numpy as np
import pytest

from stripewise import InputError
from stripewise.core.files import OutputFolder, write_files
from stripewise.core.multistart import Optima, descend
from stripewise.core.tasks import Runner

TASKS = {f"task {index}": index for index in range(6)}


def test_outcomes_depend_on_seed_and_key_but_not_on_workers():
    def draw(shared, argument, random):
        return {"value": shared + argument + random.random(), "process": os.getpid()}

    def run(tasks=TASKS, **options):
        outcomes = Runner(**options).run(draw, 100, tasks, description="", seconds_each=60)
        return [{key: float(outcome[name]) for key, outcome in outcomes.items()} for name in ("value", "process")]

    (alone, here), (parallel, elsewhere) = run(jobs=1), run(jobs=2)
    assert list(parallel.items()) == list(alone.items())
    assert set(here.values()) == {os.getpid()} and os.getpid() not in elsewhere.values()
    assert run({"task 4": 4})[0] == {"task 4": alone["task 4"]}
    assert len({value % 1 for value in (*alone.values(), *run(seed=1, jobs=1)[0].values())}) == 12


def test_a_stopped_run_resumes_and_other_settings_start_afresh(tmp_path):
    calls = []

    def work(fail_at, argument, random):
        if argument == fail_at:
            raise KeyboardInterrupt
        calls.append(argument)
        return {"value": random.random(2)}

    def run(fail_at=None, fingerprint="a"):
        calls.clear()
        return Runner(0, 1, tmp_path, fingerprint).run(work, fail_at, TASKS, description="", seconds_each=0)

    with pytest.raises(KeyboardInterrupt):
        run(fail_at=4)
    resumed = run()
    assert calls == [4, 5]
    next(tmp_path.iterdir()).write_bytes(b"PK damaged")
    run()
    assert len(calls) == 1
    np.testing.assert_equal(run(fingerprint="b"), resumed)
    assert len(calls) == 6


def two_wells(point):
    x, y = point
    return (x**2 - 1) ** 2 + 0.2 * x + (y - 3) ** 2, np.array([4 * x * (x**2 - 1) + 0.2, 2 * (y - 3)])


def test_starts_are_ranked_and_counted():
    bounds = np.array([[-1.5, 1.5], [0.0, 2.0]])
    outcomes = [descend(two_wells, np.array([x, 1.9]), bounds) for x in (1.0, -0.9, -1.1, 1.05, -1.0)]
    optima = Optima.of([{"point": np.zeros(2), "loss": np.nan, "converged": True}, *outcomes])
    assert optima.points[0] == pytest.approx([-1.024, 2], abs=1e-3)
    assert optima.n_within(1e-6) == 3
    assert optima.converged.tolist() == [True] * 5 + [False]


def test_equal_bounds_fix_a_coordinate():
    assert descend(two_wells, np.zeros(2), np.array([[0.5, 0.5], [-9, 9]]))["point"] == pytest.approx(
        [0.5, 3], abs=1e-3
    )


def visible(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_force_replaces_only_our_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    OutputFolder(tmp_path).publish({"result.nc": "old", "old.csv": "old"})
    with pytest.raises(InputError, match="already holds a result"):
        OutputFolder(tmp_path)
    with pytest.raises(InputError, match=r"'notes\.txt' would be overwritten"):
        OutputFolder(tmp_path, force=True).publish({"result.nc": "new", "notes.txt": "ours"})
    OutputFolder(tmp_path, force=True).publish({"result.nc": "new"})
    assert visible(tmp_path) == {"result.nc": "new", "notes.txt": "mine"}


def test_a_full_disk_leaves_the_old_result_whole(tmp_path, monkeypatch):
    OutputFolder(tmp_path).publish({"result.nc": "old", "a.csv": "old"})
    synced = []

    def fill_up(descriptor):
        synced.append(descriptor)
        if len(synced) == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(InputError, match="No space left"):
        OutputFolder(tmp_path, force=True).publish({"result.nc": "new", "a.csv": "new"})
    assert visible(tmp_path) == {"result.nc": "old", "a.csv": "old"}


def test_a_file_is_not_a_folder(write):
    with pytest.raises(InputError, match="not a folder"):
        OutputFolder(write("data") / "out")


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_writing_follows_a_link(write, tmp_path):
    (tmp_path / "link").symlink_to(write("old"))
    write_files({tmp_path / "link": "new"})
    assert (tmp_path / "link").is_symlink() and (tmp_path / "table.csv").read_text() == "new"


def test_force_spares_inputs_edited_files_and_the_neighbours_of_a_copy(tmp_path):
    OutputFolder(tmp_path).publish({"result.nc": "old", "data.fa": "old", "figure.svg": "old"})
    for source in (tmp_path, tmp_path / "data.fa"):
        with pytest.raises(InputError, match="is an input of the command"):
            OutputFolder(tmp_path, force=True, reads=[None, source])
    (tmp_path / "figure.svg").write_text("edited")
    OutputFolder(tmp_path, force=True).publish({"result.nc": "new"})
    assert visible(tmp_path) == {"result.nc": "new", "figure.svg": "edited"}
    (tmp_path / ".stripewise/files.txt").unlink()
    with pytest.raises(InputError, match="no record of writing it"):
        OutputFolder(tmp_path, force=True).publish({"result.nc": "newer", "figure.svg": "new"})
