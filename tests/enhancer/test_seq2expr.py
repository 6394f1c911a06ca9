"""GEMSTAT's command line, and its reference outputs."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import twins

import stripewise
from stripewise import InputError, SiteRule
from stripewise.enhancer.objectives import Target
from stripewise.enhancer.seq2expr.own_basal import OwnBasalModel
from stripewise.enhancer.seq2expr.parameter_files import Layout

CASES = [
    *(f"direct_{case}" for case in ("nocoop", "selfcoop", "heterocoop", "gaussian", "helical")),
    *(f"chrmod_unlimited{case}" for case in ("", "_nocoop", "_rt_below_ct")),
    *("chrmod_limited_mc1", "chrmod_limited_mc3", "quenching_mc2", "logistic", "markov"),
]


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


@pytest.mark.parametrize("case", CASES)
def test_reference_case(case, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(shared / "gemstat/reference" / case)
    run = json.loads(Path("run.json").read_text())
    arguments = [*run["options"].split(), "-fo", tmp_path / "out.txt"]
    expected, output = read("predictions.tsv"), stripewise.seq2expr(arguments)
    assert output.predicted == pytest.approx(expected.to_numpy()[1::2], rel=1e-9, abs=0)
    pd.testing.assert_frame_equal(read(tmp_path / "out.txt"), expected, rtol=1e-5, atol=0)
    assert output.performance == pytest.approx(run["rmse_par_beta"], abs=1e-9)
    assert stripewise.seq2expr([*arguments, "-oo", "Corr"]).performance == pytest.approx(
        -run["neg_mean_corr"], abs=1e-9
    )
    assert stripewise.seq2expr([*arguments, "-oo", "PGP"]).performance == pytest.approx(
        run["pgp_loss_par_beta"], abs=1e-9
    )

    target, raw = Target.of(expected.to_numpy()[::2]), output.predicted / (1 + np.arange(37) % 5 / 4)[:, None]
    scores = read("scores_per_seq.tsv")
    assert target.wpgp(raw) == pytest.approx(scores["wpgp_gl"].to_numpy(), abs=1e-9)
    assert target.correlations(raw) == pytest.approx(scores["pearson"].to_numpy(), abs=1e-9)
    assert target.rms(target.scales("rms", raw)[:, None] * raw) == pytest.approx(run["rmse_fitted_beta"], abs=1e-9)
    capped = replace(target, scale_bounds=np.minimum(target.scale_bounds, 10))
    assert capped.loss("pgp")(raw)[0] == pytest.approx(run["pgp_loss_fitted_beta"], abs=1e-9)


def test_reference_sites(shared, real):
    thetas = dict(zip(["bcd", "cad", "gt", "hb", "kni", "Kr"], [0.6, 0.55, 0.5, 0.45, 0.65, 0.6], strict=True))
    found = stripewise.sites(real["sequences"], motifs=real["motifs"], threshold=SiteRule(energy_fraction=thetas)).table
    expected = read(shared / "gemstat/reference/sites.tsv").reset_index()
    assert (
        found[["sequence", "start", "strand", "factor"]].to_numpy().tolist() == expected.iloc[:, :4].to_numpy().tolist()
    )
    assert found["energy"].to_numpy() == pytest.approx(expected["energy"].to_numpy(), abs=1e-9)


@pytest.fixture
def run(data_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"-s": "sequences.fa", "-e": "expression.csv", "-m": "motifs.wtmx", "-f": "factors.csv"}
    files |= {"-i": "roles.csv", "-c": "cooperativity.csv"}
    inputs = [part for flag, name in files.items() for part in (flag, data_folder / name)]
    return lambda flags: stripewise.seq2expr([*inputs, "-fo", "out.txt", "-o", "Direct", *flags.split()])


LAYOUT = Layout(["Head", "Tail", "GapA", "GapB", "GapC"], [("Head", "Head")], True, 1, 1)
START = LAYOUT.filled(binding=5, activation=2, repression=0.5, cooperativity=3, basal=0.02, pi=1, beta=1.5, theta=0.5)


@pytest.mark.parametrize(
    "flags",
    [
        "-oo SSE",
        "-oo Corr -onebeta",
        "-oo PGP",
        "-oq",
        "-o Logistic",
        "-o Markov -int Helical",
        "-o ChrMod_Unlimited -rt 150",
        "-o ChrMod_Limited -rt 150 -mc 2",
        "-o Quenching -rt 150",
    ],
)
def test_training_improves_and_its_parameter_file_gives_the_same_predictions(flags, run):
    before, trained = run(f"{flags} -na 0"), run(f"{flags} -po trained.par")
    assert (trained.performance - before.performance) * (1 if "Corr" in flags else -1) > 0.02
    assert run(f"{flags} -p trained.par -na 0").predicted == pytest.approx(trained.predicted, rel=2e-3, abs=1e-9)


def test_free_flags_and_bounds_hold(run, write):
    free = dict.fromkeys(START, 1) | {("binding", "Tail"): 0, ("beta", 0): 0}
    upper = dict.fromkeys(START, 1000.0) | {("activation", "Head"): 2.2}
    for name, values in {"start.par": START, "free.par": free, "upper.par": upper}.items():
        write(LAYOUT.format(values), name)
    run("-onebeta -p start.par -ff free.par -upper_bound upper.par -po trained.par")
    trained = LAYOUT.read("trained.par", [])
    assert (trained["binding", "Tail"], trained["beta", 0], trained["activation", "Head"]) == (5, 1.5, 2.2)
    assert trained["binding", "Head"] != 5


def test_the_three_layouts_agree(write):
    lines = LAYOUT.format(START).splitlines()
    assert LAYOUT.read(write("\r\n".join(lines)), []) == START
    assert LAYOUT.read(write(" ".join(lines[1:])), []) == START
    without_beta = {key: value for key, value in START.items() if key[0] not in ("pi", "beta")}
    assert LAYOUT.read(write("\n".join(lines[1:7] + lines[9:])), []) == without_beta


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Tail\t", "GapA\t", "line 3: 'GapA' is where 'Tail' should be"),
        ("GapC\t5\t2\t0.5", "GapC\t5", "has 1 numbers"),
        ("Head\tHead\t3\n", "", "pair Head Head is missing"),
        ("Head\tHead", "Head\tTail", "not a cooperating pair"),
        ("0.5\t0.5\t0.5\n", "0.5\n", "thresholds are not one for each"),
        ("basal_transcription", "basal", "should follow the factors"),
        ("0.02", "nan", "not a number"),
    ],
)
def test_bad_parameter_files(old, new, message, write):
    with pytest.raises(InputError, match=message):
        LAYOUT.read(write(LAYOUT.format(START).replace(old, new)), [])


def test_thresholds_rank_file_then_et_then_ft_and_given_sites_replace_them(run, write, data_folder):
    write(LAYOUT.format(START), "start.par")
    write("0.5\n" * 5, "thresholds.txt")
    base = "-onebeta -na 0 -p start.par"
    expected = run(base).predicted
    assert not np.allclose(run(f"{base} -et 1.2").predicted, expected)
    assert np.array_equal(run(f"{base} -et 1.2 -ft thresholds.txt").predicted, expected)
    rule = SiteRule(energy_fraction=0.5)
    table = stripewise.sites(data_folder / "sequences.fa", motifs=data_folder / "motifs.wtmx", threshold=rule).table
    blocks = (
        f">{name}\n" + "".join(f"{site.start + 1}\t{site.strand}\t{site.factor}\n" for site in rows.itertuples())
        for name, rows in table.groupby("sequence", observed=True)
    )
    write("".join(blocks), "sites.txt")
    assert run(f"{base} -et 1.2 -a sites.txt").predicted == pytest.approx(expected, rel=1e-12)
    write(">enhancer_1\n399 + Head\n", "sites.txt")
    with pytest.raises(InputError, match="line 2: the site does not lie inside"):
        run(f"{base} -a sites.txt")


def test_weights_and_no_gt_out(run, simulation, write):
    weights = simulation.tables()["expression"].set_index("sequence")
    observed = weights.to_numpy().copy()
    weights[:] = np.arange(weights.shape[1]) % 3
    output = run(f"-na 0 -no_gt_out -oo Weighted_SSE -train_weights {write(weights.to_csv()).name}")
    assert output.performance**2 == pytest.approx(np.average((output.predicted - observed) ** 2, weights=weights))
    assert read("out.txt").index.tolist() == list(simulation.sequences)


def test_own_basal_weights_have_exact_gradients(fitted):
    setup, random = fitted.setup, np.random.default_rng(0)
    sites, levels = setup.scanner.scan(record.dna for record in fitted.records[:3]), setup.levels.values
    readout, values = OwnBasalModel(setup.model, 3).on(sites), np.append(fitted.ensemble[0, :-1], [0.1, 0.002, 0.03])
    predicted, pullback = readout.differentiate(values, levels)
    assert predicted[2] == pytest.approx(setup.model.on(sites).predict(np.delete(values, [-3, -2]), levels)[2])
    slope = random.standard_normal(predicted.shape)
    expected = twins.finite_differences(lambda x: (readout.predict(np.exp(x), levels) * slope).sum(), np.log(values))
    assert pullback(slope) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-l1 0.1", "flag -l1 is not supported"),
        ("-rs x", "flag -rs is not supported"),
        ("-zz", "'-zz' is not a flag"),
        ("-oo Cross_Corr", "-oo cannot be 'Cross_Corr'"),
        ("-ct wide", "-ct cannot be 'wide'"),
        ("-ct", "-ct has no value"),
        ("-oo Weighted_SSE", "go together"),
        ("-p out.txt", "-fo would overwrite the file of -p"),
    ],
)
def test_flags_that_cannot_be_honoured_are_named(flags, message, run):
    with pytest.raises(InputError, match=message):
        run(flags)


def test_the_free_flags_of_gemstat_gl(run, write):
    write(LAYOUT.format(START), "start.par")
    write("1 0 1 1 1\n0\n1 1\n1 1 0\n1\n1 1 1 1 1\n", "free.txt")
    run("-onebeta -p start.par -ff free.txt -po trained.par")
    same = {
        key for key, value in LAYOUT.read("trained.par", []).items() if value == START[key] != 1 and key[0] != "theta"
    }
    assert {("binding", "Tail"), ("cooperativity", "Head:Head"), ("repression", "GapC")} <= same
    assert not same & {("binding", "Head"), ("repression", "GapB"), ("activation", "Tail"), ("basal", 0)}
