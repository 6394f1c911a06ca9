"""MATLAB files, of version 5 or 7.3."""

import warnings
from collections.abc import Sequence
from typing import Any

from stripewise.core.errors import InputError
from stripewise.core.text import PathLike


def read_variables(path: PathLike, names: Sequence[str]) -> dict[str, Any]:
    """Those of the named variables that the file holds."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about objects in other fields, and pandas.
            import matio

            return dict(matio.load_from_mat(str(path), variable_names=list(names)))
    except Exception as error:  # A damaged file fails anywhere in SciPy's or HDF5's parser.
        raise InputError(
            f"cannot be read as a MATLAB file ({error})", "Check the path and the file.", str(path)
        ) from error
