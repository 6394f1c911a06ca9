"""An invented stripe of expression, for simulations. Positions are in % of egg length, and times in minutes."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

CENTRE = 42.0
_HALF_FIELD = 10.0
_PIXELS_PER_PERCENT = 25.0


def nuclei(count: int, random: np.random.Generator) -> xr.Dataset:
    """One embryo's nuclei. Its stripe is a little off centre and tilted, and `offset` is the distance from it."""
    along, across = random.uniform(-_HALF_FIELD, _HALF_FIELD, count), random.uniform(-5, 5, count)
    angle = np.radians(random.uniform(-10, 10))
    offset = (along - random.uniform(-1.5, 1.5)) * np.cos(angle) + across * np.sin(angle)
    inside = np.exp(-0.5 * (offset / 3) ** 2)
    opens = np.maximum(random.normal(8, 2, count), 1)
    length = (9 + 28 * inside) * random.lognormal(0, 0.15, count) * (random.random(count) < 0.7 + 0.25 * inside)
    columns = {
        "position": CENTRE + along,
        "x": _PIXELS_PER_PERCENT * (along + _HALF_FIELD),
        "y": _PIXELS_PER_PERCENT * (across + 5),
        "offset": offset,
        "opens": opens,
        "closes": opens + length,
        "boost": 0.45 + 0.55 * inside,
    }
    return xr.Dataset({name: ("trace", values) for name, values in columns.items()})


def factor_table() -> pd.DataFrame:
    """Two repressors that close in on the stripe from either side, and an activator with no part in it."""
    time, position = (axis.ravel() for axis in np.meshgrid(np.arange(0.0, 2700, 120), np.arange(25.0, 60)))
    growth = time / 2400
    levels = {
        "Front": growth * expit((CENTRE - 4 - position) / 1.5),
        "Back": growth * expit((position - CENTRE - 4) / 1.5),
        "Broad": expit((48 - position) / 6),
    }
    return pd.concat(
        pd.DataFrame({"factor": name, "time": time, "position": position, "value": level})
        for name, level in levels.items()
    )
