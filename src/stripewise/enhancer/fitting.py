"""The `enhancer fit` analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np
import xarray as xr

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, require_choice
from stripewise.core.multistart import Optima
from stripewise.core.profiles import Profiles, ProfilesLike, require_columns
from stripewise.core.provenance import Provenance, digest
from stripewise.core.tasks import Runner
from stripewise.core.text import PathLike
from stripewise.enhancer.diagnosis import cautions_for, parameter_statuses
from stripewise.enhancer.fit_result import EnhancerFit
from stripewise.enhancer.folds import sharing_dna
from stripewise.enhancer.objectives import Target
from stripewise.enhancer.options import Model, ModelName, ObjectiveName, Search, Validation
from stripewise.enhancer.regulators import PairsLike, RolesLike
from stripewise.enhancer.search import Problem, agreement_tolerance, near_best, optimise
from stripewise.enhancer.setup import read_setup
from stripewise.enhancer.space import Space
from stripewise.enhancer.training import GenesLike, TrainingSet, check_patterns, read_training_set
from stripewise.enhancer.validation import Folds
from stripewise.sequence.fasta import SequencesLike
from stripewise.sequence.motif_files import MotifsLike
from stripewise.sequence.rule import SiteRule
from stripewise.sequence.storage import records_to_dataset

_WHOLE = "all sequences"


def fit(
    sequences: SequencesLike,
    *,
    expression: ProfilesLike,
    factors: ProfilesLike,
    motifs: MotifsLike,
    roles: RolesLike,
    cooperativity: PairsLike | None = None,
    quenching: PairsLike | None = None,
    regions: PathLike | None = None,
    genes: GenesLike | None = None,
    exclude_gene: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    model: Model | ModelName = "direct",
    objective: ObjectiveName = "correlation",
    threshold: SiteRule | float | None = None,
    search: Search | None = None,
    folds: Validation | int = 10,
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
) -> EnhancerFit:
    """Fit a model that predicts each sequence's expression, and test it on sequences that it has not seen.

    Parameters
    ----------
    sequences, regions
        A FASTA file or {name: DNA}; or a genome, with a BED file of the enhancers.
    expression, factors
        A profile for each sequence, and for each factor: files, DataFrames, {name: values} or arrays.
    motifs, roles
        Each factor's motif, and whether it is an "activator" or a "repressor".
    cooperativity, quenching
        Pairs of factors that cooperate; and (quencher, target) pairs for the quenching model.
    genes, exclude_gene
        Each sequence's gene, and genes whose sequences are left out.
    columns
        The tables' own names for the columns sequence, factor, position, time and value.
    model, objective
        The model, by name or with its settings, and the score that is optimised.
    threshold
        A `SiteRule`, or a number of bits. The default is an energy fraction of 0.5.
    search
        Starts, bounds, fixed parameters, and the band around an earlier fit.
    folds
        The number of folds, or a `Validation`; 0 turns cross-validation off.
    seed, jobs, checkpoint
        The random seed, the number of processes, and a folder from which a stopped run resumes.
    """
    options, search = model if isinstance(model, Model) else Model(model), search or Search()
    validation = folds if isinstance(folds, Validation) else Validation(folds)
    exclude, rule = ([exclude_gene] if isinstance(exclude_gene, str) else list(exclude_gene), SiteRule.of(threshold))
    require_choice("the objective", objective, get_args(ObjectiveName))
    if search.scale == "shared" and objective != "rms":
        raise InputError(f"the objective {objective} ignores scale", "Use the objective rms with a shared scale.")
    earlier = None if search.around is None else EnhancerFit.open(search.around)
    if earlier is not None and earlier.setup.options != options:
        raise InputError(f"the earlier fit has another model: {earlier.setup.options}", "Use the same settings.")
    if earlier is not None:
        rule = rule.over(SiteRule(**earlier.settings["sites"]))

    training = read_training_set(
        sequences, regions=regions, expression=expression, genes=genes, exclude=exclude, columns=columns
    )
    check_patterns(training.observed, objective)
    setup, rule, inputs = read_setup(
        options,
        factors=factors,
        motifs=motifs,
        roles=roles,
        cooperativity=cooperativity,
        quenching=quenching,
        rule=rule,
        dna=training.dna,
        columns=columns,
    )
    levels = _levels_for(training.observed, setup.levels, columns)
    sites = setup.scanner.scan(training.dna)
    if not len(sites):
        raise InputError("no sequence has any site, so there is nothing to fit", "Lower the site threshold.")
    if not np.ptp(levels[np.unique(sites.factor)], axis=1).any():
        cause = "every factor that has sites is flat, so no pattern can be predicted"
        raise InputError(cause, "Give at least one whose level varies.", setup.levels.source)
    space = Space.of(
        setup.model.parameters(setup.levels.values.max(axis=1)), search, earlier.estimates if earlier else None
    )
    target = Target.of(training.observed.values, shared_scale=search.scale == "shared")
    problem = Problem(setup.model, sites, levels, target, objective, space)
    dealt = Folds.deal(training, validation, seed)

    notes, leaks = list(dealt.notes), False
    if earlier is not None:
        inputs["earlier fit"] = f"made {earlier.provenance['created']}", digest(earlier.estimates)
        notes += earlier.level_cautions(setup.levels)
        seen_before = sharing_dna(training.dna, [record.dna for record in earlier.records])
        if leaks := bool(len(dealt.fold) and seen_before.any()):
            notes.append("The earlier fit was trained on some of these sequences, so the held-out scores are too high.")
    settings = {
        "model": asdict(options),
        "objective": objective,
        "sites": asdict(rule),
        "search": asdict(replace(search, around=None)) | {"around": earlier is not None},
        "validation": asdict(validation),
        "exclude_gene": exclude,
    }
    provenance = Provenance(settings, training.inputs | inputs, seed)
    runner = Runner(seed, jobs, checkpoint, provenance.fingerprint)
    training_sets = {_WHOLE: np.ones(sites.n_sequences, bool)} | dealt.training_sets()
    optima = optimise(problem, training_sets, search.starts, runner)
    parameters, parameter_summary = _describe_parameters(problem, optima[_WHOLE], runner)
    profiles, profile_summary = _describe_profiles(problem, training, parameters["estimate"].values)
    held_out, held_out_summary = dealt.score(problem, optima)
    parts = [setup.to_dataset(), records_to_dataset(training.records), parameters, profiles, held_out]
    data = xr.merge(parts, join="exact", compat="equals", combine_attrs="no_conflicts")
    summary = {"model": options.name, "objective": objective} | profile_summary | held_out_summary | parameter_summary
    summary["held_out_leaks"] = leaks
    return EnhancerFit.create(data, provenance, summary, notes + cautions_for(data, summary))


def _levels_for(observed: Profiles, levels: Profiles, columns: Mapping[str, str] | None) -> Floats:
    require_columns(columns, observed, levels)
    if None in (observed.header, levels.header) and len(observed.conditions) != len(levels.conditions):
        cause = (
            f"the expression has {len(observed.conditions)} conditions and the factors have {len(levels.conditions)}"
        )
        raise InputError(cause, "Give arrays the same length, or give tables that name their conditions.")
    remedy = f"Every condition of {observed.source} must be among the factors' conditions."
    return levels.at(observed.conditions, remedy=remedy).values


def _describe_parameters(problem: Problem, optima: Optima, runner: Runner) -> tuple[xr.Dataset, dict[str, Any]]:
    space = problem.space
    points, losses = near_best(problem, optima, runner)
    ensemble = space.values(points)
    status = parameter_statuses(space, ensemble)
    variables = {
        "estimate": ("parameter", ensemble[0]),
        "lower_bound": ("parameter", space.bounds[:, 0]),
        "upper_bound": ("parameter", space.bounds[:, 1]),
        "status": ("parameter", status),
        "ensemble": (("member", "parameter"), ensemble),
        "ensemble_loss": ("member", losses),
        "start_loss": ("start", optima.losses),
        "start_converged": ("start", optima.converged),
    }
    summary = {
        "starts": len(optima.losses),
        "starts_agreeing": optima.n_within(agreement_tolerance(optima.losses[0])),
        "converged": optima.converged[0],
        "ensemble_size": len(ensemble),
        "on_bound": [name for name, text in zip(space.names, status, strict=True) if "bound" in text],
        "undetermined": [name for name, text in zip(space.names, status, strict=True) if "undetermined" in text],
    }
    return xr.Dataset(variables, coords={"parameter": space.names}), summary


def _describe_profiles(problem: Problem, training: TrainingSet, values: Floats) -> tuple[xr.Dataset, dict[str, Any]]:
    target, predicted = problem.target, problem.model.on(problem.sites).predict(values, problem.levels)
    scale = target.scales(problem.objective, predicted)
    variables: dict[str, Any] = {
        "observed": (("sequence", "condition"), training.observed.values),
        "predicted": (("sequence", "condition"), predicted),
        "scale": ("sequence", scale),
        "correlation": ("sequence", target.correlations(predicted)),
        "wpgp": ("sequence", target.wpgp(predicted)),
        "n_sites": (("sequence", "factor"), problem.sites.counts(len(problem.levels))),
    }
    if training.genes is not None:
        variables["gene"] = "sequence", training.genes
    summary = {
        "sequences": len(predicted),
        "excluded": training.excluded,
        "sites": len(problem.sites),
        "mean_correlation": target.correlations(predicted).mean(),
        "rms": target.rms(scale[:, None] * predicted),
        "wpgp": target.wpgp(predicted).mean(),
    }
    return xr.Dataset(variables, coords={"condition": training.observed.conditions}), summary
