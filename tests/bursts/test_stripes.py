"""`pattern` and `inputs`."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from stripewise import InputError, bursts
from stripewise.bursts import Calibration, Experiment, Stripe, accumulation, factors, logistic


@pytest.fixture(scope="module")
def stripe():
    return bursts.simulate(experiment=Experiment(embryos=4, nuclei=250, frames=135, stripe=True, detection_limit=40))


@pytest.fixture(scope="module")
def tables(stripe):
    found = stripe.tables()
    has_spot = found["traces"].groupby(["embryo", "nucleus"])["signal"].transform("count") > 0
    return {"traces": found["traces"][has_spot], "nuclei": found["nuclei"], "factors": found["factors"]}


def test_pattern_recovers_the_stripe(stripe, tables):
    measured = pd.DataFrame({"position": [-9, 0, 9], "value": [0, 5, 0]})
    found = bursts.pattern(
        tables["traces"],
        nuclei=tables["nuclei"],
        measured=measured,
        calibration=Calibration(polymerase=13, bright_minutes=2),
    )
    truth = stripe.data[["embryo", "nucleus", "offset", "opens", "closes"]].to_dataframe().merge(found.nuclei)
    assert (truth["position"] - truth["offset"]).abs().mean() < 0.5
    assert (truth["active"] == (truth["closes"] > truth["opens"])).mean() > 0.99
    timed = truth[truth["timed"] & (truth["closes"] < 40)]
    assert (timed["t_on"] - timed["opens"]).abs().median() < 1 and (
        timed["t_off"] - timed["closes"]
    ).abs().median() < 2.5
    profile = found.data["estimate"].to_pandas().T
    assert profile.loc[0, "fraction_active"] > 0.85 > profile.loc[[-7, -6, 6, 7], "fraction_active"].mean()
    assert profile["loading_rate"].to_numpy() == pytest.approx(profile["mean_signal"].to_numpy() / 26)
    assert found.summary["contributions"]["window"] > 0.5 and found.summary["silent_nuclei"] > 50
    assert found.data["mrna"].sum("position").values == pytest.approx(1)
    assert "silent nuclei are unknown" in repr(bursts.pattern(tables["traces"]))


def test_accumulation_matches_the_closed_form():
    times, (rate, closes, fraction) = (
        np.arange(0, 45, accumulation.STEP),
        np.array([[4, 9, 6], [20, 45, 30], [0.5, 1, 0.8]]),
    )
    is_open = (times >= 10) & (times < closes[:, None])
    by_bin = {"tracked": np.ones(3), "active": fraction, "timed": np.ones(3), "mean_signal": rate} | dict.fromkeys(
        ("t_on", "t_off", "on_at_end"), np.zeros(3)
    )
    by_step = {
        "seen": np.ones(is_open.shape),
        "ever": np.ones(is_open.shape),
        "open": is_open,
        "signal": (rate * fraction)[:, None] * is_open,
    }
    tallies = accumulation.Tallies(
        np.arange(3.0), times, *({k: v[None] for k, v in own.items()} for own in (by_bin, by_step))
    )
    found, window = tallies.mrna(np.ones(1), 40, 7), np.exp(-(40 - np.minimum(closes, 40)) / 7) - np.exp(-30 / 7)
    assert found["all"] == pytest.approx(fraction * rate * window / (fraction * rate @ window))
    shape = np.array([1.0, 3, 2])
    assert accumulation.contributions({"rate": shape, "window": shape**3, "fraction": np.ones(3)}) == pytest.approx(
        [0.25, 0.75, 0]
    )


def test_the_papers_calibration():
    assert Calibration(transcripts=220, integrated_signal=9600).one_polymerase() == pytest.approx(14.05, abs=0.01)


def test_regressions_recover_truth_and_match_a_bounded_optimiser():
    random = np.random.default_rng(0)
    design = np.column_stack([np.ones(40_000), random.random((40_000, 1)) + random.random((40_000, 3))])
    outcome, weight = 1.0 * (random.random(40_000) < expit(design @ [1, 2, -3, 0.5])), random.uniform(0.5, 2, 40_000)
    free, constrained = logistic.regress_all(design, outcome, weight, np.array([1, 0, -1]))
    assert free[-1] == pytest.approx([1, 2, -3, 0.5], abs=0.12)
    for subset, found in zip(logistic.subsets(3), constrained, strict=True):
        bounds = [(None, None)] + [
            own if used else (0, 0) for used, own in zip(subset, [(0, None), (None, None), (None, 0)], strict=True)
        ]
        best = minimize(
            lambda b: np.average(np.logaddexp(0, design @ b) - outcome * (design @ b), weights=weight),
            np.zeros(4),
            bounds=bounds,
            tol=1e-14,
        )
        assert found == pytest.approx(best.x, abs=5e-3)


def test_inputs_finds_the_two_repressors(tables):
    found = bursts.inputs(**tables, repressors=["Front", "Back"], activators=["Broad"], centre=42)
    assert found.summary["sufficient"] == {"engaged": ["Front", "Back"]}
    assert (found.data["coefficient"].sel(signs="constrained", term=["Front", "Back"]) <= 0).all()


def test_fixed_and_live_profiles_give_the_same_field(write):
    ages, positions = np.arange(5.0, 50, 0.5), np.arange(1, 201) / 2
    levels = 100 + 50 * expit((positions - 50) / 4) * np.ones((len(ages), 1))
    fixed = pd.DataFrame(levels, columns=[f"Intensity{n + 1}" for n in range(200)]).assign(Age=ages)
    live = pd.DataFrame(
        {"time": np.repeat(ages, 200), "ap": np.tile(10 * positions, len(ages)), "level": levels.ravel()}
    )
    for source in (
        write(fixed.to_csv(index=False)),
        live,
        live.set_axis(["time", "position", "value"], axis=1) * [60, 0.1, 1],
    ):
        at = factors.read_field(source, "it").at(np.array([20.0, 20, 20, 2]), np.array([20.0, 50, 80, 50]))
        assert at == pytest.approx([0, 0.5, 1, np.nan], abs=0.01, nan_ok=True)


def test_the_papers_findings(shared):
    data = shared / "bursts/data"
    common = {
        "nuclei": data / "eve2_nuclei.csv.gz",
        "columns": {"position": "ap_frac"},
        "stripe": Stripe(position_scale=100),
    }
    found = bursts.pattern(data / "eve2_spots.csv.gz", **common)
    summary, theirs = found.summary, pd.read_csv(common["nuclei"], dtype={"embryo": str, "nucleus": str})
    assert 8.5 < summary["onset"] < 9.5 and summary["window_centre"] > 30 and 8 < summary["window_flanks"] < 13
    assert summary["contributions"]["window"] > 0.5
    both = found.nuclei.query("tracked").join(
        theirs.groupby(["embryo", "nucleus"])["ap_rel_pct"].mean(), on=["embryo", "nucleus"]
    )
    assert (both["position"] - both["ap_rel_pct"]).abs().mean() < 0.4
    transition = [[0.661, 0.33, 0.009], [0.207, 0.659, 0.134], [0.023, 0.585, 0.392]]
    regulation = bursts.inputs(
        data / "eve2_spots.csv.gz",
        **common,
        factors={"Bcd": data / "bcd_table.csv.gz"}
        | {name: data / f"Data_{name}_raw.csv.gz" for name in ("Hb", "Gt", "Kr")},
        activators=["Bcd", "Hb"],
        repressors=["Gt", "Kr"],
        reference=f"{data}/original/mov_raw_dorsal_130216_Eve_Run_Prd_orer.mat#EveMov_final",
        model={
            "memory": 7,
            "rise": 1.39,
            "frame": 20,
            "transition": transition,
            "levels": [2, 80, 190],
            "noise": 42,
            "initial": [0.4, 0.5, 0.1],
        },
    )
    assert regulation.summary["sufficient"] == {"engaged": ["Gt", "Kr"], "bursting": ["Hb", "Gt", "Kr"]}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.drop(columns="position"), {}, "no spot has a position"),
        (lambda t: t.assign(position=t["position"] / 100), {}, "--position-scale 100"),
        (lambda t: t[t["time"] < 600], {}, "no signal after 30 minutes"),
        (lambda t: t, {"stripe": Stripe(latest_onset=0)}, "no nucleus passes the screens"),
        (lambda t: t[t["embryo"] != "1"], {}, "no traces for embryo '1'"),
        (lambda t: t, {"centre": None}, "Give either --centre or --reference"),
        (lambda t: t, {"centre": 90}, "or there are none"),
        (lambda t: t, {"repressors": ["Kr"]}, "no factor 'Kr'"),
    ],
)
def test_bad_input(change, options, message, tables):
    with pytest.raises(InputError, match=message):
        bursts.inputs(**tables | {"traces": change(tables["traces"]), "centre": 42} | options)


def test_zeros_clocks_files_and_short_movies(tables, write):
    traces, nuclei = tables["traces"], tables["nuclei"]
    expected = bursts.pattern(traces, nuclei=nuclei).summary
    assert bursts.pattern(traces.fillna({"signal": 0}), nuclei=nuclei).summary == expected
    shifted = bursts.pattern(traces, nuclei=nuclei.assign(time=nuclei["time"] + 10)).summary
    assert shifted["contributions"] == pytest.approx(expected["contributions"], abs=0.03)
    with pytest.raises(InputError, match="the same clock"):
        bursts.pattern(traces, nuclei=nuclei.assign(time=nuclei["time"] + 5000))
    files = [
        [
            write(
                own.assign(frame=own["time"] / 20)
                .drop(columns=["embryo", "time"])[(own["time"] < 2100) | (embryo != "4")]
                .to_csv(),
                name + embryo,
            )
            for embryo, own in table.groupby("embryo")
        ]
        for name, table in (("traces", traces), ("nuclei", nuclei))
    ]
    found = bursts.pattern(files[0], nuclei=files[1], frame=20)
    assert found.summary["embryos"] == 3 and "screens in embryo 'file 4'" in repr(found)
