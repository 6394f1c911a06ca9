"""The `bursts inputs` analysis: which factors explain quiescence, and which explain bursting."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter

from stripewise.bursts.accumulation import Tallies
from stripewise.bursts.census import KEY, Census, join_nearest, take_census
from stripewise.bursts.decoding import Decoder, ModelLike
from stripewise.bursts.factors import POSITIONS, FactorsLike, Field, read_factors, read_field
from stripewise.bursts.logistic import log_likelihoods, regress_all, subsets
from stripewise.bursts.options import Stripe
from stripewise.bursts.reading import TracesLike
from stripewise.bursts.traces import UNITS, grid
from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, counted, require_names, require_range
from stripewise.core.provenance import Provenance
from stripewise.core.results import Result, long_table
from stripewise.core.tables import TableLike
from stripewise.core.tasks import random_stream

_MAX_FOLDS = 12
_LEAST_IN_CELL = 20
_REFERENCE_MINUTE, _LIFETIME = 40.0, 7.0
# A subset suffices if it has this share of what the best one gains over a constant.
_SUFFICIENT = 0.95
_RESPONSES = {"engaged": "staying on, against quiescence", "bursting": "bursting"}


class Regulation(Result):
    """Logistic regressions on every subset of the factors, scored on held-out embryos."""

    kind = "bursts inputs"

    @property
    def models(self) -> pd.DataFrame:
        """Each model's mean log-likelihoods, how far it is behind the best, and its coefficients."""
        terms = {f"b_{term}": self.data["coefficient"].sel(term=term, drop=True) for term in self.data["term"].values}
        return long_table(self.data.assign(terms), ["training", "held_out", "behind", "behind_error", *terms])

    def headline(self) -> str:
        summary = self.summary
        verdicts = (
            f"{' + '.join(names) or 'no factor'} for {_RESPONSES[response]}"
            for response, names in summary["sufficient"].items()
        )
        return (
            f"On held-out {UNITS[summary['unit']]}, the fewest factors with {_SUFFICIENT:.0%} of the best"
            f" model's gain are: {'; '.join(verdicts)}."
            f" The stripe's centre is at {summary['centre']:.1f}% of the factors' axis."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"models": self.models}


def inputs(
    traces: TracesLike,
    *,
    factors: FactorsLike,
    nuclei: TracesLike | None = None,
    model: ModelLike | None = None,
    activators: Sequence[str] = (),
    repressors: Sequence[str] = (),
    centre: float | None = None,
    reference: TableLike | None = None,
    search: tuple[float, float] = (38.0, 48.0),
    minutes: tuple[float, float] = (10.0, 40.0),
    stripe: Stripe | None = None,
    frame: float | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Regulation:
    """Regress each nucleus's state on the factors' levels at its place and time.

    Parameters
    ----------
    traces, nuclei, stripe, frame, columns
        As for `pattern`.
    factors
        A long table of factor, time, position and value; or a table for each factor, by name.
    model
        A burst fit or model. With it, bursting within the time window is explained too.
    activators, repressors
        The factors whose coefficients may not be negative, or positive, in the constrained models.
    centre
        Where the stripe's centre lies on the factors' axis, in % of egg length.
    reference, search
        Or the gene's own product, measured on the factors' axis, and the range in which its stripe is.
    minutes
        The times that are used.
    """
    stripe, fields = stripe or Stripe(), read_factors(factors)
    require_names([*activators, *repressors], fields, missing="there is no factor", remedy="Check its name.", source="")
    if set(activators) & set(repressors):
        raise InputError("a factor is both an activator and a repressor", "Name it as one, or as neither.")
    if (centre is None) == (reference is None):
        raise InputError(
            "the live axis must be registered to the factors', since that changes the answer",
            "Give either --centre or --reference.",
        )
    decoder = None if model is None else Decoder.of(model)
    census = take_census(traces, nuclei, stripe, frame, columns, decoder.groups.by if decoder else None)
    origins = census.inputs | {f"factor {name}": field.origin for name, field in fields.items()}
    if reference is not None:
        field = read_field(reference, "the reference")
        centre, origins["reference"] = _centre(field, search, census, stripe), field.origin
    require_range("centre", centre or 0, 0, 100)
    frames = census.frames.join(
        census.nuclei[["t_on", "t_off", "timed"]].assign(unit=census.units()), on="nucleus_index"
    )
    frames = frames[
        frames["timed"]
        & frames["time"].between(*minutes)
        & (frames["time"] >= frames["t_on"])
        & (frames["offset"].abs() <= stripe.reach + 0.5)
    ]
    responses = {"engaged": frames.assign(outcome=(frames["time"] <= frames["t_off"] + 0.01) * 1.0)}
    if decoder:
        responses["bursting"], origins["model"] = _bursting(frames, census, decoder), decoder.origin
    signs = np.array([(name in activators) - (name in repressors) for name in fields], float)
    random = random_stream(seed, "folds")
    found = [_explain(rows, fields, float(centre or 0), signs, random) for rows in responses.values()]
    names, chosen = np.array(list(fields)), subsets(len(fields))
    labels = {
        "response": list(responses),
        "signs": ["free", "constrained"],
        "term": ["intercept", *fields],
        "factor": list(fields),
    }
    data = xr.concat(found, "response", join="outer").assign_coords(
        labels | {"factors": [" + ".join(names[row]) or "none" for row in chosen]}
    )
    minute, position = np.meshgrid(data["minute"].values + 0.5, data["position"].values + (centre or 0))
    data["level"] = ("factor", "position", "minute"), [field.at(minute, position) for field in fields.values()]
    sufficient = {}
    for response, scores in zip(responses, data["held_out"].sel(signs="constrained").values, strict=True):
        is_enough = scores - scores[0] >= _SUFFICIENT * (scores.max() - scores[0])
        sufficient[response] = names[
            chosen[min(np.flatnonzero(is_enough), key=lambda row: (chosen[row].sum(), -scores[row]))]
        ].tolist()
    unit = "embryo" if census.n_embryos > 1 else "nucleus"
    summary: dict[str, Any] = census.summary() | {
        "centre": centre,
        "sufficient": sufficient,
        "unit": unit,
        "rows": data["rows"].values,
    }
    cautions = [
        *census.cautions(),
        "Factors that vary together can stand in for each other, so a subset that suffices need not be the cause.",
    ]
    if n_outside := int(data["uncovered"].sum()):
        cautions.append(f"Left out {counted(n_outside, 'row')} at places or times where a factor was not measured.")
    if decoder is None:
        cautions.append("Without --model, only quiescence was explained, and not bursting.")
    settings = {
        "activators": list(activators),
        "repressors": list(repressors),
        "search": search,
        "minutes": minutes,
        "stripe": asdict(stripe),
    }
    return Regulation.create(
        data.merge(census.to_dataset().rename(centre="embryo_centre")),
        Provenance(settings, origins, seed),
        summary,
        cautions,
    )


def _centre(reference: Field, search: tuple[float, float], census: Census, stripe: Stripe) -> float:
    """Put the peak of the predicted mRNA on the peak of the reference."""
    positions = POSITIONS[(search[0] <= POSITIONS) & (search[1] >= POSITIONS)].astype(np.float64)
    profile = reference.at(np.full(len(positions), _REFERENCE_MINUTE), positions)
    if not len(profile) or np.isnan(profile).any() or profile.argmax() in (0, len(profile) - 1):
        cause = f"at {_REFERENCE_MINUTE:g} minutes there is no peak between {search[0]:g}% and {search[1]:g}%"
        raise InputError(cause, "Change --search.", reference.source)
    tallies = Tallies.of(census, stripe.reach)
    mrna = np.nan_to_num(tallies.mrna(np.ones(tallies.n_units), _REFERENCE_MINUTE, _LIFETIME)["all"])
    top = np.maximum(mrna - mrna.max() / 2, 0)
    return float(positions[profile.argmax()] - top @ tallies.positions / top.sum())


def _bursting(frames: pd.DataFrame, census: Census, decoder: Decoder) -> pd.DataFrame:
    """The frames within a time window, with whether the likeliest path is on in each."""
    decoded = []
    for traces, likelihood, parameters in decoder.prepare(grid(census.registered, decoder.frame).traces):
        is_on = likelihood.viterbi(traces.series, parameters) != parameters.levels.argmin()
        decoded.append(traces.about[KEY].iloc[traces.trace_of_frame].assign(time=traces.time / 60, outcome=is_on * 1.0))
    return join_nearest(frames, pd.concat(decoded), decoder.frame / 150).dropna(subset="outcome")


def _evening_weights(cell: tuple[Any, Any]) -> Floats:
    """Weights that make each 1% of the axis and each minute count alike. Sparse cells get none."""
    counts = np.zeros((cell[0].max() + 1, cell[1].max() + 1))
    np.add.at(counts, cell, 1)
    total, filled = (gaussian_filter(own, 2, mode="constant", radius=2)[cell] for own in (counts, (counts > 0) * 1.0))
    return np.asarray(filled / total * (total / filled >= min(_LEAST_IN_CELL, np.median(counts[counts > 0]) / 2)))


def _explain(
    rows: pd.DataFrame, fields: Mapping[str, Field], centre: float, signs: Floats, random: np.random.Generator
) -> xr.Dataset:
    levels = np.array(
        [field.at(rows["time"].to_numpy(), (rows["offset"] + centre).to_numpy()) for field in fields.values()]
    )
    is_covered = np.isfinite(levels).all(axis=0)
    rows, design = rows[is_covered], np.vstack([np.ones(is_covered.sum()), levels[:, is_covered]]).T
    unit = pd.factorize(rows["unit"])[0]
    if rows["outcome"].nunique() < 2 or unit.max() < 1:
        raise InputError(
            "the nuclei that the factors cover all behave alike, or there are none",
            "Check --centre, --minutes and the factors' units.",
        )
    place, minute, outcome = (
        rows["offset"].round().to_numpy(int),
        np.floor(rows["time"]).to_numpy(int),
        rows["outcome"].to_numpy(),
    )
    cell = place - place.min(), minute - minute.min()
    weight, fold = _evening_weights(cell), (random.permutation(unit.max() + 1) % _MAX_FOLDS)[unit]
    weight /= weight.sum()
    coefficients = regress_all(design, outcome, weight, signs)
    by_fold, shares = np.zeros((*coefficients.shape[:2], fold.max() + 1)), np.bincount(fold, weight)
    for index in np.flatnonzero(shares < 1):
        others = fold != index
        trained = regress_all(design[others], outcome[others], weight[others], signs, coefficients[0])
        by_fold[..., index] = log_likelihoods(design[~others], outcome[~others], trained) @ weight[~others]
    held_out = by_fold.sum(axis=2)
    gaps = by_fold[1, held_out[1].argmax()] - by_fold
    error = np.sqrt(
        ((gaps - gaps.sum(axis=2, keepdims=True) * shares) ** 2).sum(axis=2) * len(shares) / (len(shares) - 1)
    )
    means = pd.DataFrame(
        {
            "position": place,
            "minute": minute,
            "observed": outcome,
            "predicted": 1 / (1 + np.exp(-np.clip(design @ coefficients[1, -1], -50, 50))),
        }
    )
    maps = means[weight > 0].groupby(["position", "minute"]).mean().to_xarray()
    training = np.array([[log_likelihoods(design, outcome, own) @ weight for own in side] for side in coefficients])
    by_model = {"training": training, "held_out": held_out, "behind": gaps.sum(axis=2), "behind_error": error}
    variables = {name: (("signs", "factors"), values) for name, values in by_model.items()}
    return maps.assign(variables).assign(
        coefficient=(("signs", "factors", "term"), coefficients), rows=len(rows), uncovered=(~is_covered).sum()
    )
