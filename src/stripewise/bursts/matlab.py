"""The Garcia lab's `CompiledParticles.mat`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError
from stripewise.core.matlab import read_variables


def _field(record: Any, name: str) -> Floats:
    return np.ravel(record[name]).astype(float) if name in record.dtype.names else np.empty(0)


def read_particles(path: Path, embryo: str) -> tuple[pd.DataFrame, list[tuple[str, str, str]]]:
    """The rows of the last nuclear cycle, timed from its start, and the (embryo, nucleus, reason) left out.

    `FrameInfo.mat` beside it gives the times, if it is there.
    """
    cycles = [f"nc{cycle}" for cycle in range(14, 8, -1)]
    saved = read_variables(path, ["CompiledParticles", "ElapsedTime", *cycles])
    particles = np.ravel(saved.get("CompiledParticles", []))
    if particles.dtype == object and len(particles):  # Later versions have a cell for each channel.
        particles = np.ravel(particles[0])
    if not {"Frame", "Fluo"} <= set(particles.dtype.names or ()):
        raise InputError(
            "there are no particles with Frame and Fluo", "Give the pipeline's CompiledParticles.mat.", str(path)
        )
    times = 60 * np.ravel(saved.get("ElapsedTime", [])).astype(float)
    if (beside := path.with_name("FrameInfo.mat")).exists():
        frames = np.ravel(read_variables(beside, ["FrameInfo"]).get("FrameInfo", []))
        if "Time" in (frames.dtype.names or ()):
            times = np.concatenate([_field(frame, "Time") for frame in frames])
    last_frame = max(_field(particle, "Frame").max(initial=0) for particle in particles)
    if not 0 < last_frame <= len(times):
        cause = f"the particles reach frame {last_frame:g}, but {len(times)} frames have a time"
        raise InputError(cause, "Put the same movie's FrameInfo.mat beside it.", str(path))
    begins = (int(frame) for name in cycles for frame in np.nan_to_num(np.ravel(saved.get(name, []))))
    first_frame = next((frame for frame in begins if 0 < frame <= len(times)), 1)
    tables, dropped, names = [], [], set[str]()
    for number, particle in enumerate(particles, 1):
        frames, nucleus = _field(particle, "Frame").astype(int), _field(particle, "Nucleus")
        name = (
            f"{nucleus[0]:g}"
            if len(nucleus) and nucleus[0] > 0 and f"{nucleus[0]:g}" not in names
            else f"particle {number}"
        )
        names.add(name)
        if (_field(particle, "Approved") < 0).any():
            dropped.append((embryo, name, "rejected in the pipeline"))
        elif not len(frames) or np.median(frames) < first_frame:
            dropped.append((embryo, name, "from an earlier nuclear cycle"))
        elif len(_field(particle, "Fluo")) != len(frames) or len(set(frames)) != len(frames) or frames.min() < 1:
            raise InputError(
                "its frames and signals do not match", "Compile it again.", str(path), f"particle {number}"
            )
        else:
            rows = _rows(particle, frames)
            tables.append(rows.assign(embryo=embryo, nucleus=name, time=times[rows.index - 1] - times[first_frame - 1]))
    if not tables:
        raise InputError("no approved particle is in the last nuclear cycle", "Check the movie.", str(path))
    return pd.concat(tables, ignore_index=True), dropped


def _rows(particle: Any, frames: Any) -> pd.DataFrame:
    """By frame. One that the particle skips is a non-detection; one that was not approved or measured is lost."""
    fields = {
        "signal": "Fluo",
        "position": "APpos" if "APpos" in particle.dtype.names else "APPos",
        "x": "xPos",
        "y": "yPos",
    }
    values = {name: _field(particle, saved) for name, saved in (fields | {"approved": "FrameApproved"}).items()}
    table = pd.DataFrame(
        {name: row if len(row) == len(frames) else np.nan for name, row in values.items()}, index=frames
    )
    table["position"] *= 100
    lost = table.index[(table.pop("approved") == 0) | table["signal"].isna()]
    return table.reindex(range(frames.min(), frames.max() + 1)).drop(lost)
