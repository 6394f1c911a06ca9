"""Runs seeded tasks in parallel, saves each as it ends, and picks up where a killed run stopped."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from threadpoolctl import threadpool_limits

from stripewise.core.arrays import Arrays
from stripewise.core.errors import require_range
from stripewise.core.files import write_files
from stripewise.core.text import PathLike

Shared = TypeVar("Shared")
Argument = TypeVar("Argument")

# Starting worker processes costs a second or two, so shorter work stays in this one.
WORTH_PROCESSES_SECONDS = 4.0


def random_stream(seed: int, key: str) -> np.random.Generator:
    """The random numbers of one task, which depend on nothing but the seed and the task's key."""
    require_range("seed", seed, 0, 2**64)
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(key.encode()).digest()[:16])])


@dataclass(frozen=True)
class Runner:
    """Where tasks run. `jobs` defaults to the cores that this process may use.

    Finished tasks are kept under `checkpoint`, apart for each `fingerprint` of inputs and settings.
    """

    seed: int = 0
    jobs: int | None = None
    checkpoint: PathLike | None = None
    fingerprint: str = ""

    def run(
        self,
        function: Callable[[Shared, Argument, np.random.Generator], Arrays],
        shared: Shared,
        tasks: Mapping[str, Argument],
        *,
        description: str,
        seconds_each: float,
    ) -> dict[str, Arrays]:
        """Call a pure function for each task, and return the outcomes by key, in the tasks' order.

        `seconds_each` is a rough guess. It decides where the tasks run, which never changes an outcome.
        """
        done = {key: saved for key in tasks if (saved := self._load(key)) is not None}
        waiting = {key: argument for key, argument in tasks.items() if key not in done}
        console = Console(stderr=True)
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        is_watched = console.is_terminal or console.is_jupyter
        with Progress(*columns, console=console, transient=True, disable=not is_watched) as progress:
            bar = progress.add_task(description, total=len(tasks), completed=len(done))
            for key, outcome in self._outcomes(function, shared, waiting, seconds_each):
                self._save(key, outcome)
                done[key] = outcome
                progress.advance(bar)
        return {key: done[key] for key in tasks}

    def _outcomes(
        self, function: Callable[..., Arrays], shared: Any, tasks: dict[str, Any], seconds_each: float
    ) -> Iterator[tuple[str, Arrays]]:
        jobs = joblib.cpu_count() if self.jobs is None else self.jobs
        require_range("jobs", jobs, 1, 4096)
        calls = [(function, shared, key, argument, self.seed) for key, argument in tasks.items()]
        if min(jobs, len(calls)) < 2 or seconds_each * len(calls) < WORTH_PROCESSES_SECONDS:
            with threadpool_limits(1):
                yield from (_call(*call) for call in calls)
        else:
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                pool = joblib.Parallel(min(jobs, len(calls)), return_as="generator_unordered", max_nbytes=None)
                yield from pool(joblib.delayed(_call)(*call) for call in calls)

    def _path(self, key: str) -> Path | None:
        name = hashlib.sha256(f"{self.fingerprint} {self.seed} {key}".encode()).hexdigest()[:32]
        return None if self.checkpoint is None else Path(self.checkpoint) / f"{name}.npz"

    def _save(self, key: str, outcome: dict[str, Any]) -> None:
        if path := self._path(key):
            archive = io.BytesIO()
            np.savez(archive, **outcome)
            write_files({path: archive.getvalue()})

    def _load(self, key: str) -> Arrays | None:
        if (path := self._path(key)) is None:
            return None
        try:
            with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
                return dict(archive)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None  # Never run, or damaged since: either way it is run now.


def _call(function: Callable[..., Arrays], shared: Any, key: str, argument: Any, seed: int) -> tuple[str, Arrays]:
    outcome = function(shared, argument, random_stream(seed, key))
    return key, {name: np.asarray(value) for name, value in outcome.items()}
