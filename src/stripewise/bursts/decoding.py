"""The `bursts decode` analysis."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.bursts.checks import decoded_dataset, kymograph, path_signal
from stripewise.bursts.fit_result import BurstFit
from stripewise.bursts.likelihood import Likelihood
from stripewise.bursts.model import Observation, Parameters
from stripewise.bursts.options import MAX_STATES, Detection, Groups, Start, check_memory
from stripewise.bursts.reading import TracesLike, read_rows
from stripewise.bursts.traces import Traces, dropped_table, grid, interpret, split
from stripewise.core.arrays import Floats, Ints
from stripewise.core.errors import InputError, counted, listing, require_choice, require_names, require_range
from stripewise.core.provenance import Provenance, digest
from stripewise.core.results import Result
from stripewise.core.text import PathLike, read_lines

ModelLike = BurstFit | PathLike | Mapping[str, Any]

_KEYS = ("memory", "rise", "frame", "transition", "levels", "noise", "initial")
_FRAME_MISMATCH = 0.1


class Decoding(Result):
    """Each frame's promoter state."""

    kind = "bursts decode"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each frame: the likeliest path's `state` and signal, and each state's probability."""
        data, trace = self.data, self.data["frame_trace"].values
        columns = {name: data[name].values[trace] for name in ("embryo", "nucleus")}
        columns |= {"time": data["time"].values, "state": data["path"].values}
        columns |= {name: data[name].values for name in ("signal", "fitted", "lost")}
        return pd.DataFrame(columns | {f"p_{state}": row for state, row in enumerate(data["posterior"].values.T)})

    def headline(self) -> str:
        summary = self.summary
        return (
            f"Decoded {counted(summary['traces'], 'trace')}. The promoter is on in"
            f" {summary['fraction_on']:.0%} of frames,"
            f" and the likeliest path's state has a mean probability of {summary['confidence']:.2f}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"states": self.table, "dropped": dropped_table(self.data)}


@dataclass(frozen=True)
class Decoder:
    """A hidden Markov model for each group, with the way in which traces were prepared for it."""

    observation: Observation
    frame: float
    models: dict[str, Parameters]
    groups: Groups
    detection: Detection
    beam: int | None
    origin: tuple[str, str]

    @classmethod
    def of(cls, model: ModelLike, group: str | None = None) -> "Decoder":
        """With `group`, that group's model is used for every trace."""
        if isinstance(model, Mapping):
            return _from_json(model, "the model")
        if not isinstance(model, BurstFit) and Path(model).is_file() and Path(model).suffix != ".nc":
            try:
                return _from_json(json.loads("".join(read_lines(model))), str(model))
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(
                    f"this is not JSON ({error})", "Give a fit's folder, or a JSON model.", str(model)
                ) from error
        fit = BurstFit.open(model)
        names, groups, summary = fit.data["group"].values.tolist(), Groups(**fit.settings["groups"]), fit.summary
        if group is not None:
            require_names([group], names, missing="the fit has no group", remedy=f"It has {listing(names)}.", source="")
            names, groups = [group], Groups()
        elif groups.window is not None:
            raise InputError(
                "a fit in time windows has several models for each frame", f"Pick one of {listing(names)} with --group."
            )
        models = {name if group is None else "all": fit.model(name) for name in names}
        detection = Detection(
            non_detections=fit.settings["detection"]["non_detections"], detection_limit=summary["detection_limit"]
        )
        origin = f"made {fit.provenance['created']}", digest([own.arrays() for own in models.values()])
        return cls(
            fit.observation, summary["frame"], models, groups, detection, fit.settings["estimation"]["beam"], origin
        )

    def prepare(self, traces: Traces) -> list[tuple[Traces, Likelihood, Parameters]]:
        """The traces of each group that has a model."""
        traces, limit, dropout = interpret(traces, self.detection)
        seeing = replace(self.observation, limit=limit, dropout=self.observation.dropout or dropout)
        n_states = len(next(iter(self.models.values())).levels)
        likelihood = Likelihood.within_limits(seeing, n_states, self.beam, int(traces.series.lengths.max()))
        parts = split(traces, self.groups)
        found = [
            (parts[name][0], likelihood, model)
            for name, model in self.models.items()
            if name in parts and len(parts[name][0].about)
        ]
        if not found:
            raise InputError(
                "no trace belongs to a group of the fit", f"Pick one of {listing(self.models)} with --group."
            )
        return found


def _from_json(saved: Any, source: str) -> Decoder:
    remedy = f"A model has {', '.join(_KEYS)}."
    require_names(
        _KEYS, saved if isinstance(saved, Mapping) else (), missing="there is no", remedy=remedy, source=source
    )
    try:
        memory, rise, frame = (float(saved[key]) for key in _KEYS[:3])
        model = Parameters.of(saved)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a value is not a number, or a list of them ({error})", remedy, source) from error
    n_states = model.levels.size
    require_range("the number of levels", n_states, 2, MAX_STATES)
    if (model.transition.shape, model.levels.shape, model.initial.shape) != (
        (n_states, n_states),
        (n_states,),
        (n_states,),
    ):
        raise InputError(
            f"the sizes do not match {n_states} levels", "Give a square transition, and as many initial shares.", source
        )
    shares = np.vstack([model.transition, model.initial])
    if not (shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=1e-3)):
        remedy = "Give a row for each state that is left. cpHMM's matrix has a column for each, so transpose it."
        raise InputError("a row of transition, or initial, is not probabilities that sum to 1", remedy, source)
    check_memory(memory, rise)
    require_range("noise", model.noise, 1e-30, 1e30)
    require_range("the largest level", np.abs(model.levels).max(), 0, 1e30)
    origin = source, digest(memory, rise, frame, model.arrays())
    return Decoder(Observation(int(memory), rise), frame, {"all": model}, Groups(), Detection(), None, origin)


def decode(
    model: ModelLike,
    traces: TracesLike,
    *,
    start: Start | None = None,
    group: str | None = None,
    beam: int | None = None,
    detection: Detection | None = None,
    columns: Mapping[str, str] | None = None,
) -> Decoding:
    """Find each trace's likeliest path of promoter states, and each state's probability in each frame.

    Parameters
    ----------
    model
        A fit or its folder; or a JSON file or dictionary with memory, rise, frame, transition, levels, noise
        and initial.
    traces, columns
        As for `fit`.
    start, beam, detection
        As for `fit`. By default they are the fit's own.
    group
        Use this group's model for all traces. By default each trace gets that of its own group.
    """
    decoder = Decoder.of(model, group)
    convention = start or decoder.observation.start
    require_choice("start", convention, get_args(Start))
    require_range("beam", beam or 0, 0, 1e9)
    seeing, beam = replace(decoder.observation, start=convention), decoder.beam if beam is None else beam
    decoder = replace(decoder, observation=seeing, beam=beam, detection=detection or decoder.detection)
    rows = read_rows(traces, columns=columns, frame=decoder.frame, label=decoder.groups.by)
    gridded = grid(rows, decoder.frame, min_detections=1)
    parts, paths, fitted, posteriors, found = [], list[Ints](), list[Floats](), [], []
    for own, likelihood, parameters in decoder.prepare(gridded.traces):
        posterior, statistics = likelihood.posterior(own.series, parameters)
        paths.append(likelihood.viterbi(own.series, parameters))
        fitted.append(path_signal(own.series, paths[-1], parameters.levels, seeing))
        parts.append(own)
        posteriors.append(posterior)
        found.append(statistics)
    decoded, path, posterior = Traces.join(parts), np.concatenate(paths), np.concatenate(posteriors)
    gridded, is_on = gridded.keeping(parts, "in no group of the fit"), 1 - posterior[:, parameters.levels.argmin()]
    scores = np.concatenate([own.log_likelihood for own in found])
    if not (np.isfinite(scores).all() and np.isfinite(posterior).all()):
        raise InputError(
            "the model cannot have made these traces", "Check that its levels and noise are in their units."
        )
    data = xr.merge(
        [
            decoded_dataset(decoded, path, np.concatenate(fitted)),
            gridded.to_dataset(),
            kymograph(decoded, is_on),
        ]
    )
    data["posterior"], data["log_likelihood"] = (("frame", "state"), posterior), ("trace", scores)
    summary = {
        "log_likelihood": scores.sum(),
        **gridded.summary(),
        "start": convention,
        "beam": likelihood.beam,
    }
    summary |= {"fraction_on": is_on.mean(), "confidence": posterior[np.arange(len(path)), path].mean()}
    cautions = gridded.cautions()
    if n_outliers := int(sum(own.outliers.sum() for own in found)):
        cautions.append(f"The model cannot explain {counted(n_outliers, 'frame')}. Check the units, and the tracking.")
    if abs((gap := rows.usual_gap) / decoder.frame - 1) > _FRAME_MISMATCH:
        cautions.append(f"The frames are {gap:.3g} s apart, and the model's {decoder.frame:.3g} s.")
    if likelihood.beam:
        summary["pruned_per_frame"] = pruned = sum(own.pruned.sum() for own in found) / len(path)
        cautions.append(f"A beam of {likelihood.beam} dropped {pruned:.2%} of the probability in each frame.")
    settings = {"start": convention, "group": group, "beam": beam, "detection": asdict(decoder.detection)}
    return Decoding.create(
        data, Provenance(settings, {"model": decoder.origin, "traces": rows.origin}), summary, cautions
    )
