import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from stripewise import InputError
from stripewise.bursts import Detection
from stripewise.bursts.reading import read_rows
from stripewise.bursts.traces import grid, interpret

SIGNALS = [[1.5, np.nan, 30, 4, 9, 2], [7, 0, 2.5, 8, 3, 11]]
LONG = "embryo,nucleus,time,signal\n" + "".join(
    f"e,{name},{20 * frame},{'' if np.isnan(y) else y}\n"
    for name, row in zip(("9.10", "9.1"), SIGNALS, strict=True)
    for frame, y in enumerate(row)
)
ROWS = "1.5,,30,4,9,2\n7,0,2.5,8,3,11\n"
EXPECTED = [1.5, -np.inf, 30, 4, 9, 2, 7, 0, 2.5, 8, 3, 11]


def gridded(source, frame=20, **options):
    return grid(read_rows(source, frame=frame, **options), frame, min_detections=2)


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        "Movie 3\n\n" + LONG.replace(",", ";").replace(".5", ",5").upper(),
        LONG.replace("time,signal\n", "time_s,fluo\n,,(s),(AU)\n"),
        "nucleus,0,20,40,60,80,100\na," + ROWS.replace("\n7", "\nb,7"),
        "nucleus,position,1,2,3,4,5,6\na,3," + ROWS.replace("\n7", "\nb,4,7"),
        "time,a,b\n" + "".join(f"{20 * t},{a},{b}\n" for t, (a, b) in enumerate(zip(*SIGNALS, strict=True))),
        ROWS,
        ROWS.replace(",,30", ",NA,30"),
        "0.0,20.01,39.9,60.2,80.0,100\n" + ROWS,
        "index,frame,1,2\n" + "".join(f"{t},{t},{a},{b}\n" for t, (a, b) in enumerate(zip(*SIGNALS, strict=True))),
        ROWS.replace("2\n7", "2,,\n7").replace(",,30", ",NaN,30"),
        ",0,0,0,1,2,3,4,5\n0,77,88," + ROWS.replace("\n7", "\n1,77,99,7"),
    ],
)
def test_every_layout_gives_the_same_traces(text, write):
    traces = gridded(write(text)).traces
    assert (traces.series.signal.tolist(), traces.series.first.tolist(), traces.frame) == (EXPECTED, [0, 6, 12], 20)


def test_frames_arrays_and_several_files(write):
    frame = pd.read_csv(write(LONG), dtype={"nucleus": str}).rename(columns={"signal": "spot"})
    assert (
        gridded(
            frame.sample(frac=1, random_state=3).sort_values("nucleus", ascending=False), columns={"signal": "spot"}
        ).traces.series.signal.tolist()
        == EXPECTED
    )
    assert gridded(np.array(SIGNALS)).traces.series.signal.tolist() == EXPECTED
    assert gridded([write(ROWS, "a.csv"), write(ROWS, "b.csv")]).summary()["embryos"] == 2


def one_trace(times, signal=None, frame=20):
    signal = np.arange(len(times)) if signal is None else signal
    return gridded(pd.DataFrame({"nucleus": "a", "time": times, "signal": signal}), frame)


def test_slightly_long_frames_stay_consecutive_and_set_the_real_frame():
    traces = one_trace(np.delete(20.6 * np.arange(100), [50, 51])).traces
    assert np.flatnonzero(np.isnan(traces.series.signal)).tolist() == [50, 51]
    assert traces.frame == pytest.approx(20.6)


def test_other_frame_rates_are_placed_by_time_without_interpolation():
    np.testing.assert_equal(one_trace([0, 40, 80]).traces.series.signal, [0, np.nan, 1, np.nan, 2])
    crowded = one_trace([0, 9, 21, 29, 41])
    assert crowded.traces.series.signal.tolist() == [0, 2, 4] and "2 frames" in crowded.cautions()[-1]


def test_ends_are_trimmed_and_dropped_traces_are_counted(write):
    assert one_trace([0, 20, 40, 60, 80], [np.nan, 0, np.nan, 3, np.nan]).traces.series.signal.tolist() == [
        0,
        -np.inf,
        3,
    ]
    found = gridded(write(LONG + "e,dark,0,\ne,brief,0,5\n"))
    assert found.dropped.to_numpy().tolist() == [
        ["e", "dark", "never detected"],
        ["e", "brief", "with fewer than 2 detections"],
    ]


def test_the_meanings_of_a_non_detection(write):
    traces = gridded(write(LONG)).traces
    meanings = [
        interpret(traces, Detection(non_detections=way))[0].series.signal[1] for way in ("censored", "missing", "zero")
    ]
    np.testing.assert_equal(meanings, [-np.inf, np.nan, 0])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG + "e,9.1,20,5\n", {}, "embryo 'e', nucleus '9.1': it has two rows at time 20"),
        (LONG.replace("signal", "spot"), {}, "no column is named 'signal'"),
        (LONG.replace("nucleus", "id"), {}, "no column is named 'nucleus'"),
        (LONG, {"columns": {"signal": "signl"}}, "no column is named 'signl'"),
        (LONG, {"label": "genotype"}, "no column is named 'genotype'"),
        (LONG, {"label": "signal"}, "the cell is empty"),
        (LONG.replace(",30\n", ",high\n"), {}, "line 4, column 'signal': 'high' is not a number"),
        (LONG, {"frame": 0.33}, "usually 20 apart"),
        (LONG.replace(",100,", ",1e9,"), {}, "limit of"),
        ("nucleus,time,signal\na,0,1\na,0.33,2\n", {"frame": None}, "may not be seconds"),
        ("nucleus,9,3,7,1,5\na,1,2,3,4,5\n", {}, "do not count up"),
        (ROWS, {"frame": None}, "have no times"),
        ("nucleus,time,signal\na,0,1\n", {}, "no trace has 2 detections"),
    ],
)
def test_bad_tables(text, options, message, write):
    with pytest.raises(InputError, match=message):
        gridded(write(text), **options)


def test_compiled_particles(tmp_path, write):
    fields = ["Frame", "Fluo", "FrameApproved", "Approved", "Nucleus"]
    rows = [
        ([1, 2], [5, 5], [1, 1], 1, 3),
        ([4, 5, 7, 8], [1, 2, 3, 4], [1, 0, 1, 1], 1, 7),
        ([4, 5], [5, 5], [1, 1], -1, 8),
    ]
    particles = np.array(rows, dtype=[(name, object) for name in fields])
    savemat(
        tmp_path / "CompiledParticles.mat", {"CompiledParticles": particles, "ElapsedTime": np.arange(8) / 3, "nc14": 3}
    )
    found = gridded(tmp_path)
    np.testing.assert_equal(found.traces.series.signal, [1, np.nan, -np.inf, 3, 4])
    assert found.traces.time == pytest.approx([20, 40, 60, 80, 100])
    assert found.dropped["reason"].tolist() == ["from an earlier nuclear cycle", "rejected in the pipeline"]
    savemat(tmp_path / "other.mat", {"x": 1})
    for path, message in (
        (tmp_path / "other.mat", "no particles"),
        (write("junk", "bad.mat"), "cannot be read as a MATLAB"),
    ):
        with pytest.raises(InputError, match=message):
            gridded(path)


def test_the_labs_own_files(shared):
    data = shared / "bursts/data"
    compiled = read_rows(data / "original/CompiledParticles.mat").table.set_index("nucleus")
    spots = read_rows(data / "eve2_spots.csv.gz").table.query("embryo == '11'").set_index("nucleus")
    common = compiled.index.intersection(spots.index).unique()
    assert len(common) > 80
    assert compiled.loc[common, "time"].groupby("nucleus").max().to_numpy() == pytest.approx(
        spots.loc[common, "time"].groupby("nucleus").max().to_numpy(), abs=0.01
    )
    assert compiled.loc[common, "signal"].sum() == pytest.approx(spots.loc[common, "signal"].sum(), rel=1e-3)
    ush = gridded(data / "uwt_e1_no_bd.csv").traces
    assert (len(ush.about), ush.series.lengths.max(), ush.series.signal[1]) == (201, 90, 35560.48379501897)


def test_a_table_is_never_read_the_wrong_way_round(write):
    by_column = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 24)).cumsum(axis=0))
    assert gridded(write(by_column.rename_axis("frame").to_csv())).summary()["traces"] == 24
    assert gridded(write(by_column.T.to_csv())).summary()["traces"] == 24
    for text in (by_column.to_csv(), by_column.rename_axis("t").to_csv(), by_column.to_csv(index=False, header=False)):
        with pytest.raises(InputError, match="run down the columns"):
            gridded(write(text))
