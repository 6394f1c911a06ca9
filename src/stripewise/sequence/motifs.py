"""Motifs, their scores and the chance of those scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, listing, quote, suggestion

DEFAULT_PSEUDOCOUNT = 0.25
MAX_MOTIF_LENGTH = 100

# Energies are rounded down to this step, in nats, so a p-value is never too small.
_ENERGY_STEP = 5e-4


@dataclass(frozen=True)
class Motif:
    """`counts` is [position, base], the bases in the order A, C, G, T. `aliases` are its other names."""

    name: str
    counts: Floats
    pseudocount: float = DEFAULT_PSEUDOCOUNT
    aliases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        counts = np.array(self.counts, dtype=np.float64)
        object.__setattr__(self, "counts", counts)
        name = f"motif {quote(self.name)}"
        if counts.ndim != 2 or counts.shape[1] != 4 or not 1 <= len(counts) <= MAX_MOTIF_LENGTH:
            remedy = f"Give 1 to {MAX_MOTIF_LENGTH} positions, each with counts of A, C, G and T."
            raise InputError(f"{name} has the shape {counts.shape}", remedy)
        if not ((counts >= 0) & (counts < 1e15)).all() or not 0 <= self.pseudocount < 1e15:
            remedy = "Give counts or frequencies; log-odds scores cannot be used."
            raise InputError(f"{name} has a negative or infinite value", remedy)
        if not counts.any():
            raise InputError(f"{name} holds only zeros", "Give counts or frequencies.")

    def __len__(self) -> int:
        return len(self.counts)

    def log_odds(self, background: Floats) -> Floats:
        """The score of each base at each position, in nats. The pseudocounts follow the background."""
        padded = self.counts + 4 * self.pseudocount * background
        padded[~padded.any(axis=1)] = background
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(padded / padded.sum(axis=1, keepdims=True) / background))


def _energy_distribution(log_odds: Floats, background: Floats, max_energy: float) -> Floats:
    """The chance that a random word's energy is at most 0, 1, 2 ... steps, up to `max_energy`."""
    steps = np.floor((log_odds.max(axis=1, keepdims=True) - log_odds) / _ENERGY_STEP)
    size = int(min(max_energy / _ENERGY_STEP + 1e-3, steps.max(1, where=np.isfinite(steps), initial=0).sum())) + 1
    chance = np.zeros(size)
    chance[0] = 1
    for position in steps:
        previous, chance = chance, np.zeros(size)
        for step, frequency in zip(position[position < size].astype(int), background[position < size], strict=True):
            chance[step:] += frequency * previous[: size - step]
    return np.minimum(np.cumsum(chance), 1)


def p_values(log_odds: Floats, background: Floats, energies: Floats) -> Floats:
    """The chance that a random word, on one strand, has at most each of these mismatch energies."""
    cumulative = _energy_distribution(log_odds, background, energies.max(initial=0))
    return cumulative.take((energies / _ENERGY_STEP + 1e-3).astype(np.int64), mode="clip")


def energy_at(log_odds: Floats, background: Floats, p_value: float) -> float:
    """The largest energy whose p-value is at most `p_value`; negative if even the best word's is larger."""
    max_energy = 8.0
    while True:
        cumulative = _energy_distribution(log_odds, background, max_energy)
        n_steps = int(np.searchsorted(cumulative, p_value * (1 + 1e-12), side="right"))
        if n_steps < len(cumulative):
            return (n_steps - 2e-3) * _ENERGY_STEP
        if len(cumulative) * _ENERGY_STEP < max_energy:  # That was the whole distribution.
            return (len(cumulative) + len(log_odds)) * _ENERGY_STEP
        max_energy *= 2


def motifs_for(factors: Mapping[str, str], motifs: Sequence[Motif], source: str) -> list[Motif]:
    """Each factor's motif, renamed after it. `factors` maps a factor to the motif name to look for.

    A motif answers to its name or alias or, failing that, to their first part, as in `bcd_FlyReg`.
    """
    chosen = []
    for factor, wanted in factors.items():
        matches = (
            [motif for motif in motifs if motif.name == wanted]
            or [motif for motif in motifs if wanted in motif.aliases]
            or [m for m in motifs if any(name.startswith(f"{wanted}_") for name in (m.name, *m.aliases))]
        )
        if not matches:
            known = [motif.name for motif in motifs]
            remedy = f"Add one, or pick from {listing(known)} in a 'motif' column of the roles table."
            raise InputError(f"factor {quote(wanted)} has no motif", suggestion(wanted, known) + remedy, source)
        if len(matches) > 1:
            cause = f"factor {quote(factor)} has several motifs: {listing([motif.name for motif in matches])}"
            raise InputError(cause, "Pick one in a 'motif' column of the roles table.", source)
        chosen.append(Motif(factor, matches[0].counts, matches[0].pseudocount))
    return chosen
