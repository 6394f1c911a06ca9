"""Traces on a grid of frames, with nothing interpolated."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.bursts.likelihood import Series
from stripewise.bursts.model import NOT_DETECTED
from stripewise.bursts.options import Detection, Groups
from stripewise.bursts.reading import Rows
from stripewise.core.arrays import Flags, Floats, Ints
from stripewise.core.errors import InputError, counted, quote, require_range

UNITS = {"embryo": "embryos", "nucleus": "nuclei"}
MIN_DETECTIONS = 10
MAX_TRACE_FRAMES = 100_000
MAX_FRAMES = 20_000_000
MAX_GROUPS = 2_000
# Frames that come within this fraction of the grid's spacing are counted one by one.
_NEAR_FRAME = 0.1
_SHORTEST_USUAL_FRAME = 2.0
_MANY_ZEROS = 0.2
_LEAST_DROPOUT = 1e-3


@dataclass(frozen=True)
class Traces:
    """`about` has each trace's embryo, nucleus, position and label. `time` is each frame's, in seconds.

    `frame` is the mean time that a step of the grid really took.
    """

    series: Series
    time: Floats
    about: pd.DataFrame
    frame: float

    @staticmethod
    def join(parts: "list[Traces]") -> "Traces":
        series = Series.of([signal for part in parts for signal in part.series.split()])
        about = pd.concat([part.about for part in parts], ignore_index=True)
        return Traces(series, np.concatenate([part.time for part in parts]), about, parts[0].frame)

    @property
    def trace_of_frame(self) -> Ints:
        return np.repeat(np.arange(len(self.about)), self.series.lengths)

    @property
    def n_detected(self) -> int:
        return int(np.isfinite(self.series.signal).sum())

    def where(self, frames: Flags, min_detections: int = 1) -> "Traces":
        """A stretch of each trace. Those left with too few detections go."""
        trace = self.trace_of_frame
        kept = np.bincount(trace[frames & np.isfinite(self.series.signal)], minlength=len(self.about)) >= min_detections
        frames = frames & kept[trace]
        first = np.append(np.searchsorted(trace[frames], np.flatnonzero(kept)), frames.sum())
        about = self.about[kept].reset_index(drop=True)
        return replace(self, series=Series(self.series.signal[frames], first), time=self.time[frames], about=about)

    def of_traces(self, chosen: Flags) -> "Traces":
        return self.where(chosen[self.trace_of_frame])

    def come_and_go(self) -> bool:
        """Whether most traces begin well after their movie does, as they do when a gene turns on in it."""
        begins = pd.Series(self.time[self.series.first[:-1]])
        return bool((begins > begins.groupby(self.about["embryo"]).transform("min") + 2 * self.frame).mean() > 0.5)

    def trimmed(self, first: int, last: int) -> tuple["Traces", pd.DataFrame]:
        """Without the first and last frames of each trace; and the embryo and nucleus of those left too short."""
        trace = self.trace_of_frame
        position = np.arange(len(trace)) - self.series.first[trace]
        inner = (position >= first) & (position < self.series.lengths[trace] - last)
        counts = np.bincount(trace[inner & np.isfinite(self.series.signal)], minlength=len(self.about))
        return self.where(inner, MIN_DETECTIONS), self.about.loc[counts < MIN_DETECTIONS, ["embryo", "nucleus"]]

    def units(self) -> tuple[Ints, str]:
        """The independent unit of each trace, and its name: the embryo, or with only one the nucleus."""
        embryo = pd.factorize(self.about["embryo"])[0]
        return (embryo, "embryo") if embryo.max() > 0 else (np.arange(len(embryo)), "nucleus")


@dataclass(frozen=True)
class Gridded:
    """Traces, with an account of what did not reach the grid."""

    traces: Traces
    dropped: pd.DataFrame
    n_crowded: int

    def trimmed(self, first: int, last: int) -> "Gridded":
        traces, short = self.traces.trimmed(first, last)
        if not len(traces.about):
            raise InputError("no trace is long enough once its ends are trimmed", "Keep the ends with --no-trim.")
        dropped = pd.concat([self.dropped, short.assign(reason="too short once trimmed")], ignore_index=True)
        return replace(self, traces=traces, dropped=dropped)

    def keeping(self, used: "Iterable[Traces]", reason: str) -> "Gridded":
        """Only the traces that are in one of these parts."""
        key, about = ["embryo", "nucleus"], self.traces.about
        is_used = pd.MultiIndex.from_frame(about[key]).isin(
            pd.MultiIndex.from_frame(pd.concat(part.about[key] for part in used))
        )
        dropped = pd.concat([self.dropped, about.loc[~is_used, key].assign(reason=reason)], ignore_index=True)
        return replace(self, traces=self.traces.of_traces(is_used), dropped=dropped)

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset({f"dropped_{name}": ("dropped", self.dropped[name].to_numpy(str)) for name in self.dropped})

    def summary(self) -> dict[str, object]:
        signal = self.traces.series.signal
        return {
            "embryos": self.traces.about["embryo"].nunique(),
            "traces": len(self.traces.about),
            "detections": self.traces.n_detected,
            "non_detections": np.isinf(signal).sum(),
            "lost_frames": np.isnan(signal).sum(),
            "frame": self.traces.frame,
            "dropped_traces": self.dropped["reason"].value_counts().to_dict(),
        }

    def cautions(self) -> list[str]:
        reasons = [f"{count} {reason}" for reason, count in self.dropped["reason"].value_counts().items()]
        cautions = [f"Left out {counted(len(self.dropped), 'trace')}: {'; '.join(reasons)}."] if reasons else []
        if (zeros := (self.traces.series.signal == 0).mean()) > _MANY_ZEROS:
            cautions.append(f"{zeros:.0%} of the signals are exactly 0. If those are non-detections, leave them empty.")
        if self.n_crowded:
            cautions.append(
                f"Left out {counted(self.n_crowded, 'frame')} that fell on the same step of the grid as another."
            )
        return cautions


def dropped_table(data: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame({name: data[f"dropped_{name}"].values for name in ("embryo", "nucleus", "reason")})


def grid(rows: Rows, frame: float | None, min_detections: int = MIN_DETECTIONS) -> Gridded:
    """Put each trace, from its first detection to its last, on steps of `frame` seconds (by default the usual gap)."""
    table, usual_gap = rows.table, rows.usual_gap
    if frame is None and usual_gap < _SHORTEST_USUAL_FRAME:
        cause = f"the rows are only {usual_gap:.3g} apart, so their times may not be seconds"
        raise InputError(cause, "Give times in seconds or, if they are, confirm it with --frame.", rows.source)
    frame = usual_gap if frame is None else frame
    require_range("frame", 0 if np.isnan(frame) else frame, 1e-3, 1e5)
    if not 0.2 < usual_gap / frame < 5 and not np.isnan(usual_gap):
        cause = f"the rows are usually {usual_gap:g} apart, but a frame is {frame:g} s"
        raise InputError(cause, "Give times in seconds, and the matching --frame.", rows.source)
    edges = np.append(np.flatnonzero(table["trace"].diff() != 0), len(table))
    about = table.groupby("trace").agg({"embryo": "first", "nucleus": "first", "position": "mean", "label": "first"})
    all_times, all_signals = table["time"].to_numpy(float), table["signal"].to_numpy(float)
    signals, times, kept, dropped, n_crowded, n_frames = [], [], [], list(rows.dropped), 0, 0
    for (begin, end), (embryo, nucleus) in zip(pairwise(edges), about[["embryo", "nucleus"]].to_numpy(), strict=True):
        detected = begin + np.flatnonzero(np.isfinite(all_signals[begin:end]))
        kept.append(len(detected) >= min_detections)
        if not kept[-1]:
            dropped.append(
                (embryo, nucleus, f"with fewer than {min_detections} detections" if len(detected) else "never detected")
            )
            continue
        time, signal = all_times[detected[0] : detected[-1] + 1], all_signals[detected[0] : detected[-1] + 1]
        span = (time[-1] - time[0]) / frame
        if span > MAX_TRACE_FRAMES or (n_frames := n_frames + span) > MAX_FRAMES:
            cause = f"the grid would pass the limit of {MAX_TRACE_FRAMES:,} frames in a trace or {MAX_FRAMES:,} in all"
            raise InputError(
                cause, "Check its times.", rows.source, f"embryo {quote(embryo)}, nucleus {quote(nucleus)}"
            )
        steps, chosen = _steps(time, frame)
        n_crowded += len(time) - len(chosen)
        signals.append(np.full(steps[-1] + 1, np.nan))
        signals[-1][steps] = np.where(np.isnan(signal[chosen]), NOT_DETECTED, signal[chosen])
        times.append(np.interp(np.arange(steps[-1] + 1), steps, time[chosen]))
    if not signals:
        raise InputError(f"no trace has {counted(min_detections, 'detection')}", "Give longer traces.", rows.source)
    n_steps = sum(len(time) - 1 for time in times)
    real_frame = float(sum(time[-1] - time[0] for time in times) / n_steps) if n_steps else frame
    traces = Traces(Series.of(signals), np.concatenate(times), about[np.array(kept)].reset_index(drop=True), real_frame)
    return Gridded(traces, pd.DataFrame(dropped, columns=["embryo", "nucleus", "reason"]), n_crowded)


def _steps(time: Floats, frame: float) -> tuple[Ints, Ints]:
    """The steps of the grid that are filled, and the row that fills each."""
    gaps = np.diff(time) / frame
    usual = float(np.median(gaps)) if len(gaps) else 1.0
    # Rounding each gap keeps frames of 20.6 s consecutive. Rounding the times would invent a lost one in every 33.
    is_near = abs(usual - 1) <= _NEAR_FRAME and gaps.min(initial=1) > usual / 2
    exact = np.append(0, np.cumsum(np.round(gaps / usual) if is_near else gaps))
    steps = np.floor(exact + 0.5).astype(np.int64)
    order = np.lexsort((np.abs(exact - steps), steps))
    chosen = order[np.diff(steps[order], prepend=-1) > 0]
    return steps[chosen], chosen


def interpret(traces: Traces, detection: Detection) -> tuple[Traces, float, float]:
    """Apply the meaning of a non-detection. Also returns the detection limit and the chance of a dropout."""
    signal, trace = traces.series.signal, traces.trace_of_frame
    detected = signal[np.isfinite(signal)]
    limit = float(np.quantile(detected, 0.05)) if detection.detection_limit is None else detection.detection_limit
    # A spot that is missed between two bright frames was not missed for being dim.
    is_bright = signal > np.median(detected)
    between = is_bright[:-2] & is_bright[2:] & (trace[:-2] == trace[2:]) & ~np.isnan(signal[1:-1])
    dropout = float(np.isinf(signal[1:-1][between]).sum() / max(between.sum(), 1))
    meaning = {"censored": NOT_DETECTED, "missing": np.nan, "zero": 0.0}[detection.non_detections]
    series = Series(np.where(np.isinf(signal), meaning, signal), traces.series.first)
    return replace(traces, series=series), limit, float(np.clip(dropout, _LEAST_DROPOUT, 0.9))


def check_varies(traces: Traces, source: str) -> None:
    detected = traces.series.signal[np.isfinite(traces.series.signal)]
    steps = np.abs(np.diff(detected))[np.diff(traces.trace_of_frame[np.isfinite(traces.series.signal)]) == 0]
    if steps.max(initial=0) <= 1e-9 * np.abs(detected).max():
        raise InputError("the signal is constant, so it shows no bursts", "Check the signal column.", source)


def split(traces: Traces, groups: Groups) -> dict[str, tuple[Traces, dict[str, float | str]]]:
    """Each group's traces, and its label, mean position and time, by the group's name."""
    about, parts = traces.about, {"": (traces, "", np.nan)}
    if groups.by:
        parts = {
            label: (traces.of_traces((about["label"] == label).to_numpy()), label, np.nan)
            for label in about["label"].unique()[: MAX_GROUPS + 1]
        }
    if len(groups.position_bins):
        if about["position"].isna().all():
            raise InputError(
                "there are position bins but no positions", "Name their column with --columns position=NAME."
            )
        parts = {
            f"{name}, {low:g} to {high:g}": (
                own.of_traces(own.about["position"].between(low, high, "left").to_numpy()),
                label,
                time,
            )
            for name, (own, label, time) in parts.items()
            for low, high in pairwise(groups.position_bins)
        }
    first, last = np.ceil(traces.time.min() / 60 / groups.window_step), traces.time.max() / 60 / groups.window_step
    if len(parts) * (1 if groups.window is None else last - first + 1) > MAX_GROUPS:
        raise InputError(f"there would be more than the limit of {MAX_GROUPS:,} groups", "Use coarser ones.")
    if groups.window is not None:
        parts = {
            f"{name}, {centre:g} min": (
                own.where(np.abs(own.time / 60 - centre) <= groups.window / 2, MIN_DETECTIONS),
                label,
                centre,
            )
            for name, (own, label, _) in parts.items()
            for centre in (np.arange(first, np.floor(last) + 1) * groups.window_step).tolist()
        }
    return {
        name.removeprefix(", ") or "all": (
            own,
            {"label": label, "position": own.about["position"].mean(), "time": time},
        )
        for name, (own, label, time) in parts.items()
    }
