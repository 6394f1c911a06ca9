"""The `bursts pattern` analysis: how single nuclei make a stripe of mRNA."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.bursts.accumulation import STRATEGIES, Tallies, contributions
from stripewise.bursts.census import Census, take_census
from stripewise.bursts.options import Calibration, Stripe
from stripewise.bursts.reading import TracesLike
from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, counted, require_range
from stripewise.core.provenance import Provenance, digest
from stripewise.core.results import Result, long_table
from stripewise.core.tables import TableLike, read_table
from stripewise.core.tasks import random_stream

_RESAMPLES = 300
_LIFETIMES = (1.0, 3.0, 7.0, 15.0, 30.0, np.inf)
_NUCLEUS_COLUMNS = (
    "embryo",
    "nucleus",
    "position",
    "t_on",
    "t_off",
    "mean_signal",
    "active",
    "tracked",
    "timed",
    "screen",
)
_WORDS = {"rate": "the loading rate", "window": "the time window", "fraction": "the fraction of active nuclei"}


class Pattern(Result):
    """Time windows, loading and accumulated mRNA across a stripe."""

    kind = "bursts pattern"

    @property
    def profiles(self) -> pd.DataFrame:
        """Each quantity by position, with its 95% interval. Times are in minutes."""
        return long_table(self.data, ["estimate", "low", "high"])

    @property
    def nuclei(self) -> pd.DataFrame:
        """Each nucleus's registered position, its time window, and any screen that it fails."""
        return pd.DataFrame({name: self.data[f"each_{name}"].values for name in _NUCLEUS_COLUMNS})

    def headline(self) -> str:
        summary, shares = self.summary, self.summary["contributions"]
        text = (
            f"Across {counted(summary['embryos'], 'embryo')}, nuclei turn on at {summary['onset']:.1f}"
            f" \u00b1 {summary['onset_sd']:.1f} min."
            f" They stay on for {summary['window_centre']:.0f} min at the centre and"
            f" {summary['window_flanks']:.0f} min at the flanks."
        )
        if not shares:
            return text
        parts = (f"{shares[name]:.0%} from {_WORDS[name]}" for name in sorted(shares, key=shares.get, reverse=True))
        return f"{text} The stripe of mRNA at {self.settings['at']:g} min comes {', '.join(parts)}."

    def tables(self) -> dict[str, pd.DataFrame]:
        registered = {"embryo": self.data["spot_embryo"], "nucleus": self.data["spot_nucleus"]}
        registered |= {name: self.data[f"spot_{name}"] for name in ("time", "signal", "position")}
        return {
            "profiles": self.profiles,
            "mrna": long_table(self.data, ["mrna"]),
            "contributions": long_table(self.data, ["share", "share_low", "share_high"]),
            "embryos": long_table(self.data, ["centre", "angle"]),
            "screens": self.nuclei,
            "registered": pd.DataFrame({name: column.values for name, column in registered.items()}),
        }


def pattern(
    traces: TracesLike,
    *,
    nuclei: TracesLike | None = None,
    stripe: Stripe | None = None,
    calibration: Calibration | None = None,
    lifetime: float = 7.0,
    at: float = 40.0,
    measured: TableLike | None = None,
    frame: float | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Pattern:
    """Measure each nucleus's time window and loading, and split the stripe of mRNA into its causes.

    Parameters
    ----------
    traces, frame, columns
        As for `fit`, with positions, and with x and y if the stripe's tilt is to be found.
    nuclei
        The tracks of all nuclei, silent ones included, named as in the traces.
    stripe
        How embryos are registered, and which nuclei count.
    calibration
        What turns a signal into polymerases.
    lifetime, at
        The mRNA's lifetime, and the time of the pattern, in minutes.
    measured
        A table of position, from the stripe's centre, and value: a measured profile to show beside the predicted one.
    """
    stripe, calibration = stripe or Stripe(), calibration or Calibration()
    require_range("lifetime", lifetime, 0.1, np.inf)
    census = take_census(traces, nuclei, stripe, frame, columns)
    require_range("at, in minutes within the movies,", at, 1, census.frames["time"].max())
    tallies = Tallies.of(census, stripe.reach)
    lifetimes, per_minute = sorted({lifetime, *_LIFETIMES}), calibration.signal_per_loading()

    def measure(weights: Floats) -> tuple[dict[str, Floats], Floats]:
        profiles = tallies.profiles(weights)
        if per_minute:
            profiles["loading_rate"] = profiles["mean_signal"] / per_minute
        return profiles, np.array([contributions(tallies.mrna(weights, at, own)) for own in lifetimes])

    everyone = np.ones(tallies.n_units)
    profiles, shares = measure(everyone)
    draws = random_stream(seed, "pattern").multinomial(tallies.n_units, everyone / tallies.n_units, _RESAMPLES)
    resampled = [measure(weights.astype(float)) for weights in draws]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A bin without nuclei has no interval.
        low, high = np.nanquantile([list(own.values()) for own, _ in resampled], [0.025, 0.975], axis=0)
        share_low, share_high = np.nanquantile([own for _, own in resampled], [0.025, 0.975], axis=0)
    mrna, inputs = tallies.mrna(everyone, at, lifetime), dict(census.inputs)
    if measured is not None:
        mrna["measured"], inputs["measured"] = _measured(
            measured, np.where(np.isfinite(mrna["all"]), tallies.positions, np.nan)
        )
    by_position, by_strategy = ("quantity", "position"), ("lifetime", "strategy")
    variables = {
        "estimate": (by_position, list(profiles.values())),
        "low": (by_position, low),
        "high": (by_position, high),
        "share": (by_strategy, shares),
        "share_low": (by_strategy, share_low),
        "share_high": (by_strategy, share_high),
        "mrna": (("cause", "position"), list(mrna.values())),
        "activity": (("position", "minute"), tallies.activity(everyone)),
        "timed": ("position", everyone @ tallies.by_bin["timed"]),
    }
    labels = {"quantity": list(profiles), "position": tallies.positions, "minute": tallies.times, "cause": list(mrna)}
    data = xr.Dataset(variables, coords=labels | {"lifetime": lifetimes, "strategy": STRATEGIES})
    data = xr.merge([data, census.to_dataset(), _each_nucleus(census)])
    summary = census.summary() | _summary(census, stripe) | {"polymerase": calibration.one_polymerase()}
    own = shares[lifetimes.index(lifetime)]
    summary["contributions"] = dict(zip(STRATEGIES, own, strict=True)) if np.isfinite(own).all() else {}
    cautions = census.cautions()
    if (cut_short := np.nanmax(profiles["on_at_end"], initial=0)) > 0.25:
        cautions.append(
            f"Up to {cut_short:.0%} of the nuclei at a position are still on when their movie ends, so"
            " their windows are longer."
        )
    settings = {
        "stripe": asdict(stripe),
        "calibration": asdict(calibration),
        "lifetime": min(lifetime, 1e300),
        "at": at,
    }
    return Pattern.create(data, Provenance(settings, inputs, seed), summary, cautions)


def _summary(census: Census, stripe: Stripe) -> dict[str, Any]:
    nuclei = census.nuclei
    onsets, timed = nuclei["t_on"][nuclei["tracked"] & nuclei["active"]], nuclei[nuclei["timed"]]
    distance, window = timed["position"].abs(), timed["t_off"] - timed["t_on"]
    return {
        "onset": onsets.mean(),
        "onset_sd": onsets.std(ddof=0),
        "window_centre": window[distance <= max(1.5, distance.min())].mean(),
        "window_flanks": window[distance >= min(stripe.reach - 2.5, distance.max())].mean(),
    }


def _each_nucleus(census: Census) -> xr.Dataset:
    """The nuclei, and the traces with each one's registered position."""

    def stored(column: pd.Series) -> Any:
        return column.to_numpy() if pd.api.types.is_numeric_dtype(column) else column.to_numpy(str)

    spots = census.registered.table
    variables = {f"each_{name}": ("each", stored(census.nuclei[name])) for name in _NUCLEUS_COLUMNS}
    return xr.Dataset(
        variables
        | {
            f"spot_{name}": ("spot", stored(spots[name]))
            for name in ("embryo", "nucleus", "time", "signal", "position")
        }
    )


def _measured(measured: TableLike, positions: Floats) -> tuple[Floats, tuple[str, str]]:
    table = read_table(measured, what="the measured profile", key=("position",), without_header=("position", "value"))
    rows = table.numbers([table.column("position", "x"), table.column("value", "mrna", "level")])
    where, value = rows[np.argsort(rows[:, 0])].T
    profile = np.interp(positions, where, value, left=np.nan, right=np.nan)
    if np.isnan(profile[np.isfinite(positions)]).any() or not np.nansum(profile) > 0:
        cause = (
            f"the profile covers {where[0]:g} to {where[-1]:g}, and should be positive from"
            f" {np.nanmin(positions):g} to {np.nanmax(positions):g}"
        )
        raise InputError(cause, "Measure its positions from the stripe's centre, in % of egg length.", table.source)
    return profile / np.nansum(profile), (table.source, digest(rows))
