"""Connects named parameters to the arrays of a sweep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stripewise.core.arrays import Floats, Ints
from stripewise.core.errors import InputError
from stripewise.enhancer.gemstat.partition import LANES, Plan, sweep
from stripewise.enhancer.gemstat.planning import Mode
from stripewise.enhancer.options import Model
from stripewise.enhancer.regulators import Pair
from stripewise.sequence.sitemap import SiteMap

MAX_TALLIES = 200_000_000

_DEGREES_PER_BASE = 32.7


class Cooperativity:
    """The extra weight, omega - 1, of two consecutive molecules, by pair and distance."""

    def __init__(self, options: Model, pairs: Sequence[Pair], first_parameter: int) -> None:
        self.parameters = slice(first_parameter, first_parameter + len(pairs))
        usual = options.cooperativity_range - 1
        self.reach: Ints = np.array([usual if pair.reach is None else pair.reach for pair in pairs], np.int64)
        distance = np.arange(self.reach.max(initial=0) + 1)
        # In every form, omega - 1 = max(floor, strength * gain - loss).
        self._gain, self._loss, self._floor = np.ones((3, len(pairs), len(distance)))
        self._floor[:] = -1
        shaped = [pair.reach is None for pair in pairs]
        if options.cooperativity_form == "gaussian" and pairs:
            self._gain[shaped] = np.exp(-0.5 * (distance / options.cooperativity_sigma) ** 2)
            self._floor[shaped] = 0
        if options.cooperativity_form == "helical" and pairs:
            facing = (1 + np.cos(np.radians(distance * _DEGREES_PER_BASE))) / 2
            self._gain[shaped] = self._loss[shaped] = facing * (distance > 5)

    def tables(self, values: Floats) -> tuple[Floats, Floats]:
        """omega - 1, and its derivative in the log of the strength."""
        gained = values[self.parameters, None] * self._gain
        extra = gained - self._loss
        return np.maximum(extra, self._floor), gained * (extra >= self._floor)


class Census(NamedTuple):
    """One sweep's log partition function and expected numbers, which are also its derivatives."""

    log_z: Floats  # [sequence, condition]
    molecules: Floats  # [sequence, mode and factor, condition]
    pairs: Floats  # [sequence, pair, condition]


class Ensemble:
    """All configurations of each sequence. `incidence` marks the parameters in each kind's weight.

    `boost`, where given, multiplies the weight of each factor's touching molecules.
    """

    def __init__(self, plan: Plan, sites: SiteMap, incidence: Floats, cooperativity: Cooperativity) -> None:
        self.plan, self.sites, self._cooperativity = plan, sites, cooperativity
        self.n_factors = len(incidence) // len(Mode)
        # The weight table stops at the last mode in use.
        self._n_modes = int(plan.weight.max(initial=0)) // self.n_factors + 1
        self._incidence = incidence[: self._n_modes * self.n_factors]
        self._kind_tally = (sites.sequence[plan.site] * len(self._incidence) + plan.weight).astype(np.uint32)

    def log_z(self, values: Floats, levels: Floats, boost: Floats | None = None) -> Floats:
        """[sequence, condition]"""
        return self._sweep(values, levels, boost, self._kind_tally, 0)[0]

    def census(self, values: Floats, levels: Floats, boost: Floats | None = None) -> Census:
        shape = (self.sites.n_sequences, len(self._incidence), levels.shape[1])
        log_z, molecules, pairs = self._sweep(values, levels, boost, self._kind_tally, shape[0] * shape[1])
        return Census(log_z, molecules.reshape(shape), pairs)

    def occupancy(self, values: Floats, levels: Floats, boost: Floats | None = None) -> Floats:
        """The probability that each site is bound, [site, condition]."""
        return self._sweep(values, levels, boost, self.plan.site.astype(np.uint32), len(self.sites))[1]

    def pull(self, census: Census, weights: Floats) -> Floats:
        """The gradient of sum(weights * log Z) in the log parameters."""
        gradient: Floats = (census.molecules @ weights[:, :, None]).sum(axis=(0, 2)) @ self._incidence
        gradient[self._cooperativity.parameters] = (census.pairs @ weights[:, :, None]).sum(axis=(0, 2))
        return gradient

    def _sweep(
        self, values: Floats, levels: Floats, boost: Floats | None, tally: Ints, n_tallies: int
    ) -> tuple[Floats, Floats, Floats]:
        n_conditions = levels.shape[1]
        width = -(-n_conditions // LANES) * LANES
        if max(n_tallies, self.sites.n_sequences) * width > MAX_TALLIES:
            cause = f"sequences times factors times conditions are past the limit of {MAX_TALLIES:,}"
            raise InputError(cause, "Use fewer sequences, or bin the conditions.")
        scales = np.exp(self._incidence @ np.log(values)).reshape(self._n_modes, self.n_factors, 1)
        if boost is not None:
            scales[Mode.TOUCHING : Mode.TOUCHING + 1, :, 0] *= boost
        weights = np.zeros((self._n_modes, self.n_factors, width))
        np.multiply(scales, levels, out=weights[:, :, :n_conditions])
        blocks = np.ascontiguousarray(weights.reshape(len(self._incidence), -1, LANES).transpose(1, 0, 2))
        outputs = sweep(self.plan, blocks, *self._cooperativity.tables(values), tally, n_tallies)
        log_z, tallies, pairs = (part.reshape(*part.shape[:-2], width)[..., :n_conditions] for part in outputs)
        return log_z, tallies, pairs
