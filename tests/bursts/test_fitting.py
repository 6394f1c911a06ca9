import json

import numpy as np
import pandas as pd
import pytest

from stripewise import InputError, bursts
from stripewise.bursts import Estimation, Experiment, Groups, Promoter

FAST = Promoter(rates={"k_01": 1.5, "k_10": 3.0}, loading_rates=(0, 400), memory=5)
MODEL = {"states": 2, "memory": 5, "rise": 1.5, "jobs": 1}
QUICK = MODEL | {"estimation": Estimation(starts=2, correct=False)}
RATES = ["k_on", "k_off", "r"]


def ratios(fit, truth, names=RATES):
    return fit.parameters.set_index("parameter").loc[names].drop(columns="group").div(pd.Series(truth)[names], axis=0)


@pytest.fixture(scope="module")
def traces():
    return bursts.simulate(FAST, Experiment(embryos=4, nuclei=10, frames=80, lost=0.03, detection_limit=40)).traces


def test_recovers_the_papers_validation_model():
    simulation = bursts.simulate(experiment=Experiment(nuclei=30, lost=0.03))
    fit = bursts.fit(simulation.traces, states=3, memory=7, rise=1.5, estimation=Estimation(starts=2))
    assert ratios(fit, simulation.truth, ["k_01", "k_10", "k_12", "k_21", "r_1", "r_2"])[
        "estimate"
    ].tolist() == pytest.approx([1] * 6, abs=0.15)


def test_the_correction_removes_the_bias_of_switching_within_a_frame():
    simulation = bursts.simulate(FAST, Experiment(embryos=10, nuclei=40, detection_limit=50, detection_width=30))
    found = ratios(bursts.fit(simulation.traces, **MODEL, estimation=Estimation(starts=2)), simulation.truth)
    assert found["uncorrected"].min() < 0.87
    assert found["estimate"].tolist() == pytest.approx([1, 1, 1], abs=0.07)


def test_intervals_cover_with_embryos_that_differ():
    experiment, covered = Experiment(embryos=8, nuclei=6, frames=70, variation=0.2, lost=0.05), []
    for seed in range(30):
        simulation = bursts.simulate(FAST, experiment, seed=seed)
        found = ratios(bursts.fit(simulation.traces, **MODEL, estimation=Estimation(starts=1)), simulation.truth)
        covered.append((found["low"] < 1) & (found["high"] > 1))
    assert np.mean(covered) >= 0.88


def test_quick_intervals_match_refits_and_one_embryo_says_so(traces):
    one = traces.assign(nucleus=traces["embryo"] + "-" + traces["nucleus"], embryo="only")
    quick, refitted = (bursts.fit(one, **QUICK, bootstrap=count) for count in (0, 150))
    widths = [np.diff(fit.data["interval"].sel(parameter=RATES)).ravel() for fit in (quick, refitted)]
    assert np.abs(np.log(widths[0] / widths[1])).max() < np.log(1.5)
    assert quick.summary["unit"] == "nucleus" and "nuclei are the unit" in repr(quick)


def test_reaches_the_best_optimum_of_the_benchmark(shared):
    path, estimation = shared / "bursts/reference/benchmark_eve_centre_8088pts.csv", Estimation(correct=False)
    fit = bursts.fit(path, states=3, memory=7, rise=7 * 1302 / 6544, frame=20, estimation=estimation)
    assert fit.summary["log_likelihood"] >= -46946 and fit.summary["starts_agreeing"] > 1


def test_a_long_gene_takes_a_beam_and_reports_its_loss():
    slow = Promoter(rates={"k_01": 0.3, "k_10": 0.4}, loading_rates=(0, 400), memory=19)
    simulation = bursts.simulate(slow, Experiment(embryos=4, nuclei=6, frames=120, noise=60))
    fit = bursts.fit(simulation.traces, **QUICK | {"memory": 19})
    assert ratios(fit, simulation.truth)["estimate"].tolist() == pytest.approx([1, 1, 1], abs=0.25)
    assert fit.summary["beam"] == 256 and 0 < fit.summary["pruned_per_frame"] < 0.05
    assert "lower bound" in repr(fit)


def test_groups_by_label_position_and_time(traces):
    rising = Promoter(rates={"k_01": 0.3, "k_10": 3.0}, final_rates={"k_01": 3}, loading_rates=(0, 400), memory=5)
    mutant = bursts.simulate(rising, Experiment(embryos=4, nuclei=20, frames=80)).traces
    both = pd.concat(
        [
            traces.assign(line="wt", position=1.0),
            mutant.assign(line="mut", position=5.0, nucleus="m" + mutant["nucleus"]),
        ]
    )
    fit = bursts.fit(both, **QUICK, groups=Groups(by="line", position_bins=[0, 2, 9]))
    assert fit.groups["group"].tolist() == ["wt, 0 to 2", "mut, 2 to 9"] and len(fit.summary["skipped_groups"]) == 2
    assert bursts.decode(fit, both).summary["log_likelihood"] == pytest.approx(fit.summary["log_likelihood"], abs=1e-6)
    windows = bursts.fit(mutant, **QUICK, groups=Groups(window=8, window_step=8))
    assert (np.diff(windows.data["estimate"].sel(parameter="k_on")) > 0).all()
    with pytest.raises(InputError, match="Pick one of '8 min'"):
        bursts.decode(windows, mutant)
    assert bursts.decode(windows, mutant, group="8 min").summary["traces"] == 80


def test_the_units_of_the_signal_do_not_matter(traces):
    plain, scaled = (bursts.fit(traces.assign(signal=traces["signal"] * unit), **QUICK) for unit in (1, 1e-6))
    assert scaled.data["interval"].sel(parameter="k_on").values == pytest.approx(
        plain.data["interval"].sel(parameter="k_on").values, rel=1e-3
    )


@pytest.mark.parametrize(
    "options", [{"states": 4, "memory": 3}, {"memory": 1, "rise": 0}, {"start": "onset"}, {"start": "stationary"}]
)
def test_noise_without_bursts_gives_finite_numbers_and_cautions(options, tmp_path):
    noise = np.random.default_rng(0).normal(50, 10, (3, 100))
    fit = bursts.fit(noise, frame=20, **MODEL | options, estimation=Estimation(starts=1, jumps="any"))
    assert np.isfinite(fit.data["estimate"]).all() and len(fit.cautions) > 2
    fit.save(tmp_path)


def test_decoding_finds_the_true_states(traces):
    table = bursts.decode(bursts.fit(traces, **QUICK), traces).table
    both = table.merge(traces, on=["embryo", "nucleus", "time"], suffixes=("", "_true"))
    assert (both["state"] == both["state_true"]).mean() > 0.8
    assert len(both) == (~table["lost"]).sum() < len(table)
    assert (table["p_0"] + table["p_1"]).to_numpy() == pytest.approx(1)


def test_decoding_a_json_model_gives_cphmms_paths(shared, write, command, tmp_path):
    saved = json.loads((shared / "bursts/reference/K3_w4.json").read_text())
    start, expected = saved["params0"], saved["cpHMM"]["onset"]
    model = {
        "memory": 4,
        "rise": saved["alpha"],
        "frame": 20,
        "levels": start["v"],
        "noise": start["sigma"],
        "initial": start["pi"],
    }
    rows = "".join(f"1,{n},{20 * t},{y}\n" for n, trace in enumerate(saved["traces"]) for t, y in enumerate(trace))
    path, arguments = write("embryo,nucleus,time,signal\n" + rows), ["--start", "onset", "--out", tmp_path / "out"]
    status, printed = command(
        "bursts", "decode", write(json.dumps(model | {"transition": start["A"]}), "model.json"), path, *arguments
    )
    assert status == 2 and "transpose it" in printed
    assert (
        command(
            "bursts",
            "decode",
            write(json.dumps(model | {"transition": np.array(start["A"]).T.tolist()}), "model.json"),
            path,
            *arguments,
        )[0]
        == 0
    )
    table = pd.read_csv(tmp_path / "out/states.csv")
    assert table.columns[:4].tolist() == ["embryo", "nucleus", "time", "state"]
    assert table["state"].tolist() == np.concatenate(expected["viterbi_states"]).tolist()
    assert table["fitted"].to_numpy() == pytest.approx(np.concatenate(expected["viterbi_fluo"]))
    assert json.loads((tmp_path / "out/summary.json").read_text())["log_likelihood"] == pytest.approx(
        expected["loglik"], abs=1e-8
    )


def test_dwell_finds_the_memory_and_the_number_of_states():
    promoter = Promoter(
        rates={"k_01": 0.6, "k_10": 0.6, "k_12": 0.6, "k_21": 0.9}, loading_rates=(0, 300, 600), memory=5
    )
    simulated = bursts.simulate(promoter, Experiment(nuclei=20, noise=25)).traces
    summary = bursts.dwell(simulated, rise=1.5, memories=[4, 5, 6], jobs=1).summary
    assert summary["memory_range"][0] <= 5 <= summary["memory_range"][1] <= 7
    assert (summary["best_memory"], summary["best_states"]) == (5, 3)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:40], {}, "needs 60 detections"),
        (lambda t: t.assign(signal=7), {}, "the signal is constant"),
        (lambda t: t.assign(signal=t["nucleus"].astype(int)), {}, "the signal is constant"),
        (lambda t: t, {"memory": 70}, "past the limit of 62"),
        (lambda t: t, {"groups": Groups(window=15, window_step=90)}, "the largest group has 0"),
        (lambda t: t, {"rise": 28}, "cannot exceed the memory"),
        (lambda t: t, {"states": 1}, "states cannot be 1"),
        (lambda t: t, {"groups": Groups(position_bins=[0, 1])}, "no positions"),
        (lambda t: t, {"groups": Groups(window=5), "start": "onset"}, "empty gene"),
    ],
)
def test_bad_input(change, options, message, traces):
    with pytest.raises(InputError, match=message):
        bursts.fit(change(traces), **MODEL | options)


def test_ends_are_trimmed_where_genes_turn_on_and_off(traces):
    promoter = Promoter(rates={"k_01": 1.2, "k_10": 0.8}, loading_rates=(0, 300), memory=5)
    stripe = bursts.simulate(promoter, Experiment(embryos=2, nuclei=40, stripe=True)).traces
    trimmed, whole = (
        bursts.fit(stripe, **MODEL, estimation=Estimation(starts=1, correct=False, trim=trim)).summary
        for trim in (None, False)
    )
    assert trimmed["trimmed"] and not whole["trimmed"] and not bursts.fit(traces, **QUICK).summary["trimmed"]
    assert whole["detections"] - trimmed["detections"] >= 11 * trimmed["traces"]
    assert trimmed["traces"] + sum(trimmed["dropped_traces"].values()) == 80


def test_traces_outside_the_groups_are_listed(traces):
    placed = traces.assign(position=traces["nucleus"].astype(int))
    fit = bursts.fit(placed, **QUICK, groups=Groups(position_bins=[0, 7]))
    for result in (fit, bursts.decode(fit, placed)):
        assert (result.summary["traces"], len(result.tables()["dropped"])) == (24, 16)


def test_a_rate_on_its_bound_has_a_caution_and_no_narrow_interval():
    alternating = np.tile([0, 100.0], (8, 40)) + np.random.default_rng(0).normal(0, 5, (8, 80))
    alternating[:, 1::4] -= 100
    fit = bursts.fit(alternating, frame=20, **QUICK | {"memory": 1, "rise": 0})
    low, high = fit.data["interval"].sel(parameter="k_off").values[0]
    assert "at its limit" in repr(fit) and not high < 2 * low
