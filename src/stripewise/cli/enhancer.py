"""The `enhancer` commands."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Group, Parameter

from stripewise import enhancer
from stripewise.cli.common import Output, Paths, SiteFlags, Words, column_names, numbers
from stripewise.enhancer.options import Model, ModelName, ObjectiveName, Scale, Search, Validation

app = App(name="enhancer", help="Predict expression from DNA with thermodynamic models.")


@Parameter(name="*", group=Group("Model", sort_key=1))
@dataclass(frozen=True)
class ModelFlags(Model):
    __doc__ = Model.__doc__

    name: Annotated[ModelName, Parameter(name="--model")] = Model.name

    def __post_init__(self) -> None:
        """Checked in `model`, where an error is reported like any other."""

    def model(self) -> Model:
        return Model(**asdict(self))


@Parameter(name="*", group=Group("Cross-validation", sort_key=4))
@dataclass(frozen=True)
class ValidationFlags(Validation):
    __doc__ = Validation.__doc__

    def __post_init__(self) -> None:
        """Checked in `validation`."""

    def validation(self) -> Validation:
        return Validation(**asdict(self))


@Parameter(name="*", group=Group("Search", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    """What is fitted, and how hard to look.

    Parameters
    ----------
    objective
        The score that is optimised.
    scale
        Whether each sequence's prediction has its own scale, or all share one (objective rms only).
    starts
        How many random starting points to optimise from.
    bounds
        Bounds of a parameter or of a kind, such as `binding:bcd=1,100` or `activation=1,10`.
    fix
        Values that are not fitted, such as `basal=0.01`.
    around
        The folder of an earlier fit. Parameters start from its values and stay within the band around them.
    band
        How many fold a parameter may move from the earlier fit.
    """

    objective: ObjectiveName = "correlation"
    scale: Scale = Search.scale
    starts: int = Search.starts
    bounds: Words = ()
    fix: Words = ()
    around: Path | None = None
    band: float = Search.band

    def search(self) -> Search:
        bounds = numbers("--bounds", self.bounds, "binding:bcd=1,100")
        fixed = numbers("--fix", self.fix, "basal=0.01")
        return Search(
            starts=self.starts,
            bounds={name: (low, high) for name, (low, high) in bounds.items()},
            fixed={name: value for name, (value,) in fixed.items()},
            around=self.around,
            band=self.band,
            scale=self.scale,
        )


@app.command
def fit(
    sequences: Path,
    /,
    *,
    expression: Path,
    factors: Path,
    motifs: Paths,
    roles: Path,
    cooperativity: Path | None = None,
    quenching: Path | None = None,
    regions: Path | None = None,
    genes: Path | None = None,
    exclude_gene: Words = (),
    columns: Words = (),
    model: ModelFlags = ModelFlags(),
    threshold: SiteFlags = SiteFlags(),
    search: SearchFlags = SearchFlags(),
    validation: ValidationFlags = ValidationFlags(),
    seed: int = 0,
    jobs: int | None = None,
    output: Output = Output(),
) -> None:
    """Fit a model to enhancers, and test it on those it has not seen.

    The default site threshold is an energy fraction of 0.5.

    Example: `stripewise enhancer fit sequences.fa --expression expression.csv --factors factors.csv
    --motifs motifs.jaspar --roles roles.csv --out my-fit`

    Parameters
    ----------
    sequences
        The enhancers in FASTA, or a genome with `--regions`.
    expression
        A table with each sequence's profile.
    factors
        A table with each factor's profile.
    motifs
        Motif files, or a folder of them.
    roles
        A table of factor and role: activator, repressor or unused.
    cooperativity
        A table with two cooperating factors on each line.
    quenching
        A table of quencher and target, for the quenching model. By default repressors quench all activators.
    regions
        A BED file of the enhancers in a genome.
    genes
        A table of sequence and gene.
    exclude_gene
        Leave out these genes' enhancers.
    columns
        The tables' own names for sequence, factor, position, time or value, such as `position=ap_percent`.
    seed
        The random seed.
    jobs
        How many processes to use. By default, one for each core.
    """
    output.run(
        "fit",
        [sequences, expression, factors, *motifs, roles, cooperativity, quenching, regions, genes, search.around],
        lambda folder: enhancer.fit(
            sequences,
            expression=expression,
            factors=factors,
            motifs=motifs,
            roles=roles,
            cooperativity=cooperativity,
            quenching=quenching,
            regions=regions,
            genes=genes,
            exclude_gene=exclude_gene,
            columns=column_names(columns),
            model=model.model(),
            objective=search.objective,
            threshold=threshold.rule(),
            search=search.search(),
            folds=validation.validation(),
            seed=seed,
            jobs=jobs,
            checkpoint=folder.checkpoint,
        ),
    )


@app.command
def predict(
    fit: Path,
    sequences: Path,
    /,
    *,
    factors: Path | None = None,
    regions: Path | None = None,
    columns: Words = (),
    output: Output = Output(),
) -> None:
    """Predict expression, with each site's occupancy and contribution.

    Example: `stripewise enhancer predict my-fit new.fa --out my-prediction`

    Parameters
    ----------
    fit
        The folder of a fit.
    sequences
        The enhancers in FASTA, or a genome with `--regions`.
    factors
        Other factor profiles, in the units of the fit's.
    regions
        A BED file of the enhancers in a genome.
    columns
        The factor table's own column names, such as `position=ap_percent`.
    """
    output.run(
        "prediction",
        [fit, sequences, factors, regions],
        lambda _: enhancer.predict(fit, sequences, factors=factors, regions=regions, columns=column_names(columns)),
    )


@app.command
def knockdown(
    fit: Path,
    sequences: Path | None = None,
    /,
    *,
    targets: Words = (),
    remaining: float = 0.0,
    factors: Path | None = None,
    regions: Path | None = None,
    columns: Words = (),
    output: Output = Output(),
) -> None:
    """Predict expression with factors lowered, removed or raised.

    Example: `stripewise enhancer knockdown my-fit --targets bcd gt gt+Kr --out my-knockdown`

    Parameters
    ----------
    fit
        The folder of a fit.
    sequences
        The enhancers in FASTA, or a genome with `--regions`. By default, those that were fitted.
    targets
        The factors to lower, one at a time; `gt+Kr` lowers two together. By default, every factor.
    remaining
        What is left of the level: 0 for a null, 0.5 for a heterozygote, above 1 for overexpression.
    factors
        Other factor profiles, in the units of the fit's.
    regions
        A BED file of the enhancers in a genome.
    columns
        The factor table's own column names, such as `position=ap_percent`.
    """
    output.run(
        "knockdown",
        [fit, sequences, factors, regions],
        lambda _: enhancer.knockdown(
            fit,
            sequences,
            targets=targets,
            remaining=remaining,
            factors=factors,
            regions=regions,
            columns=column_names(columns),
        ),
    )


@app.command
def simulate(
    fit: Path | None = None,
    /,
    *,
    n_sequences: int = 30,
    length: int = 600,
    noise: float = 0.1,
    model: ModelFlags | None = None,
    seed: int = 0,
    output: Output = Output(),
) -> None:
    """Simulate enhancers with known parameters, as files that `enhancer fit` reads.

    Example: `stripewise enhancer simulate --n-sequences 50 --out my-data`

    Parameters
    ----------
    fit
        The folder of a fit to take the factors, motifs, model and parameters from. By default they are invented.
    n_sequences
        How many enhancers.
    length
        Their length in base pairs.
    noise
        The standard deviation of the log of each value.
    seed
        The random seed.
    """
    output.run(
        "simulation",
        [fit],
        lambda _: enhancer.simulate(
            fit, n_sequences=n_sequences, length=length, noise=noise, model=model and model.model(), seed=seed
        ),
    )
