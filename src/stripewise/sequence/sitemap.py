"""Binding sites as arrays."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from stripewise.core.arrays import Flags, Floats, Ints, offsets_of


@dataclass(frozen=True)
class SiteMap:
    """The sites of several sequences, ordered by sequence, start, factor and strand (plus first)."""

    first: Ints  # [sequence + 1] where each sequence's sites begin
    start: Ints  # 0-based, the leftmost base on either strand
    end: Ints
    factor: Ints
    minus: Flags
    energy: Floats  # how far the score lies below the motif's best, in nats

    def __len__(self) -> int:
        return len(self.start)

    @property
    def n_sequences(self) -> int:
        return len(self.first) - 1

    @cached_property
    def sequence(self) -> Ints:
        """Each site's sequence."""
        return np.repeat(np.arange(self.n_sequences), np.diff(self.first))

    def of_sequences(self, chosen: Flags) -> "SiteMap":
        """The map of some of the sequences."""
        kept = chosen[self.sequence]
        columns = (getattr(self, field.name)[kept] for field in fields(self)[1:])
        return SiteMap(offsets_of(np.diff(self.first)[chosen]), *columns)

    def counts(self, n_factors: int) -> Ints:
        """The number of sites, [sequence, factor]."""
        cells = np.bincount(self.sequence * n_factors + self.factor, minlength=self.n_sequences * n_factors)
        return cells.reshape(self.n_sequences, n_factors)

    @staticmethod
    def join(maps: "list[SiteMap]") -> "SiteMap":
        """The sequences of several maps, one after another."""
        first = offsets_of(np.concatenate([np.diff(part.first) for part in maps]))
        names = [field.name for field in fields(SiteMap)[1:]]
        return SiteMap(first, *(np.concatenate([getattr(part, name) for part in maps]) for name in names))
