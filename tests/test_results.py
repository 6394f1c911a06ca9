"""Saved results and their reports."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stripewise
from stripewise import InputError, bursts, enhancer
from stripewise.catalogue import RESULT_CLASSES

SAVED = sorted((Path(__file__).parent / "saved").glob("format-*/*.nc"))
HOSTILE = ["=cmd|'/c'!A1", "<script>alert(1)</script>", "$x_{$", '_基因&"', "a,b"]


def burst_results():
    promoter = bursts.Promoter(rates={"k_01": 1, "k_10": 1.5}, loading_rates=(0, 400), memory=4)
    simulation = bursts.simulate(promoter, bursts.Experiment(embryos=2, nuclei=50, frames=125, stripe=True))
    renamed = {"embryo": {"1": HOSTILE[0], "2": "@<b>$\\"}, "factor": {"Front": "@<b>$\\", "Back": "_gap"}}
    traces, nuclei, factors = (simulation.tables()[name].replace(renamed) for name in ("traces", "nuclei", "factors"))
    estimation, groups = bursts.Estimation(starts=1), bursts.Groups(by="embryo")
    fit = bursts.fit(traces, states=2, memory=4, rise=1.5, groups=groups, estimation=estimation, jobs=1)
    return [
        simulation,
        fit,
        bursts.decode(fit, traces),
        bursts.dwell(traces, rise=1.5, memories=[3, 4], states=[2], jobs=1),
        bursts.pattern(traces, nuclei=nuclei),
        bursts.inputs(traces, nuclei=nuclei, factors=factors, model=fit, centre=42),
    ]


@pytest.fixture(scope="module")
def results(simulation, quick_fit):
    """One of each kind, with names that must stay text."""
    inputs = simulation.inputs
    renamed = dict(zip(simulation.sequences, HOSTILE, strict=False)) | {"Tail": "@<b>$\\", "GapA": "_gap"}
    sequences = {renamed.get(name, name): dna for name, dna in simulation.sequences.items()}
    motifs = {renamed.get(motif.name, motif.name): motif.counts for motif in inputs["motifs"]}
    tables = {name: inputs[name].replace(renamed) for name in ("expression", "factors", "roles")}
    fit = quick_fit(sequences=sequences, motifs=motifs, folds=3, **tables)
    made = [fit, enhancer.predict(fit, sequences), enhancer.knockdown(fit), enhancer.simulate(fit, n_sequences=3)]
    return {result.kind: result for result in [*made, *burst_results(), stripewise.sites(sequences, motifs=motifs)]}


@pytest.mark.parametrize("kind", RESULT_CLASSES)
def test_a_result_survives_saving_and_its_names_stay_text(kind, results, tmp_path):
    result = results[kind]
    result.save(tmp_path)
    loaded = stripewise.load(tmp_path)
    assert type(loaded) is type(result)
    xr.testing.assert_identical(loaded.data, result.data)
    assert json.loads((tmp_path / "summary.json").read_text()) == result.summary | {"cautions": result.cautions}
    page = stripewise.report(tmp_path, figures=["svg", "pdf"]).read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    images = re.findall('base64,([^"]*)', page)
    assert len(images) == len(list(tmp_path.glob("figure-*.svg"))) == len(list(tmp_path.glob("figure-*.pdf"))) > 0
    texts = "".join(text for image in images for text in ElementTree.fromstring(base64.b64decode(image)).itertext())
    assert "@<b>$\\" in texts or kind in ("bursts simulate", "bursts dwell", "bursts pattern")
    assert "_gap" in texts or kind.startswith("bursts")
    for path in tmp_path.glob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).to_numpy().ravel()
        assert not [cell for cell in cells if str(cell)[0] in "=@"]


def test_provenance_names_seed_settings_and_content(quick_fit, simulation, data_folder):
    made, from_file = quick_fit(seed=7).provenance, quick_fit(sequences=data_folder / "sequences.fa").provenance
    assert (made["seed"], made["version"], made["settings"]["search"]["starts"]) == (7, stripewise.__version__, 2)
    assert from_file["inputs"]["sequences"] == made["inputs"]["sequences"] | {
        "source": str(data_folder / "sequences.fa")
    }
    edited = quick_fit(sequences=simulation.sequences | {"enhancer_1": "ACGT"}).provenance
    assert edited["inputs"]["sequences"]["sha256"] != made["inputs"]["sequences"]["sha256"]


def test_every_kind_has_a_saved_fixture():
    assert {stripewise.load(path).kind for path in SAVED} == set(RESULT_CLASSES)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_results_of_earlier_releases_open_whole(path, tmp_path):
    result, stored = stripewise.load(path), xr.load_dataset(path, engine="h5netcdf")
    for name in stored.variables:
        xr.testing.assert_equal(result.data[name], stored[name])
    assert any(len(table) for table in result.tables().values())
    result.save(tmp_path)
    assert "<img" in stripewise.report(tmp_path).read_text(encoding="utf-8")
    if result.kind == "bursts fit":
        assert np.isfinite(bursts.decode(result, np.ones((1, 9)), group=stored["group"].values[0]).table["p_0"]).all()
    if result.kind == "enhancer fit":
        again = enhancer.predict(result, {record.name: record.dna.decode() for record in result.records})
        assert again.data["predicted"].values == pytest.approx(stored["predicted"].values, rel=1e-9)


def test_what_cannot_be_opened_says_why(results, tmp_path, write):
    with pytest.raises(InputError, match="no finished result"):
        stripewise.load(tmp_path)
    whole = results["sites"].files()["result.nc"]
    for content in (b"text", whole[: len(whole) // 2], bytes(xr.Dataset().to_netcdf(engine="h5netcdf"))):
        with pytest.raises(InputError, match="not a Stripewise result"):
            stripewise.load(write(content, "result.nc"))
    newer = results["sites"].data.assign_attrs(format_version=99).to_netcdf(engine="h5netcdf")
    with pytest.raises(InputError, match="newer release"):
        stripewise.load(write(bytes(newer), "result.nc"))
    with pytest.raises(InputError, match="this is the result of `sites`"):
        enhancer.predict(write(whole, "result.nc"), {"s": "ACGT"})


def test_plot_draws_any_figure_by_name(fitted):
    assert stripewise.plot(fitted, "parameters").axes[0].get_yticklabels()[0].get_text() == "binding:Head"
    with pytest.raises(InputError, match="Choose from profiles, scores"):
        stripewise.plot(fitted, "pie")


def test_reports_of_odd_shapes(quick_fit, fitted, simulation, tmp_path):
    def relabelled(name, labels):
        table = simulation.inputs[name]
        return table.set_axis([table.columns[0], *labels], axis=1)

    timed, named = [f"{x}@{t}" for t in (0, 5) for x in range(25)], [f"tissue {index}" for index in range(50)]
    odd = [
        *(quick_fit(expression=relabelled("expression", c), factors=relabelled("factors", c)) for c in (timed, named)),
        enhancer.predict(fitted, {"bare": "N"}, factors=np.ones((5, 1))),
        enhancer.knockdown(fitted, {"bare": "N"}, targets="Head"),
        stripewise.sites({"bare": "N"}, motifs=simulation.inputs["motifs"]),
    ]
    for index, result in enumerate(odd):
        result.save(tmp_path / str(index))
        assert "<img" in stripewise.report(tmp_path / str(index)).read_text(encoding="utf-8")
