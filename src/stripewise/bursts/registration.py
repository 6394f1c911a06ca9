"""Puts embryos on one axis, measured from the centre of each one's stripe."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stripewise.bursts.options import Stripe
from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, quote

_ANGLES = np.arange(-15.0, 15.25, 0.5)
_STEP = 0.05


class Axis(NamedTuple):
    """One embryo's stripe. `plane` takes (x, y, 1) to position and to the distance across the axis."""

    centre: float
    angle: float
    plane: Floats | None

    def offsets(self, rows: pd.DataFrame, scale: float) -> Floats:
        """How far each row lies from the stripe's centre line, towards the posterior."""
        if self.plane is None or rows["x"].isna().all():
            return np.asarray(rows["position"] * scale - self.centre)
        along, across = self.plane @ np.array([rows["x"], rows["y"], np.ones(len(rows))])
        return np.asarray(
            (along - self.centre) * np.cos(np.radians(self.angle)) + across * np.sin(np.radians(self.angle))
        )


def find_axis(spots: pd.DataFrame, stripe: Stripe, embryo: str) -> Axis:
    """The band that holds most of one embryo's mature signal, over positions and tilts."""
    spots = spots[spots["position"].notna() & spots["signal"].notna()]
    position, place = spots["position"].to_numpy() * stripe.position_scale, f"embryo {quote(embryo)}"
    if not len(spots):
        raise InputError("no spot has a position", "Name that column with --columns position=NAME.", place=place)
    if not stripe.stripe_width < np.ptp(position) < 1000:
        cause = f"the positions span {np.ptp(position):.3g}, and the stripe should be {stripe.stripe_width:g} wide"
        raise InputError(cause, "Give them in % of egg length; for fractions, pass --position-scale 100.", place=place)
    if not stripe.register:
        return Axis(0.0, 0.0, None)
    weight = np.maximum(spots["signal"].to_numpy(), 0) * (spots["time"].to_numpy() >= 60 * stripe.mature)
    if not weight.any():
        raise InputError(f"there is no signal after {stripe.mature:g} minutes", "Lower --mature.", place=place)
    plane, pixels = None, np.array([spots["x"], spots["y"], np.ones(len(spots))])
    if np.isfinite(pixels).all() and np.linalg.matrix_rank(pixels) == 3:
        slope_x, slope_y, _ = along = np.linalg.lstsq(pixels.T, position, rcond=None)[0]
        plane = np.array([along, [-slope_y, slope_x, slope_y * pixels[0].mean() - slope_x * pixels[1].mean()]])
    candidates = []
    for angle in _ANGLES if plane is not None else [0.0]:
        offset = Axis(0.0, angle, plane).offsets(spots, stripe.position_scale)
        lowest = offset.min() - stripe.stripe_width
        held = np.bincount(((offset - lowest) / _STEP).round().astype(int), weight)
        # Soft edges keep the best band from jumping as single nuclei cross them.
        held = np.convolve(
            np.convolve(held, np.ones(2 * int(stripe.stripe_width / _STEP / 2) + 1), "same"), np.hanning(41), "same"
        )
        candidates.append((held.max(), (lowest + _STEP * held.argmax()) / np.cos(np.radians(angle)), angle))
    _, centre, angle = max(candidates)
    return Axis(float(centre), float(angle), plane)


def is_at_edge(axis: Axis) -> bool:
    return bool(abs(axis.angle) == _ANGLES[-1])
