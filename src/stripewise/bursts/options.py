"""The options of the burst analyses. The command line takes its defaults from here, so nothing slow is imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, get_args

from stripewise.core.errors import InputError, require_choice, require_range

Start = Literal["windowed", "onset", "stationary"]
NonDetections = Literal["censored", "missing", "zero"]
Jumps = Literal["adjacent", "any"]
Loading = Literal["constant", "poisson"]

MAX_STATES = 9


@dataclass(frozen=True, kw_only=True)
class Detection:
    """What a frame without a detected spot means.

    Parameters
    ----------
    non_detections
        It is below the detection limit (censored), says nothing (missing), or is a signal of zero.
    detection_limit
        That limit. By default, the 5th percentile of the detected signals.
    """

    non_detections: NonDetections = "censored"
    detection_limit: float | None = None

    def __post_init__(self) -> None:
        require_choice("non_detections", self.non_detections, get_args(NonDetections))
        require_range("detection_limit", self.detection_limit or 0, -1e30, 1e30)


@dataclass(frozen=True, kw_only=True)
class Groups:
    """Which frames are fitted together. The three ways combine.

    Parameters
    ----------
    by
        A column of labels, such as a genotype.
    position_bins
        The edges of groups by each trace's mean position.
    window
        The length of sliding time windows, in minutes.
    window_step
        The minutes between the windows' centres.
    """

    by: str | None = None
    position_bins: Sequence[float] = ()
    window: float | None = None
    window_step: float = 2.5

    def __post_init__(self) -> None:
        if len(self.position_bins) == 1 or not all(low < high for low, high in pairwise(self.position_bins)):
            raise InputError("the position bins have no order", "Give at least two edges, from low to high.")
        require_range("window_step", self.window_step, 1e-3, 1e6)
        if self.window is not None:
            require_range("window", self.window, 1e-3, 1e6)


@dataclass(frozen=True, kw_only=True)
class Estimation:
    """How rates and their intervals are found.

    Parameters
    ----------
    starts
        How many random starting points to run EM from, before it tries the best one's neighbours.
    beam
        How many windows of states to keep in each frame; 0 keeps all. By default all, if they fit in memory.
    jumps
        Whether the promoter only moves between adjacent states, or between any two.
    correct
        Correct the rates for switching within a frame, by simulation.
    trim
        Leave out one memory at each end of a trace. By default, if most traces begin after their movie does.
    """

    starts: int = 6
    beam: int | None = None
    jumps: Jumps = "adjacent"
    correct: bool = True
    trim: bool | None = None

    def __post_init__(self) -> None:
        require_range("starts", self.starts, 1, 10_000)
        require_range("beam", self.beam or 0, 0, 1e9)
        require_choice("jumps", self.jumps, get_args(Jumps))


@dataclass(frozen=True, kw_only=True)
class Promoter:
    """A simulated gene. The defaults are the validation model of Lammers et al. (2020).

    Parameters
    ----------
    rates
        Switching rates per minute, such as {"k_01": 1.2, "k_10": 1.26}.
    final_rates
        Rates at the end of the movie, for those that change linearly with time.
    loading_rates
        The signal that each state loads in a minute, from the dimmest state.
    memory, rise
        The frames that a polymerase stays on the gene, and takes to reach its full brightness.
    loading
        Whether loading is a constant flow, or polymerases that arrive at random.
    polymerase
        The signal of one polymerase.
    dwell_sd
        The standard deviation of a polymerase's time on the gene, in frames.
    """

    rates: Mapping[str, float] = field(default_factory=lambda: {"k_01": 1.2, "k_10": 1.26, "k_12": 0.72, "k_21": 4.2})
    final_rates: Mapping[str, float] = field(default_factory=dict)
    loading_rates: Sequence[float] = (10.0, 250.0, 580.0)
    memory: int = 7
    rise: float = 1.5
    loading: Loading = "constant"
    polymerase: float = 13.0
    dwell_sd: float = 0.0

    def __post_init__(self) -> None:
        require_range("the number of loading rates", len(self.loading_rates), 2, MAX_STATES)
        check_memory(self.memory, self.rise)
        require_choice("loading", self.loading, get_args(Loading))
        require_range("polymerase", self.polymerase, 1e-9, 1e12)
        require_range("dwell_sd", self.dwell_sd, 0, self.memory)
        for rate in self.loading_rates:
            require_range("a loading rate", rate, 0, 1e12)


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A simulated set of movies.

    Parameters
    ----------
    embryos, nuclei, frames
        How many embryos, nuclei in each, and frames in a movie.
    frame
        The seconds between frames.
    noise
        The standard deviation of the signal's noise.
    variation
        The standard deviation, between embryos, of the log of each switching rate.
    lost
        The share of frames that are lost at random.
    detection_limit, detection_width
        A spot is missed below a limit, which varies between frames with this standard deviation.
    stripe
        Lay the nuclei out across a stripe, which sets their k_on, their time window and whether they fire at all.
    """

    embryos: int = 6
    nuclei: int = 15
    frames: int = 100
    frame: float = 20.0
    noise: float = 43.0
    variation: float = 0.0
    lost: float = 0.0
    detection_limit: float | None = None
    detection_width: float = 0.0
    stripe: bool = False

    def __post_init__(self) -> None:
        for name in ("embryos", "nuclei", "frames"):
            require_range(name, getattr(self, name), 1, 10_000)
        require_range("embryos x nuclei x frames", self.embryos * self.nuclei * self.frames, 1, 2_000_000)
        limits = {
            "frame": (1e-3, 1e5),
            "noise": (0, 1e12),
            "variation": (0, 1),
            "lost": (0, 0.9),
            "detection_width": (0, 1e12),
        }
        for name, (low, high) in limits.items():
            require_range(name, getattr(self, name), low, high)


@dataclass(frozen=True, kw_only=True)
class Stripe:
    """How embryos are put on one axis, and which nuclei count. Positions are in % of egg length.

    Parameters
    ----------
    register
        Find each embryo's stripe. Without this, positions must already be measured from its centre.
    position_scale
        What positions are multiplied by: 100 if they are fractions of egg length.
    stripe_width
        The width of the band that should hold as much of the mature signal as it can.
    mature
        The minute from which the stripe is mature.
    reach
        How far from the centre nuclei are taken.
    tracked
        A nucleus counts if it is tracked from the first of these minutes to the second.
    latest_onset
        A time window counts if it opens by this minute.
    min_detections
        A time window counts if it has this many detections.
    """

    register: bool = True
    position_scale: float = 1.0
    stripe_width: float = 4.0
    mature: float = 30.0
    reach: float = 7.0
    tracked: tuple[float, float] = (6.0, 39.0)
    latest_onset: float = 15.0
    min_detections: int = 10

    def __post_init__(self) -> None:
        require_range("position_scale", self.position_scale, 1e-9, 1e9)
        require_range("stripe_width", self.stripe_width, 0.1, 100)
        require_range("reach", self.reach, 1, 100)
        require_range("the end of the tracked span", self.tracked[1], self.tracked[0], 1e5)


def check_memory(memory: float, rise: float) -> None:
    require_range("memory", memory, 1, 1000)
    if memory != int(memory):
        raise InputError(f"memory cannot be {memory:g}", "Give a whole number of frames.")
    require_range("rise, which is in frames and cannot exceed the memory,", rise, 0, memory)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """What turns a signal into polymerases: `polymerase` itself, or the two figures from counting transcripts.

    Parameters
    ----------
    polymerase
        The signal of one polymerase that has passed all the loops.
    transcripts, integrated_signal
        A count of transcripts, as by FISH, and the same nuclei's signal integrated over minutes.
    loops, downstream
        The length of the MS2 loops, and of the gene after them, in kb. The defaults are the eve stripe 2 reporter's.
    speed
        The speed of elongation, in kb a minute.
    bright_minutes
        The memory less half the rise, in minutes. By default it follows from the lengths and the speed.
    """

    polymerase: float | None = None
    transcripts: float | None = None
    integrated_signal: float | None = None
    loops: float = 1.275
    downstream: float = 4.021
    speed: float = 1.5
    bright_minutes: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_range(name, 1 if value is None else value, 1e-9, 1e15)
        if (self.transcripts is None) != (self.integrated_signal is None) or (self.transcripts and self.polymerase):
            raise InputError(
                "the calibration is not one of its two kinds", "Give polymerase, or transcripts and integrated_signal."
            )

    def one_polymerase(self) -> float | None:
        if self.transcripts and self.integrated_signal:
            return self.integrated_signal / self.transcripts / self._minutes_on_gene
        return self.polymerase

    def signal_per_loading(self) -> float | None:
        """The steady signal when one polymerase loads each minute."""
        return (signal := self.one_polymerase()) and signal * (self.bright_minutes or self._minutes_on_gene)

    @property
    def _minutes_on_gene(self) -> float:
        return (self.loops / 2 + self.downstream) / self.speed
