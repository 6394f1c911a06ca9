"""The `bursts` commands that work on single traces."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from stripewise import bursts
from stripewise.bursts.options import Detection, Estimation, Experiment, Groups, Loading, Promoter, Start
from stripewise.cli import stripes
from stripewise.cli.common import Output, Words, column_names, numbers, option_group

app = App(name="bursts", help="Infer transcriptional bursts from MS2 traces.")
app.command(stripes.pattern)
app.command(stripes.inputs)

Whole = Annotated[tuple[int, ...], Parameter(consume_multiple=True)]
Reals = Annotated[tuple[float, ...], Parameter(consume_multiple=True)]


@dataclass(frozen=True, kw_only=True)
class GroupFlags(Groups):
    __doc__ = Groups.__doc__

    position_bins: Reals = ()


@dataclass(frozen=True, kw_only=True)
class EstimationFlags(Estimation):
    __doc__ = Estimation.__doc__

    correct: Annotated[bool, Parameter(negative="--no-correct")] = True
    trim: Annotated[bool | None, Parameter(negative="--no-trim")] = None


@dataclass(frozen=True, kw_only=True)
class PromoterFlags:
    __doc__ = (Promoter.__doc__ or "").replace('{"k_01": 1.2, "k_10": 1.26}', "`k_01=1.2 k_10=1.26`")

    rates: Words = ()
    final_rates: Words = ()
    loading_rates: Reals = tuple(Promoter.loading_rates)
    memory: int = Promoter.memory
    rise: float = Promoter.rise
    loading: Loading = Promoter.loading
    polymerase: float = Promoter.polymerase
    dwell_sd: float = Promoter.dwell_sd

    def promoter(self) -> Promoter:
        given = asdict(self)
        for name in ("rates", "final_rates"):
            rates = {key: value for key, (value,) in numbers(f"--{name}", given[name], "k_01=1.2").items()}
            given[name] = rates or getattr(Promoter(), name)
        return Promoter(**given)


@app.command
def fit(
    *traces: Path,
    states: int,
    memory: int,
    rise: float,
    frame: float | None = None,
    start: Start = "windowed",
    bootstrap: int = 0,
    columns: Words = (),
    groups: Annotated[GroupFlags, option_group("Groups", 1)] = GroupFlags(),
    detection: Annotated[Detection, option_group("Non-detections", 2)] = Detection(),
    estimation: Annotated[EstimationFlags, option_group("Estimation", 3)] = EstimationFlags(),
    seed: int = 0,
    jobs: int | None = None,
    output: Output = Output(),
) -> None:
    """Infer switching and loading rates, with 95% intervals.

    Example: `stripewise bursts fit traces.csv --states 3 --memory 7 --rise 1.4 --frame 20 --out my-fit`

    Parameters
    ----------
    traces
        Tables of embryo, nucleus, time in seconds and signal; or CompiledParticles.mat files.
    states
        The number of promoter states: 2 for off and on, 3 for a pair of sister chromatids.
    memory
        The frames that a polymerase stays on the gene. `bursts dwell` estimates it.
    rise
        The frames that a polymerase takes to reach its full brightness.
    frame
        The seconds between frames. By default, the usual gap between the rows.
    start
        Whether a trace is cut from a running gene (windowed or stationary), or begins on an empty one (onset).
    bootstrap
        Take the intervals from this many refits of resampled embryos and nuclei, in place of the quick ones.
    columns
        The tables' own column names, such as `signal=fluo3 position=ap`.
    seed
        The random seed.
    jobs
        How many processes to use. By default, one for each core.
    """
    output.run(
        "bursts",
        traces,
        lambda folder: bursts.fit(
            traces,
            states=states,
            memory=memory,
            rise=rise,
            frame=frame,
            start=start,
            bootstrap=bootstrap,
            groups=groups,
            detection=detection,
            estimation=estimation,
            columns=column_names(columns),
            seed=seed,
            jobs=jobs,
            checkpoint=folder.checkpoint,
        ),
    )


@app.command
def decode(
    model: Path,
    /,
    *traces: Path,
    start: Start | None = None,
    group: str | None = None,
    beam: int | None = None,
    columns: Words = (),
    detection: Annotated[Detection | None, option_group("Non-detections", 2)] = None,
    output: Output = Output(),
) -> None:
    """Find the promoter's state in each frame.

    Example: `stripewise bursts decode my-fit traces.csv --out my-states`

    Parameters
    ----------
    model
        The folder of a fit, or a JSON file with memory, rise, frame, transition, levels, noise and initial.
    traces
        As for `bursts fit`.
    start
        How a trace begins. By default as in the fit, or windowed.
    group
        Use this group's model for all traces. By default each trace gets that of its own group.
    beam
        How many windows of states to keep in each frame; 0 keeps all.
    columns
        The tables' own column names, such as `signal=fluo3 position=ap`.
    """
    output.run(
        "states",
        [model, *traces],
        lambda _: bursts.decode(
            model, traces, start=start, group=group, beam=beam, detection=detection, columns=column_names(columns)
        ),
    )


@app.command
def dwell(
    *traces: Path,
    frame: float | None = None,
    rise: float | None = None,
    memories: Whole = (),
    states: Whole = (2, 3),
    max_memory: int = 25,
    columns: Words = (),
    detection: Annotated[Detection, option_group("Non-detections", 2)] = Detection(),
    seed: int = 0,
    jobs: int | None = None,
    output: Output = Output(),
) -> None:
    """Estimate the elongation time, and choose the memory and the number of states.

    Example: `stripewise bursts dwell traces.csv --rise 1.4 --out my-dwell`

    Parameters
    ----------
    traces
        As for `bursts fit`.
    frame
        The seconds between frames. By default, the usual gap between the rows.
    rise
        The frames that a polymerase takes to reach its full brightness. Without it, no models are compared.
    memories
        The memories to compare. By default, those within 2 frames of the autocorrelation's peak.
    states
        The numbers of states to compare.
    max_memory
        The longest memory to look for in the autocorrelation.
    columns
        The tables' own column names, such as `signal=fluo3 position=ap`.
    seed
        The random seed.
    jobs
        How many processes to use. By default, one for each core.
    """
    output.run(
        "dwell",
        traces,
        lambda folder: bursts.dwell(
            traces,
            frame=frame,
            rise=rise,
            memories=memories,
            states=states,
            max_memory=max_memory,
            detection=detection,
            columns=column_names(columns),
            seed=seed,
            jobs=jobs,
            checkpoint=folder.checkpoint,
        ),
    )


@app.command
def simulate(
    *,
    promoter: Annotated[PromoterFlags, option_group("Promoter", 1)] = PromoterFlags(),
    experiment: Annotated[Experiment, option_group("Experiment", 2)] = Experiment(),
    seed: int = 0,
    output: Output = Output(),
) -> None:
    """Simulate traces of a promoter that switches in continuous time.

    Example: `stripewise bursts simulate --rates k_01=1 k_10=2 --loading-rates 0 300 --out my-traces`

    Parameters
    ----------
    seed
        The random seed.
    """
    output.run("traces", [], lambda _: bursts.simulate(promoter.promoter(), experiment, seed=seed))
