"""The `bursts simulate` analysis."""

import re
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse.csgraph import connected_components

from stripewise.bursts import invented_stripe
from stripewise.bursts.model import stationary
from stripewise.bursts.options import Experiment, Promoter
from stripewise.bursts.promoter import Proposals, arrivals, flowing_signal, polymerase_signal
from stripewise.bursts.rates import describe
from stripewise.core.arrays import Floats, Ints
from stripewise.core.errors import InputError, counted, quote, require_range
from stripewise.core.provenance import Provenance
from stripewise.core.results import Result, long_table
from stripewise.core.tasks import random_stream

MAX_EVENTS = 30_000_000
# A polymerase must clear 50 bp, at 46 bp a second, before the next can load.
_CLEARANCE_SECONDS = 50 / 46


class Simulation(Result):
    """Simulated traces, with the states and rates that made them."""

    kind = "bursts simulate"

    @property
    def traces(self) -> pd.DataFrame:
        """The table that `fit` reads. `state` is the true one, and -1 outside a nucleus's time window."""
        names = [name for name in ("signal", "state", "position", "x", "y") if name in self.data]
        return self._rows(names)[~self.data["lost"].values.ravel()].reset_index(drop=True)

    @property
    def truth(self) -> dict[str, float]:
        """The typical embryo's parameters at the start of the movie, and at the centre of a stripe."""
        return dict(zip(self.data["parameter"].values.tolist(), self.data["truth"].values.tolist(), strict=True))

    def _rows(self, names: list[str]) -> pd.DataFrame:
        table = long_table(self.data, ["signal", "embryo", "nucleus", *(name for name in names if name != "signal")])
        return table[["embryo", "nucleus", "time", *names]]

    def headline(self) -> str:
        summary, truth = self.summary, self.truth
        return (
            f"Simulated {counted(summary['traces'], 'trace')} from"
            f" {counted(summary['embryos'], 'embryo')}. Per minute, the true"
            f" k_on = {truth['k_on']:.3g}, k_off = {truth['k_off']:.3g} and r = {truth['r']:.3g}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"traces": self.traces, "truth": long_table(self.data, ["truth"])}
        if "position" in self.data:
            tables |= {"nuclei": self._rows(["position", "x", "y"]), "factors": invented_stripe.factor_table()}
        return tables


def simulate(promoter: Promoter | None = None, experiment: Experiment | None = None, *, seed: int = 0) -> Simulation:
    """Simulate MS2 traces of a promoter that switches in continuous time.

    Without a stripe, each trace is cut from a gene that has been running.
    """
    promoter, experiment = promoter or Promoter(), experiment or Experiment()
    per_frame, n_states = experiment.frame / 60, len(promoter.loading_rates)
    first = _matrix(promoter.rates, n_states) * per_frame
    last = _matrix({**promoter.rates, **promoter.final_rates}, n_states) * per_frame
    if connected_components(first, connection="strong")[0] > 1 or min(promoter.loading_rates[1:]) == 0:
        raise InputError("a state cannot be reached or left, or an active one loads nothing", "Check the rates.")
    levels = np.array(promoter.loading_rates, float) * per_frame
    n_frames = experiment.embryos * experiment.nuclei * (experiment.frames + 6 * promoter.memory)
    if (
        n_frames
        * max(np.maximum(first, last).sum(), _counts_polymerases(promoter) * levels.max() / promoter.polymerase)
        > MAX_EVENTS
    ):
        raise InputError(
            f"that would take more than the limit of {MAX_EVENTS:,} events", "Use lower rates, or fewer frames."
        )
    parts = []
    for embryo in range(experiment.embryos):
        random = random_stream(seed, f"embryo {embryo}")
        own = random.lognormal(0, experiment.variation, first.shape)
        parts.append(
            _embryo(promoter, experiment, first * own, last * own, levels, random).assign(
                embryo=("trace", [str(embryo + 1)] * experiment.nuclei)
            )
        )
    truth = describe(first, levels, experiment.noise, first > 0, experiment.frame)
    data = xr.concat(parts, "trace").assign(truth=("parameter", list(truth.values())))
    data = data.assign_coords(time=np.arange(1, experiment.frames + 1) * experiment.frame, parameter=list(truth))
    summary = {"embryos": experiment.embryos, "traces": data.sizes["trace"], "frames": experiment.frames}
    return Simulation.create(
        data, Provenance({"promoter": asdict(promoter), "experiment": asdict(experiment)}, {}, seed), summary
    )


def _counts_polymerases(promoter: Promoter) -> bool:
    return promoter.loading == "poisson" or promoter.dwell_sd > 0


def _matrix(rates: Mapping[str, float], n_states: int) -> Floats:
    matrix = np.zeros((n_states, n_states))
    for name, rate in rates.items():
        match = re.fullmatch(rf"k_?([0-{n_states - 1}])(?!\1)([0-{n_states - 1}])", name)
        if not match:
            raise InputError(
                f"{quote(name)} is not a rate between {n_states} states", "Name them like k_01, from 0 to 1."
            )
        require_range(name, rate, 0, 1e4)
        matrix[int(match[1]), int(match[2])] = rate
    return matrix


def _embryo(
    promoter: Promoter, experiment: Experiment, first: Floats, last: Floats, levels: Floats, random: np.random.Generator
) -> xr.Dataset:
    """The nuclei lie on one axis of time, each after a gap in which the gene empties and then fills again."""
    n_nuclei, n_frames, lead = experiment.nuclei, experiment.frames, 3 * promoter.memory
    period = 2 * lead + n_frames
    origins = np.arange(n_nuclei) * period + 2 * lead
    opens, closes, boost = np.full(n_nuclei, -float(lead)), np.full(n_nuclei, float(n_frames)), np.ones(n_nuclei)
    data = xr.Dataset({"nucleus": ("trace", [str(number + 1) for number in range(n_nuclei)])})
    first_states: Ints = random.choice(len(levels), n_nuclei, p=stationary(first))
    if experiment.stripe:
        data = data.merge(invented_stripe.nuclei(n_nuclei, random))
        opens, closes = (
            np.minimum(data[name].values * 60 / experiment.frame, n_frames) for name in ("opens", "closes")
        )
        boost, first_states = data["boost"].values, np.ones_like(first_states)
    lives = opens < closes
    proposals = Proposals.draw(
        (origins + opens)[lives], (origins + closes + 1e-6)[lives], first_states[lives], np.maximum(first, last), random
    )
    nucleus = np.minimum((proposals.time - 1e-3) // period, n_nuclei - 1).astype(np.int64)
    progress, kind = np.clip((proposals.time - origins[nucleus]) / n_frames, 0, 1), (proposals.source, proposals.target)
    path = proposals.path(
        (first[kind] + progress * (last - first)[kind]) * np.where(proposals.source == 0, boost[nucleus], 1)
    )
    frames = origins[:, None] + np.arange(1, n_frames + 1)
    if _counts_polymerases(promoter):
        timing = random if promoter.loading == "poisson" else None
        loaded = arrivals(path, levels / promoter.polymerase, _CLEARANCE_SECONDS / experiment.frame, timing)
        dwell = np.clip(random.normal(promoter.memory, promoter.dwell_sd, len(loaded)), 0, lead)
        clean = promoter.polymerase * polymerase_signal(loaded, dwell, promoter.rise, n_nuclei * period + 1)
    else:
        clean = flowing_signal(path, levels, promoter.memory, promoter.rise, n_nuclei * period + 1)
    signal, state = clean[frames] + random.normal(0, experiment.noise, frames.shape), path.at(frames - 0.5)
    if experiment.detection_limit is not None:
        signal[signal < random.normal(experiment.detection_limit, experiment.detection_width, frames.shape)] = np.nan
    if experiment.stripe:
        signal[clean[frames] < 1e-6 * levels.max()] = np.nan  # An empty gene has no spot to measure.
    by_frame = {
        "signal": signal,
        "noiseless": clean[frames],
        "state": state,
        "lost": random.random(frames.shape) < experiment.lost,
    }
    return data.assign({name: (("trace", "time"), values) for name, values in by_frame.items()})
