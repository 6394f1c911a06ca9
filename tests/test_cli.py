import json
import subprocess
import sys
import time

import pandas as pd
import pytest
import xarray as xr

import stripewise
from stripewise.core import tasks


def test_the_demo_recovers_its_own_truth(command, tmp_path):
    assert command("demo", "--out", tmp_path)[0] == 0
    fit, simulation = stripewise.load(tmp_path / "enhancer-fit"), stripewise.load(tmp_path / "enhancer-data")
    assert fit.summary["held_out_correlation"] > 0.95
    assert fit.estimates == pytest.approx(simulation.truth, rel=0.5)
    fit, simulation = stripewise.load(tmp_path / "bursts-fit"), stripewise.load(tmp_path / "bursts-data")
    for _, row in fit.parameters[:3].iterrows():
        assert row["low"] < simulation.truth[row["parameter"]] < row["high"] < 3 * row["low"]
    assert command("demo", "--out", tmp_path)[0] == 2


def test_each_command_writes_its_fixed_files(command, fit_command, data_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fasta = data_folder / "sequences.fa"
    options = "--model chrmod-limited --max-contacts 2 --objective rms --min-bits 7 --starts 2 --folds 3 --seed 4"
    bounds = "--bounds binding=1,50 activation:Head=1,9 --fix basal=0.01"
    for arguments in (
        [*fit_command, *options.split(), *bounds.split(), "--out", "fit"],
        ["enhancer", "predict", "fit", fasta, "--out", "predict"],
        ["enhancer", "knockdown", "fit", "--targets", "Head", "GapA+GapB", "--out", "knockdown"],
        ["enhancer", "simulate", "--model", "markov", "--n-sequences", "3", "--out", "simulate"],
        ["sites", fasta, "--motifs", data_folder / "motifs.wtmx", "--p-value", "1e-4", "--out", "sites"],
    ):
        status, printed = command(*arguments)
        assert status == 0, printed
        assert {"result.nc", "summary.json", "report.html"} <= {
            path.name for path in (tmp_path / arguments[-1]).iterdir()
        }
    assert {"mean_correlation", "rms", "held_out_correlation"} <= json.loads(
        (tmp_path / "fit/summary.json").read_text()
    ).keys()
    fit = stripewise.load("fit")
    assert (fit.setup.options.max_contacts, fit.provenance["seed"], fit.estimates["basal"]) == (2, 4, 0.01)
    assert pd.read_csv("fit/parameters.csv")["upper_bound"][:6].tolist() == [50] * 5 + [9]
    assert pd.read_csv("predict/predictions.csv").columns[:3].tolist() == ["sequence", "condition", "predicted"]
    assert pd.read_csv("sites/sites.bed", sep="\t", header=None)[6].max() <= 1e-4
    assert stripewise.load("simulate").summary["model"] == "markov"
    (tmp_path / "fit/report.html").unlink()
    assert command("report", "fit", "--figures", "svg", "pdf")[0] == 0
    assert (tmp_path / "fit/report.html").exists()
    assert (tmp_path / "fit/figure-profiles.pdf").read_bytes().startswith(b"%PDF")


def test_seq2expr_takes_flags_with_one_dash(command, data_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(data_folder)
    flags = (
        "-s sequences.fa -e expression.csv -m motifs.wtmx -f factors.csv -o ChrMod_Unlimited -na 0 --seed 3 -onebeta"
    )
    status, printed = command("seq2expr", *flags.split(), "-fo", tmp_path / "out.txt")
    assert status == 0 and "Performance = " in printed and "Pass -rt 150" in printed
    assert command("seq2expr", "-l2", "1") == (2, "Error: GEMSTAT's flag -l2 is not supported. Remove it.\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--genes absent.csv", "absent.csv: cannot be read"),
        ("--model best", "--model"),
        ("--folds 1", "cannot be 1"),
        ("--max-contacts 0", "cannot be 0"),
        ("--bounds basal=1", "Write it like"),
        ("--fix basal", "Write it like"),
        ("--columns place=x", "Choose from"),
        ("--jobs 0", "jobs cannot be 0"),
        ("--around nowhere", "no finished result"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(options, message, command, fit_command, tmp_path):
    status, printed = command(*fit_command, *options.split(), "--out", tmp_path / "out")
    assert status == 2 and message in printed
    assert not (tmp_path / "out").exists()


def test_a_killed_fit_resumes_to_the_result_of_a_parallel_one(command, fit_command, tmp_path, monkeypatch):
    arguments = [*map(str, fit_command), "--starts", "12", "--folds", "6"]
    killed = [*arguments, "--jobs", "1", "--out", str(tmp_path / "killed")]
    checkpoint = tmp_path / "killed/.stripewise/tasks"
    with subprocess.Popen([sys.executable, "-m", "stripewise", *killed]) as process:
        while len(list(checkpoint.glob("*.npz"))) < 5 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "killed/result.nc").exists()
    n_saved, keys, call = len(list(checkpoint.glob("*.npz"))), [], tasks._call
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "_call", lambda *parts: keys.append(parts[2]) or call(*parts))
        assert command(*killed)[0] == 0
    assert n_saved + sum("start" in key for key in keys) == 12 * 7
    assert not checkpoint.exists()
    monkeypatch.setattr(tasks, "WORTH_PROCESSES_SECONDS", 0)
    assert command(*arguments, "--jobs", "2", "--out", tmp_path / "parallel")[0] == 0
    xr.testing.assert_equal(stripewise.load(tmp_path / "killed").data, stripewise.load(tmp_path / "parallel").data)


def test_ctrl_c_says_how_to_resume(command, fit_command, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tasks, "_call", interrupt)
    status, printed = command(*fit_command, "--jobs", "1", "--out", tmp_path)
    assert status == 130 and "resume" in printed


@pytest.mark.parametrize(
    "words", ["", "sites", "seq2expr", "enhancer", "enhancer fit", "bursts fit", "bursts simulate", "bursts inputs"]
)
def test_help_loads_nothing_slow(words):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stripewise", *words.split(), "--help"],
        capture_output=True,
        encoding="utf-8",
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "Usage" in run.stdout and "cyclopts" in loaded
    assert not loaded & {"numba", "matplotlib", "numpy", "pandas"}


def test_no_command_replaces_another_result_unasked(command, fitted, simulation, tmp_path):
    fit, data = tmp_path / "fit", tmp_path / "enhancer-data"
    fitted.save(fit)
    simulation.save(data)
    for arguments in (
        ["enhancer", "knockdown", fit, "--out", fit, "--force"],
        ["sites", data / "sequences.fa", "--motifs", data / "motifs.wtmx", "--out", data, "--force"],
        ["report", data, "--out", fit],
        ["demo", "--out", tmp_path],
    ):
        assert command(*arguments)[0] == 2
    assert stripewise.load(fit).data.equals(fitted.data) and stripewise.load(data).data.equals(simulation.data)
