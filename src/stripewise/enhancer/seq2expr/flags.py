"""GEMSTAT's command-line flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stripewise.core.errors import InputError, quote, require_choice
from stripewise.enhancer.options import CooperativityForm, Model, ModelName

Choice = TypeVar("Choice")

_REQUIRED = ("-s", "-e", "-m", "-f", "-fo")
_SWITCHES = ("-onebeta", "-oq", "-no_gt_out")
_WITH_VALUE = (
    *_REQUIRED,
    *("-a", "-c", "-i", "-r", "-p", "-po", "-ff", "-ft", "-lower_bound", "-upper_bound", "-train_weights"),
    *("-o", "-oo", "-int", "-mc", "-ct", "-rt", "-sigma", "-et", "-na", "--seed"),
)
_UNSUPPORTED = ("-l1", "-l2", "-df", "-rs", "-wt")
_MODELS: dict[str, ModelName] = {
    "Logistic": "logistic",
    "Direct": "direct",
    "ChrMod_Unlimited": "chrmod-unlimited",
    "ChrMod_Limited": "chrmod-limited",
    "Quenching": "quenching",
    "Markov": "markov",
}
_FORMS: dict[str, CooperativityForm] = {"Binary": "binary", "Gaussian": "gaussian", "Helical": "helical"}
_OBJECTIVES = {"SSE": "rms", "Weighted_SSE": "rms", "Corr": "correlation", "PGP": "pgp"}


@dataclass(frozen=True)
class Flags:
    """The flags that were given. A switch has an empty value."""

    given: dict[str, str]

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Flags":
        # An option parser would read GEMSTAT's "-rs" as "-r s", so flags are matched whole.
        given, remaining = {}, iter(arguments)
        for flag in remaining:
            if flag in _UNSUPPORTED:
                raise InputError(f"GEMSTAT's flag {flag} is not supported", "Remove it.")
            if flag not in _SWITCHES + _WITH_VALUE:
                raise InputError(f"{quote(flag)} is not a flag", f"The flags are {' '.join(_WITH_VALUE + _SWITCHES)}.")
            value = "" if flag in _SWITCHES else next(remaining, None)
            if value is None or value in _SWITCHES + _WITH_VALUE:
                raise InputError(f"{flag} has no value", "Put one after it.")
            given[flag] = value
        if missing := [flag for flag in _REQUIRED if flag not in given]:
            remedy = "Give -s SEQUENCES -e EXPRESSION -m MOTIFS -f FACTORS -fo OUTPUT."
            raise InputError(f"the command lacks {', '.join(missing)}", remedy)
        return cls(given)

    def __contains__(self, flag: str) -> bool:
        return flag in self.given

    def __getitem__(self, flag: str) -> str:
        return self.given[flag]

    def number(self, flag: str, default: float) -> float:
        try:
            value = float(self.given.get(flag, default))
        except ValueError:
            value = -1
        if not 0 <= value < 2**63:
            raise InputError(f"{flag} cannot be {quote(self[flag])}", "Give a number that is not negative.")
        return value

    def _choice(self, flag: str, choices: Mapping[str, Choice]) -> Choice:
        """The first choice is the default, and letter case does not matter."""
        spellings = {name.lower(): name for name in choices}
        value = self.given.get(flag, next(iter(choices)))
        name = spellings.get(value.lower(), value)
        require_choice(flag, name, list(choices))
        return choices[name]

    @property
    def objective(self) -> str:
        return self._choice("-oo", _OBJECTIVES)

    @property
    def is_weighted(self) -> bool:
        weighted = self.given.get("-oo", "").lower() == "weighted_sse"
        if weighted != ("-train_weights" in self):
            raise InputError("-train_weights and -oo Weighted_SSE go together", "Give both or neither.")
        return weighted

    @property
    def model(self) -> Model:
        return Model(
            name=self._choice("-o", _MODELS),
            cooperativity_form=self._choice("-int", _FORMS),
            cooperativity_range=int(self.number("-ct", 50)),
            cooperativity_sigma=self.number("-sigma", 50),
            repression_range=int(self.number("-rt", 0)),
            max_contacts=int(self.number("-mc", 1)),
        )
