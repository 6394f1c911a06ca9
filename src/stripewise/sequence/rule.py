"""What counts as a binding site."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from stripewise.core.errors import InputError, require_range


@dataclass(frozen=True, kw_only=True)
class SiteRule:
    """The threshold, given in one of three ways, and how words are scored.

    Parameters
    ----------
    min_bits
        Keep words whose log-odds score is at least this many bits.
    p_value
        Keep words whose score a random word reaches with at most this probability, on one strand.
    energy_fraction
        Keep words whose score is within this fraction of the motif's best score, as GEMSTAT does.
    background
        The base composition that scores are relative to: uniform, input (that of the sequences), a GC
        fraction such as 0.41, or frequencies A,C,G,T.
    pseudocount
        The mean count added to each base of a motif. By default the motif file's own, or else 0.25.
    skip_masked
        Find no sites in lower-case (soft-masked) sequence.
    """

    min_bits: float | Mapping[str, float] | None = None
    p_value: float | Mapping[str, float] | None = None
    energy_fraction: float | Mapping[str, float] | None = None
    background: str = "uniform"
    pseudocount: float | None = None
    skip_masked: bool = False

    def __post_init__(self) -> None:
        if len(self.thresholds) > 1:
            raise InputError("the site threshold is given in two ways", f"Keep one of {list(self.thresholds)}.")
        limits = {"min_bits": (-1000, 1000), "p_value": (1e-30, 1), "energy_fraction": (0, 100)}
        for unit, threshold in self.thresholds.items():
            for value in threshold.values() if isinstance(threshold, Mapping) else [threshold]:
                require_range(unit, value, *limits[unit])
        if self.pseudocount is not None:
            require_range("pseudocount", self.pseudocount, 0, 1e6)

    @property
    def thresholds(self) -> dict[str, float | Mapping[str, float]]:
        """The threshold by its unit; empty where the analysis should use its default."""
        given = {"min_bits": self.min_bits, "p_value": self.p_value, "energy_fraction": self.energy_fraction}
        return {unit: value for unit, value in given.items() if value is not None}

    @staticmethod
    def of(threshold: "SiteRule | float | None") -> "SiteRule":
        """A bare number is a threshold in bits."""
        return threshold if isinstance(threshold, SiteRule) else SiteRule(min_bits=threshold)

    def over(self, base: "SiteRule") -> "SiteRule":
        """This rule, with what it leaves at its default taken from `base`."""
        merged = asdict(base)
        if self.thresholds:
            merged.update(dict.fromkeys(base.thresholds))
        merged.update({name: value for name, value in asdict(self).items() if value != getattr(SiteRule, name)})
        return SiteRule(**merged)

    def describe(self) -> str:
        """The threshold in words."""
        ((unit, value),) = self.thresholds.items()
        wording = {"min_bits": "{} bits", "p_value": "p = {}", "energy_fraction": "{} as an energy fraction"}
        return "set for each motif" if isinstance(value, Mapping) else wording[unit].format(f"{value:g}")
