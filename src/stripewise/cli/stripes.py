"""The `bursts` commands that work across a stripe."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from stripewise import bursts
from stripewise.bursts.options import Calibration, Stripe
from stripewise.cli.common import Output, Paths, Words, assignments, column_names, option_group


@dataclass(frozen=True, kw_only=True)
class StripeFlags(Stripe):
    __doc__ = Stripe.__doc__

    register: Annotated[bool, Parameter(negative="--no-register")] = True


def pattern(
    *traces: Path,
    nuclei: Paths = (),
    lifetime: float = 7.0,
    at: float = 40.0,
    measured: Path | None = None,
    frame: float | None = None,
    columns: Words = (),
    stripe: Annotated[StripeFlags, option_group("Stripe", 1)] = StripeFlags(),
    calibration: Annotated[Calibration, option_group("Calibration", 2)] = Calibration(),
    seed: int = 0,
    output: Output = Output(),
) -> None:
    """Measure time windows and loading across a stripe, and what shapes its mRNA.

    Example: `stripewise bursts pattern traces.csv --nuclei nuclei.csv --polymerase 14 --out my-pattern`

    Parameters
    ----------
    traces
        As for `bursts fit`, with positions, and with x and y if the stripe's tilt is to be found.
    nuclei
        The tracks of all nuclei, silent ones included.
    lifetime
        The mRNA's lifetime in minutes.
    at
        The minute of the predicted pattern.
    measured
        A table of position, from the stripe's centre, and value, to show beside the prediction.
    frame
        The seconds between frames, where they are numbered.
    columns
        The tables' own column names, such as `signal=fluo3 position=ap`.
    seed
        The random seed.
    """
    output.run(
        "pattern",
        [*traces, *nuclei, measured],
        lambda _: bursts.pattern(
            traces,
            nuclei=nuclei or None,
            stripe=stripe,
            calibration=calibration,
            lifetime=lifetime,
            at=at,
            measured=measured,
            frame=frame,
            columns=column_names(columns),
            seed=seed,
        ),
    )


def inputs(
    *traces: Path,
    factors: Words,
    nuclei: Paths = (),
    model: Path | None = None,
    activators: Words = (),
    repressors: Words = (),
    centre: float | None = None,
    reference: Path | None = None,
    search: tuple[float, float] = (38.0, 48.0),
    minutes: tuple[float, float] = (10.0, 40.0),
    frame: float | None = None,
    columns: Words = (),
    stripe: Annotated[StripeFlags, option_group("Stripe", 1)] = StripeFlags(),
    seed: int = 0,
    output: Output = Output(),
) -> None:
    """Find which factors explain quiescence, and which explain bursting.

    Example: `stripewise bursts inputs traces.csv --nuclei nuclei.csv --factors Gt=gt.csv Kr=kr.csv
    --repressors Gt Kr --centre 43 --model my-fit --out my-inputs`

    Parameters
    ----------
    traces
        As for `bursts pattern`.
    factors
        One table of factor, time, position and value; or `NAME=FILE` for each factor.
    nuclei
        The tracks of all nuclei.
    model
        A burst fit or model. With it, bursting within the time window is explained too.
    activators
        Factors whose coefficients may not be negative in the constrained models.
    repressors
        Factors whose coefficients may not be positive.
    centre
        Where the stripe's centre lies on the factors' axis, in % of egg length.
    reference
        In place of the centre: the gene's own product, measured on the factors' axis.
    search
        The range in which the reference's stripe is.
    minutes
        The first and last minute that are used.
    frame
        The seconds between frames, where they are numbered.
    columns
        The column names of the traces and nuclei, such as `signal=fluo3 position=ap`.
    seed
        The random seed.
    """
    is_one_table = len(factors) == 1 and ("=" not in factors[0] or Path(factors[0]).exists())
    tables = factors[0] if is_one_table else assignments("--factors", factors, "Gt=gt.csv")
    output.run(
        "inputs",
        [*traces, *nuclei, model, reference, *map(Path, [tables] if isinstance(tables, str) else tables.values())],
        lambda _: bursts.inputs(
            traces,
            factors=tables,
            nuclei=nuclei or None,
            model=model,
            activators=activators,
            repressors=repressors,
            centre=centre,
            reference=reference,
            search=search,
            minutes=minutes,
            stripe=stripe,
            frame=frame,
            columns=column_names(columns),
            seed=seed,
        ),
    )
