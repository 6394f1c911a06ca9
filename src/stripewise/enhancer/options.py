"""The options of an enhancer fit. The command line takes its defaults from here, so nothing slow is imported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from stripewise.core.errors import require_choice, require_range

if TYPE_CHECKING:
    from stripewise.core.text import PathLike
    from stripewise.enhancer.fit_result import EnhancerFit

ModelName = Literal["direct", "chrmod-unlimited", "chrmod-limited", "quenching", "logistic", "markov"]
CooperativityForm = Literal["binary", "gaussian", "helical"]
ObjectiveName = Literal["correlation", "rms", "wpgp"]
Scale = Literal["each", "shared"]
HoldOut = Literal["enhancer", "gene"]

MAX_RANGE = 10_000


@dataclass(frozen=True)
class Model:
    """A model and its fixed settings. Distances are in base pairs, from the start of a site to the next.

    Parameters
    ----------
    name
        How bound factors set expression.
    cooperativity_form
        How cooperativity depends on distance.
    cooperativity_range
        Sites cooperate when they are closer than this.
    cooperativity_sigma
        The width of the gaussian form.
    repression_range
        How far a repressor reaches in the chrmod and quenching models.
    max_contacts
        How many activators can touch the basal machinery at once, in chrmod-limited and quenching.
    """

    name: ModelName = "direct"
    cooperativity_form: CooperativityForm = "binary"
    cooperativity_range: int = 50
    cooperativity_sigma: float = 50.0
    repression_range: int = 150
    max_contacts: int = 1

    def __post_init__(self) -> None:
        require_choice("the model", self.name, get_args(ModelName))
        require_choice("cooperativity_form", self.cooperativity_form, get_args(CooperativityForm))
        require_range("cooperativity_range", self.cooperativity_range, 0, MAX_RANGE)
        require_range("cooperativity_sigma", self.cooperativity_sigma, 0.1, 1e6)
        require_range("repression_range", self.repression_range, 0, MAX_RANGE)
        require_range("max_contacts", self.max_contacts, 1, 100)


@dataclass(frozen=True, kw_only=True)
class Search:
    """What is fitted, and how hard to look.

    Parameters
    ----------
    starts
        How many random starting points to optimise from.
    bounds
        Bounds (low, high) by parameter, such as "binding:bcd", or by kind, such as "binding".
    fixed
        Values of parameters, or kinds, that are not fitted.
    around
        An earlier fit, or its folder. Parameters start from its values and stay within the band around them.
    band
        How many fold a parameter may move from the earlier fit.
    scale
        Whether each sequence's prediction has its own scale, or all share one (objective rms only).
    """

    starts: int = 16
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    around: "EnhancerFit | PathLike | None" = None
    band: float = 2.0
    scale: Scale = "each"

    def __post_init__(self) -> None:
        require_range("starts", self.starts, 1, 100_000)
        require_range("band", self.band, 1, 1e6)
        require_choice("scale", self.scale, get_args(Scale))


@dataclass(frozen=True)
class Validation:
    """Cross-validation. Each fold is fitted from scratch, just as the whole set is.

    Parameters
    ----------
    folds
        The number of folds; 0 turns cross-validation off.
    shuffles
        How many times to deal the folds anew.
    hold_out
        What is held out together. By default genes if they are given, and otherwise enhancers.
    """

    folds: int = 10
    shuffles: int = 1
    hold_out: HoldOut | None = None

    def __post_init__(self) -> None:
        if self.folds != 0:
            require_range("folds, unless 0,", self.folds, 2, 10_000)
        require_range("shuffles", self.shuffles, 1, 1000)
        if self.hold_out is not None:
            require_choice("hold_out", self.hold_out, get_args(HoldOut))
