"""Applies a fit to sequences: what predictions and knock-downs share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, listing
from stripewise.core.profiles import ProfilesLike
from stripewise.core.provenance import Provenance, digest
from stripewise.core.text import PathLike
from stripewise.enhancer.fit_result import EnhancerFit
from stripewise.enhancer.interface import Readout
from stripewise.enhancer.objectives import Target
from stripewise.enhancer.setup import Setup
from stripewise.enhancer.space import Space
from stripewise.enhancer.training import read_enhancers
from stripewise.sequence.fasta import Record, SequencesLike
from stripewise.sequence.sitemap import SiteMap
from stripewise.sequence.storage import regions_to_dataset

MAX_PREDICTED_VALUES = 50_000_000


@dataclass(frozen=True)
class Application:
    """A fit, with the sequences and factor profiles that it is to be used on."""

    fit: EnhancerFit
    setup: Setup
    records: list[Record]
    sites: SiteMap
    readout: Readout
    scales: Floats  # [member] from the probability of transcription to the units of the result
    inputs: dict[str, tuple[str, str]]

    @classmethod
    def of(
        cls,
        fit: EnhancerFit | PathLike,
        sequences: SequencesLike | None,
        regions: PathLike | None,
        factors: ProfilesLike | None,
        columns: Mapping[str, str] | None,
    ) -> "Application":
        """Without `sequences`, the fit's own are used."""
        fit = EnhancerFit.open(fit)
        setup = fit.setup.with_levels(factors, columns)
        inputs = {"fit": (f"made {fit.provenance['created']}", digest(fit.ensemble))}
        inputs["factors"] = setup.levels.source, digest(setup.levels.conditions, setup.levels.values)
        records = fit.records
        if sequences is not None:
            records, inputs["sequences"] = read_enhancers(sequences, regions)
        elif regions is not None:
            raise InputError("there are regions but no genome", "Give the FASTA file too.")
        refuse_too_many(len(records) * len(setup.levels.conditions))
        # Higher levels than the fit saw must not take it past what the model can compute.
        Space.within(setup.model.parameters(setup.levels.values.max(axis=1)), np.column_stack([fit.ensemble[0]] * 2))
        sites = setup.scanner.scan(record.dna for record in records)
        return cls(fit, setup, records, sites, setup.model.on(sites), _member_scales(fit), inputs)

    def members(self, levels: Floats) -> Iterator[Floats]:
        """Each ensemble member's prediction, [sequence, condition], the best fit's first."""
        for values, scale in zip(self.fit.ensemble, self.scales, strict=True):
            yield scale * self.readout.predict(values, levels)

    def labels(self) -> xr.Dataset:
        """The sequences, factors and conditions."""
        data = regions_to_dataset([record.name for record in self.records], [record.region for record in self.records])
        levels = self.setup.levels
        data["level"] = ("factor", "condition"), levels.values
        return data.assign_coords(factor=levels.names, condition=levels.conditions)

    def provenance(self, **settings: Any) -> Provenance:
        return Provenance({name: self.fit.settings[name] for name in ("model", "sites")} | settings, self.inputs)

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.setup.options.name,
            "sequences": len(self.records),
            "conditions": len(self.setup.levels.conditions),
            "sites": len(self.sites),
            "ensemble_size": len(self.scales),
            "relative": not self.fit.has_shared_scale,
            "fit_held_out_correlation": None
            if self.fit.summary["held_out_leaks"]
            else self.fit.summary["held_out_correlation"],
        }

    def cautions(self) -> list[str]:
        """Where this use goes beyond what the fit has seen."""
        fit, cautions = self.fit, []
        if self.summary()["fit_held_out_correlation"] is None:
            cautions.append("The fit has no score on unseen sequences, so nothing says how well it predicts.")
        elif not fit.summary["beats_baseline"]:
            cautions.append("In cross-validation the fit was not clearly better than a guess without the DNA.")
        cautions += fit.level_cautions(self.setup.levels)
        n_factors = len(self.setup.levels.names)
        untrained = (fit.data["n_sites"].sum("sequence").values == 0) & (self.sites.counts(n_factors).sum(axis=0) > 0)
        if names := fit.data["factor"].values[untrained].tolist():
            cautions.append(
                f"There are sites for {listing(names)}, which had none in training: the effect is arbitrary."
            )
        longest = 2 * max(len(record.dna) for record in fit.records)
        if names := [record.name for record in self.records if len(record.dna) > longest]:
            cautions.append(
                f"More than twice as long as any training sequence, yet read as one enhancer: {listing(names)}."
            )
        if names := [self.records[index].name for index in np.flatnonzero(np.diff(self.sites.first) == 0)]:
            cautions.append(f"There are no sites in {listing(names)}, so the prediction is the basal level.")
        return cautions


def refuse_too_many(n_values: int) -> None:
    if n_values > MAX_PREDICTED_VALUES:
        cause = f"that would be more than the limit of {MAX_PREDICTED_VALUES:,} predicted values"
        raise InputError(cause, "Use fewer sequences or conditions at a time.")


def _member_scales(fit: EnhancerFit) -> Floats:
    if not fit.has_shared_scale:
        return np.ones(len(fit.ensemble))
    setup, target = fit.setup, Target.of(fit.data["observed"].values, shared_scale=True)
    readout = setup.model.on(setup.scanner.scan(record.dna for record in fit.records))
    levels = fit.training_levels
    return np.array([target.scales("rms", readout.predict(values, levels))[0] for values in fit.ensemble])
