"""What a result was made from."""

import hashlib
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from stripewise._version import __version__


def digest(*parts: Any) -> str:
    """SHA-256 of arrays and of anything that JSON can hold."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(f"{part.dtype.str}{part.shape}".encode())
            total.update(part.tobytes())
        else:
            total.update(json.dumps(part, sort_keys=True, default=plain).encode())
    return total.hexdigest()


def plain(value: Any) -> Any:
    """What JSON should store for NumPy's numbers and arrays."""
    return value.tolist()


@dataclass(frozen=True)
class Provenance:
    """Settings, seed and inputs. An input is (where it came from, digest of its content as read)."""

    settings: Mapping[str, Any]
    inputs: Mapping[str, tuple[str, str]]
    seed: int | None = None

    @property
    def fingerprint(self) -> str:
        """Equal only for runs that must give the same result, wherever their files lie."""
        contents = {name: content for name, (_, content) in self.inputs.items()}
        return digest(__version__, self.settings, contents, self.seed)[:24]

    def record(self) -> dict[str, Any]:
        """All of it, with the software and the time."""
        libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
        return {
            "version": __version__,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "seed": self.seed,
            "settings": dict(self.settings),
            "inputs": {name: {"source": where, "sha256": sha} for name, (where, sha) in self.inputs.items()},
            "environment": {"python": platform.python_version(), **libraries},
        }
