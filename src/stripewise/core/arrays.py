"""Short names for the array types in annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Arrays = dict[str, NDArray[Any]]


def offsets_of(counts: Ints | list[int]) -> Ints:
    """Where each of several consecutive runs starts, followed by where the last one ends."""
    return np.concatenate(([0], np.cumsum(counts))).astype(np.int64)
