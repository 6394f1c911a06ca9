"""Results: labelled arrays with their provenance, saved as one versioned NetCDF file."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
import xarray as xr

from stripewise.core.errors import InputError
from stripewise.core.files import RESULT_FILE, SUMMARY_FILE, OutputFolder
from stripewise.core.provenance import Provenance, plain
from stripewise.core.tables import csv_text
from stripewise.core.text import PathLike

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """What an analysis found. `data` holds all of it."""

    data: xr.Dataset

    kind: ClassVar[str]

    @classmethod
    def create(
        cls, data: xr.Dataset, provenance: Provenance, summary: Mapping[str, Any], cautions: Sequence[str] = ()
    ) -> Self:
        """Stamp the arrays with what every result carries."""
        stamps = {"provenance": provenance.record(), "summary": dict(summary), "cautions": list(cautions)}
        as_json = {name: json.dumps(value, default=plain, allow_nan=False) for name, value in stamps.items()}
        return cls(data.assign_attrs(kind=cls.kind, format_version=FORMAT_VERSION, **as_json))

    @classmethod
    def open(cls, saved: "Self | PathLike") -> Self:
        """This kind of result, from memory or from its folder."""
        data = saved.data if isinstance(saved, Result) else read_dataset(saved)
        if data.attrs["kind"] != cls.kind:
            cause = f"this is the result of `{data.attrs['kind']}`"
            source = "" if isinstance(saved, Result) else str(saved)
            raise InputError(cause, f"Give the result of `{cls.kind}`.", source)
        return cls(data)

    @property
    def summary(self) -> dict[str, Any]:
        """The headline figures."""
        return dict(json.loads(self.data.attrs["summary"]))

    @property
    def cautions(self) -> list[str]:
        """Reasons not to trust the answer, in plain words."""
        return list(json.loads(self.data.attrs["cautions"]))

    @property
    def provenance(self) -> dict[str, Any]:
        """Version, seed, settings, and the source and hash of each input."""
        return dict(json.loads(self.data.attrs["provenance"]))

    @property
    def settings(self) -> dict[str, Any]:
        """The options that the analysis ran with."""
        return dict(self.provenance["settings"])

    @abstractmethod
    def headline(self) -> str:
        """The answer, in a sentence or two."""

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """Tables by name. Each is saved as CSV."""

    def files(self) -> dict[str, str | bytes]:
        """The content of the result's folder, but for the report."""
        summary = json.dumps(self.summary | {"cautions": self.cautions}, indent=2) + "\n"
        tables = {f"{name}.csv": csv_text(table) for name, table in self.tables().items()}
        return {RESULT_FILE: bytes(self.data.to_netcdf(engine="h5netcdf")), SUMMARY_FILE: summary, **tables}

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the result and its tables. `stripewise.report(folder)` adds the page of figures."""
        OutputFolder(folder, force=force).publish(self.files())

    def __repr__(self) -> str:
        return "\n".join([self.headline(), *(f"Caution: {caution}" for caution in self.cautions)])


def read_dataset(path: PathLike) -> xr.Dataset:
    """The arrays of a saved result, given its folder or its `result.nc`."""
    file = Path(path) / RESULT_FILE if Path(path).is_dir() else Path(path)
    if not file.is_file():
        remedy = "Give the --out folder of an earlier run. If that run was stopped, run it again to finish it."
        raise InputError("there is no finished result here", remedy, str(path))
    unreadable = InputError("this is not a Stripewise result, or it is damaged", "Check the path.", str(file))
    try:
        data = xr.load_dataset(file, engine="h5netcdf")
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise unreadable from error
    if not {"kind", "format_version"} <= data.attrs.keys():
        raise unreadable
    if data.attrs["format_version"] > FORMAT_VERSION:
        raise InputError("a newer release saved this result", "Upgrade Stripewise to open it.", str(file))
    return data.drop_encoding()


def long_table(data: xr.Dataset, names: Sequence[str]) -> pd.DataFrame:
    """Variables as columns, with a row for each combination of the first one's labels."""
    dimensions = data[names[0]].dims
    return data[list(names)].to_dataframe(dim_order=dimensions).reset_index()
