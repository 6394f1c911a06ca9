"""The pattern of mRNA that the nuclei's activity predicts, and what shapes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stripewise.bursts.census import Census
from stripewise.core.arrays import Floats

STRATEGIES = ["rate", "window", "fraction"]
STEP = 0.5  # minutes


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to average."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


@dataclass(frozen=True)
class Tallies:
    """Sums over each unit's nuclei in bins of 1% of egg length, so that resampling the units is a weighted sum.

    `by_bin` holds [unit, position] and `by_step` [unit, position, time].
    """

    positions: Floats
    times: Floats
    by_bin: dict[str, Floats]
    by_step: dict[str, Floats]

    @classmethod
    def of(cls, census: Census, reach: float) -> "Tallies":
        positions, nuclei = np.arange(-int(reach), int(reach) + 1.0), census.nuclei.assign(unit=census.units())
        nuclei = nuclei.assign(bin=(nuclei["position"].round() + int(reach)))
        nuclei = nuclei[nuclei["tracked"] & nuclei["bin"].between(0, len(positions) - 1)]
        nuclei["unit"] = pd.factorize(nuclei["unit"])[0]
        times, shape = (
            np.arange(0, census.frames["time"].max() + STEP, STEP),
            (nuclei["unit"].max() + 1, len(positions)),
        )
        nuclei["cell"], timed = (nuclei["unit"] * len(positions) + nuclei["bin"]).astype(int), nuclei["timed"]
        counts = {
            "tracked": nuclei["tracked"],
            "active": nuclei["active"],
            "timed": timed,
            "on_at_end": timed & nuclei["on_at_end"],
        }
        counts |= {name: nuclei[name].where(timed, 0).fillna(0) for name in ("t_on", "t_off", "mean_signal")}
        by_bin = {name: np.bincount(nuclei["cell"], own, np.prod(shape)).reshape(shape) for name, own in counts.items()}
        frames = census.frames[census.frames["time"] >= 0].join(
            nuclei[["cell", "active", "t_on", "t_off"]], on="nucleus_index", how="inner"
        )
        cell = frames["cell"] * len(times) + np.floor(frames["time"] / STEP).astype(int)
        is_open = frames["time"].between(frames["t_on"] - 0.01, frames["t_off"] + 0.01)
        sums: dict[str, Any] = {
            "seen": np.ones(len(frames)),
            "signal": frames["signal"],
            "ever": frames["active"],
            "open": is_open,
        }
        by_step: dict[str, Any] = {
            name: np.bincount(cell, own, np.prod(shape) * len(times)).reshape(*shape, -1) for name, own in sums.items()
        }
        return cls(positions, times, by_bin, by_step)

    @property
    def n_units(self) -> int:
        return len(self.by_bin["tracked"])

    def profiles(self, weights: Floats) -> dict[str, Floats]:
        """What the nuclei do, by position."""
        total = {name: weights @ sums for name, sums in self.by_bin.items()}
        means = {name: ratio(total[name], total["timed"]) for name in ("t_on", "t_off", "mean_signal", "on_at_end")}
        return means | {
            "window": means["t_off"] - means["t_on"],
            "fraction_active": ratio(total["active"], total["tracked"]),
        }

    def activity(self, weights: Floats, top: str = "signal", bottom: str = "seen") -> Floats:
        """A mean over nuclei, [position, time]. A step without any frame takes the value before it."""
        means = ratio(*(np.tensordot(weights, self.by_step[name], 1) for name in (top, bottom)))
        return pd.DataFrame(means).ffill(axis=1).fillna(0).to_numpy()

    def mrna(self, weights: Floats, at: float, lifetime: float) -> dict[str, Floats]:
        """The whole pattern at a time, and that of each strategy alone. Each sums to 1 over the positions."""
        age = at - (self.times + STEP / 2)
        kept = np.where(age > 0, np.exp(-np.maximum(age, 0) / lifetime), 0)
        profiles, window = self.profiles(weights), self.activity(weights, "open", "ever") @ kept
        patterns = {
            "all": self.activity(weights) @ kept,
            "rate": profiles["mean_signal"],
            "window": window,
            "fraction": profiles["fraction_active"],
        }
        patterns["rate and window"] = patterns["rate"] * window
        is_known = np.isfinite(patterns["rate"])
        return {name: ratio(np.where(is_known, own, np.nan), own[is_known].sum()) for name, own in patterns.items()}


def contributions(patterns: dict[str, Floats]) -> Floats:
    """Each strategy's share of the stripe.

    The pattern is nearly the product of the three, so their logs add up. A share is the slope of one's log on
    that sum, across positions, and the shares sum to 1.
    """
    parts = np.array([patterns[name] for name in STRATEGIES])
    logs = np.log(parts[:, (parts > 0).all(axis=0)])
    if logs.shape[1] < 2:
        return np.full(len(STRATEGIES), np.nan)
    logs -= logs.mean(axis=1, keepdims=True)
    return ratio(logs @ logs.sum(axis=0), np.asarray(logs.sum(axis=0) @ logs.sum(axis=0)))
