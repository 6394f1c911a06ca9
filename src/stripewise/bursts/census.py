"""Every nucleus on the registered axis, with its time window and the screens that it passes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.bursts.options import Stripe
from stripewise.bursts.reading import Rows, TracesLike, read_rows
from stripewise.bursts.registration import Axis, find_axis, is_at_edge
from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, counted, listing, require_names

KEY = ["embryo", "nucleus"]
# A track with a longer hole than this, in minutes, may have jumped to another nucleus.
_LONGEST_HOLE = 3.0
MAX_MINUTES = 2000


@dataclass(frozen=True)
class Census:
    """`nuclei` has a row for each; `frames` one for each nucleus and frame in view. Time is in minutes.

    In `frames`, the signal is 0 where there is no spot, and `nucleus_index` is the row of `nuclei`.
    """

    nuclei: pd.DataFrame
    frames: pd.DataFrame
    axes: dict[str, Axis]
    rows: Rows
    inputs: dict[str, tuple[str, str]]
    has_tracks: bool

    @property
    def n_embryos(self) -> int:
        """Those with a nucleus that passes the screens."""
        return int(self.nuclei["embryo"][self.nuclei["timed"]].nunique())

    @property
    def registered(self) -> Rows:
        """The traces, with each nucleus's mean distance from the stripe's centre as its position."""
        table = self.rows.table.drop(columns="position").merge(self.nuclei[[*KEY, "position"]], how="left")
        return replace(self.rows, table=table)

    def to_dataset(self) -> xr.Dataset:
        by_embryo = {
            "centre": [axis.centre for axis in self.axes.values()],
            "angle": [axis.angle for axis in self.axes.values()],
        }
        return xr.Dataset(
            {name: ("embryo", values) for name, values in by_embryo.items()}, coords={"embryo": list(self.axes)}
        )

    def summary(self) -> dict[str, object]:
        nuclei = self.nuclei
        return {
            "embryos": self.n_embryos,
            "nuclei": len(nuclei),
            "tracked_nuclei": nuclei["tracked"].sum(),
            "silent_nuclei": (nuclei["tracked"] & ~nuclei["active"]).sum(),
            "timed_nuclei": nuclei["timed"].sum(),
            "screened_out": dict(
                Counter(nuclei["screen"][nuclei["screen"] != ""]) + Counter(reason for *_, reason in self.rows.dropped)
            ),
        }

    def cautions(self) -> list[str]:
        cautions = []
        if not self.has_tracks:
            cautions.append(
                "Without --nuclei, silent nuclei are unknown, and every nucleus is taken to be in view"
                " for its whole movie."
            )
        if names := sorted(set(self.axes).difference(self.nuclei["embryo"][self.nuclei["timed"]])):
            cautions.append(f"No nucleus passes the screens in embryo {listing(names)}. Check --tracked.")
        if self.n_embryos == 1:
            cautions.append("With one embryo, nuclei are the unit, so the uncertainty leaves out how embryos differ.")
        if names := [name for name, axis in self.axes.items() if is_at_edge(axis)]:
            cautions.append(f"The stripe's tilt is at the end of the range searched, in embryo {listing(names)}.")
        if n_orphans := int((self.nuclei["screen"] == "a spot with no track").sum()):
            cautions.append(
                f"The nuclei's table has no track for {counted(n_orphans, 'trace')}. Check that the names match."
            )
        return cautions

    def units(self) -> pd.Series:
        """Each nucleus's independent unit: its embryo or, with only one, itself."""
        return pd.Series(pd.factorize(self.nuclei["embryo"])[0] if self.n_embryos > 1 else np.arange(len(self.nuclei)))


def take_census(
    traces: TracesLike,
    nuclei: TracesLike | None,
    stripe: Stripe,
    frame: float | None,
    columns: Mapping[str, str] | None,
    label: str | None = None,
) -> Census:
    rows = read_rows(traces, columns=columns, frame=frame, label=label)
    # A time window opens with the first spot, and tables that are filled with zeros have none there.
    spots = rows.table.assign(signal=rows.table["signal"].replace(0, np.nan))
    inputs = {"traces": rows.origin}
    axes = {str(embryo): find_axis(own, stripe, str(embryo)) for embryo, own in spots.groupby("embryo", sort=False)}
    spots = spots.assign(offset=_offsets(spots, axes, stripe))
    if nuclei is None:
        movies = spots[["embryo", "time"]].drop_duplicates()
        tracks = spots.groupby(KEY, sort=False)["offset"].mean().reset_index().merge(movies)
    else:
        read = read_rows(nuclei, columns=columns, frame=frame, what="the nuclei")
        tracks, inputs["nuclei"] = read.table, read.origin
        remedy = "Give both tables the same embryos."
        require_names(
            tracks["embryo"].unique(), axes, missing="there are no traces for embryo", remedy=remedy, source=read.source
        )
        tracks = tracks.assign(offset=_offsets(tracks, axes, stripe))
        if tracks["offset"].isna().all():
            raise InputError(
                "the nuclei have no positions", "Give x and y as the traces do, or a position column.", read.source
            )
    frames = join_nearest(tracks[[*KEY, "time", "offset"]], spots[[*KEY, "time", "signal"]], 0.55 * rows.usual_gap)
    if frames["signal"].count() < spots["signal"].count() / 2:
        cause = f"only {frames['signal'].count():,} of {spots['signal'].count():,} detections meet a tracked nucleus"
        raise InputError(cause, "Give the traces and the nuclei the same names and the same clock.", rows.source)
    frames = frames.assign(time=frames["time"] / 60, signal=frames["signal"].fillna(0)).sort_values(
        [*KEY, "time"], ignore_index=True
    )
    if not 0 <= frames["time"].max() <= MAX_MINUTES:
        raise InputError(
            f"the movies end at {frames['time'].max():g} minutes",
            "Give seconds since the nuclear cycle began.",
            rows.source,
        )
    table = _screen(frames, spots[spots["signal"].notna()], stripe, nuclei is not None)
    frames = frames.merge(table[KEY].reset_index(names="nucleus_index"))
    if not table["timed"].any():
        remedy = "Times are seconds since the cycle began. Check --tracked, --latest-onset and --min-detections."
        raise InputError(f"no nucleus passes the screens: {dict(Counter(table['screen']))}", remedy, rows.source)
    return Census(table, frames, axes, rows, inputs, nuclei is not None)


def join_nearest(rows: pd.DataFrame, others: pd.DataFrame, tolerance: Any) -> pd.DataFrame:
    """Add to each row the columns of the same nucleus's nearest other row in time, if there is one that near."""
    left, right = rows.sort_values("time"), others.sort_values("time")
    return pd.merge_asof(left, right, on="time", by=KEY, direction="nearest", tolerance=tolerance)


def _offsets(rows: pd.DataFrame, axes: Mapping[str, Axis], stripe: Stripe) -> Floats:
    offsets = np.empty(len(rows))
    for embryo, index in rows.groupby("embryo").indices.items():
        offsets[index] = axes[str(embryo)].offsets(rows.iloc[index], stripe.position_scale)
    return offsets


def _screen(frames: pd.DataFrame, spots: pd.DataFrame, stripe: Stripe, has_tracks: bool) -> pd.DataFrame:
    holes = frames.assign(hole=frames.groupby(KEY)["time"].diff())
    seen = holes.groupby(KEY).agg(
        first_seen=("time", "min"), last_seen=("time", "max"), hole=("hole", "max"), position=("offset", "mean")
    )
    fired = (
        spots.assign(time=spots["time"] / 60)
        .groupby(KEY)
        .agg(t_on=("time", "min"), t_off=("time", "max"), detections=("time", "size"), total=("signal", "sum"))
    )
    table = seen.join(fired, how="outer").reset_index()
    in_window = frames.merge(table[[*KEY, "t_on", "t_off"]]).query("t_on - 0.01 <= time <= t_off + 0.01")
    table = table.join(in_window.groupby(KEY)["signal"].mean().rename("mean_signal"), on=KEY)
    table["active"] = table["t_on"].notna()
    early, late = stripe.tracked
    out_of_view = {
        "a spot with no track": table["first_seen"].isna(),
        "too far from the stripe": ~(table["position"].abs() <= stripe.reach + 0.5),
        "not tracked throughout": (has_tracks & ((table["first_seen"] > early) | (table["hole"] > _LONGEST_HOLE)))
        | (table["last_seen"] < late),
    }
    untimed = {
        "too few detections": table["detections"] < stripe.min_detections,
        "late onset": table["t_on"] > stripe.latest_onset,
        "already on when first seen": has_tracks & (table["t_on"] <= table["first_seen"]),
    }
    screens = out_of_view | untimed
    table["screen"] = np.select(list(screens.values()), list(screens), "")
    table["tracked"] = ~table["screen"].isin(list(out_of_view))
    table["timed"] = table["active"] & (table["screen"] == "")
    table["on_at_end"] = table["t_off"] >= table["last_seen"] - 1
    return table.drop(columns=["hole", "total"])
