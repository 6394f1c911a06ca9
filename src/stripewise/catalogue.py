"""Every kind of result, and `load`."""

import pkgutil

from stripewise.core.errors import InputError, quote
from stripewise.core.results import Result, read_dataset
from stripewise.core.text import PathLike

# Named, not imported, so that opening one method's result does not load the other methods.
RESULT_CLASSES = {
    "sites": "stripewise.sequence.annotation:Sites",
    "enhancer fit": "stripewise.enhancer.fit_result:EnhancerFit",
    "enhancer predict": "stripewise.enhancer.prediction:Prediction",
    "enhancer knockdown": "stripewise.enhancer.knockdowns:Knockdown",
    "enhancer simulate": "stripewise.enhancer.simulation:Simulation",
    "bursts fit": "stripewise.bursts.fit_result:BurstFit",
    "bursts decode": "stripewise.bursts.decoding:Decoding",
    "bursts dwell": "stripewise.bursts.dwelling:Dwell",
    "bursts simulate": "stripewise.bursts.simulation:Simulation",
    "bursts pattern": "stripewise.bursts.patterning:Pattern",
    "bursts inputs": "stripewise.bursts.regulation:Regulation",
}


def load(path: PathLike) -> Result:
    """Open any saved result, given its folder or its `result.nc`."""
    data = read_dataset(path)
    kind = str(data.attrs["kind"])
    if kind not in RESULT_CLASSES:
        raise InputError(f"this release knows no result of {quote(kind)}", "Upgrade Stripewise to open it.", str(path))
    result: Result = pkgutil.resolve_name(RESULT_CLASSES[kind])(data)
    return result
