"""The one place that sets Numba's options."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_LANES_VERSION = zlib.crc32(Path(__file__).with_name("lanes.py").read_bytes())


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL and is cached on disk.

    The cache only notices edits to the kernel's own file, so keep its callees there or in `lanes`, whose
    version is made part of the cached name.
    """
    function.__qualname__ += f"_{_LANES_VERSION:x}"
    # Fused multiply-adds only: fastmath=True would drop NaN checks and reorder sums.
    compiled = numba.jit(nopython=True, nogil=True, error_model="numpy", fastmath={"contract"})(function)
    with suppress(RuntimeError):  # No folder is writable: compile in every run instead.
        compiled.enable_caching()
    return cast(Function, compiled)
