"""Everything between DNA and expression but the parameters: factors, motifs, thresholds and the model."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from stripewise.core.errors import InputError, quote, require_names
from stripewise.core.profiles import Profiles, ProfilesLike, read_profiles, require_columns
from stripewise.core.provenance import digest
from stripewise.enhancer.gemstat.model import GemstatModel
from stripewise.enhancer.interface import EnhancerModel
from stripewise.enhancer.options import Model
from stripewise.enhancer.regulators import (
    Pair,
    PairsLike,
    Regulators,
    RolesLike,
    read_cooperativity,
    read_quenching,
    read_roles,
)
from stripewise.sequence.motif_files import MotifsLike, motif_source, read_motifs
from stripewise.sequence.motifs import motifs_for
from stripewise.sequence.rule import SiteRule
from stripewise.sequence.scanning import Scanner
from stripewise.sequence.storage import scanner_from_dataset, scanner_to_dataset

DEFAULT_ENERGY_FRACTION = 0.5
MAX_FACTORS = 200
MAX_LEVEL = 1e12


@dataclass(frozen=True)
class Setup:
    """`levels`, the scanner's motifs and the roles all list the factors in the same order."""

    options: Model
    regulators: Regulators
    scanner: Scanner
    levels: Profiles

    @cached_property
    def model(self) -> EnhancerModel:
        return GemstatModel(self.options, self.regulators)

    def with_levels(self, factors: ProfilesLike | None, columns: Mapping[str, str] | None) -> "Setup":
        """The same model with other factor profiles, if any are given."""
        if factors is None:
            return self
        names = self.levels.names
        levels = read_profiles(factors, of="factor", what="the factors", columns=columns, array_names=names)
        require_columns(columns, levels)
        levels = levels.rows(names, missing="there is no profile for", remedy="The fit needs all of its factors.")
        return replace(self, levels=checked_levels(levels))

    def to_dataset(self) -> xr.Dataset:
        levels = {"level": (("factor", "factor_condition"), self.levels.values)}
        data = scanner_to_dataset(self.scanner).assign(levels).assign_coords(factor_condition=self.levels.conditions)
        return data.assign_attrs(model=json.dumps(asdict(self.options)), regulators=json.dumps(asdict(self.regulators)))

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> "Setup":
        saved = json.loads(data.attrs["regulators"])
        quenching = saved["quenching"] and [tuple(pair) for pair in saved["quenching"]]
        regulators = Regulators(saved["roles"], [Pair(*pair) for pair in saved["cooperative"]], quenching)
        names, conditions = data["factor"].values.tolist(), data["factor_condition"].values.tolist()
        levels = Profiles(names, conditions, data["level"].values, "the fit's factors")
        return cls(Model(**json.loads(data.attrs["model"])), regulators, scanner_from_dataset(data), levels)


def checked_levels(levels: Profiles) -> Profiles:
    """Refuse levels that cannot be concentrations."""
    if len(levels.names) > MAX_FACTORS:
        cause = f"{len(levels.names):,} factors are more than the limit of {MAX_FACTORS}"
        raise InputError(cause, "Give some the role 'unused'.", levels.source)
    for row, column in np.argwhere((levels.values < 0) | (levels.values > MAX_LEVEL))[:1]:
        place = f"factor {quote(levels.names[row])}, condition {quote(levels.conditions[column])}"
        remedy = f"Levels go from 0 to {MAX_LEVEL:g}; after subtracting a background, set negative ones to 0."
        raise InputError(f"the level is {levels.values[row, column]:g}", remedy, levels.source, place)
    return levels


def read_setup(
    model: Model,
    *,
    factors: ProfilesLike,
    motifs: MotifsLike,
    roles: RolesLike,
    cooperativity: PairsLike | None,
    quenching: PairsLike | None,
    rule: SiteRule,
    dna: Iterable[bytes],
    columns: Mapping[str, str] | None,
) -> tuple[Setup, SiteRule, dict[str, tuple[str, str]]]:
    """Read the inputs and match them by name. Also returns the rule in force, and their sources and digests."""
    role_of, motif_of, roles_source = read_roles(roles)
    levels = read_profiles(factors, of="factor", what="the factors", columns=columns, array_names=list(role_of))
    remedy = "Add a row for each, with the role activator, repressor or unused."
    require_names(levels.names, role_of, missing="there is no role for", remedy=remedy, source=roles_source)
    role_of = {name: role for name, role in role_of.items() if role != "unused"}
    if not role_of:
        raise InputError("every factor is unused", "Give at least one a role.", roles_source)
    remedy = "Add each one's profile, or give it the role 'unused'."
    levels = checked_levels(levels.rows(list(role_of), missing="there is no profile for", remedy=remedy))
    names = levels.names
    chosen = motifs_for({name: motif_of[name] for name in names}, read_motifs(motifs), motif_source(motifs))
    regulators = Regulators(role_of, read_cooperativity(cooperativity, names), read_quenching(quenching, names))
    if not rule.thresholds:
        rule = replace(rule, energy_fraction=DEFAULT_ENERGY_FRACTION)
    inputs = {
        "factors": (levels.source, digest(names, levels.conditions, levels.values)),
        "motifs": (motif_source(motifs), digest([(motif.counts, motif.pseudocount) for motif in chosen])),
        "roles and pairs": (roles_source, digest(asdict(regulators))),
    }
    return Setup(model, regulators, Scanner.from_rule(chosen, rule, dna), levels), rule, inputs
