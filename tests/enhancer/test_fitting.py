import itertools
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from stripewise import InputError, SiteRule, enhancer
from stripewise.core.tasks import random_stream
from stripewise.enhancer import Model, Search, Validation, folds, validation
from stripewise.enhancer.options import ModelName
from stripewise.sequence.fasta import reverse_complement


@pytest.mark.parametrize(
    ("model", "objective"),
    [*((name, "rms") for name in get_args(ModelName)), ("direct", "correlation"), ("direct", "wpgp")],
)
def test_recovers_the_truth_without_noise(model, objective):
    simulation = enhancer.simulate(model=model, noise=0, n_sequences=40, seed=2)
    search = Search(starts=4, scale="shared" if objective == "rms" else "each")
    fit = enhancer.fit(**simulation.inputs, objective=objective, search=search, folds=0, jobs=1)
    table = fit.parameters.set_index("parameter")
    determined = table.index[table["status"] == "determined"]
    assert fit.summary["mean_correlation"] > 0.9999
    assert len(determined) >= 0.4 * len(table)
    assert table.loc[determined, "estimate"].to_dict() == pytest.approx(
        {k: simulation.truth[k] for k in determined}, rel=0.1
    )


def test_recovers_the_truth_through_noise():
    simulation = enhancer.simulate(n_sequences=60, seed=3)
    fit = enhancer.fit(**simulation.inputs, search=Search(starts=4), folds=0, jobs=1)
    assert fit.estimates == pytest.approx(simulation.truth, rel=0.35)
    assert fit.summary["undetermined"] == fit.summary["on_bound"] == []


def test_reaches_the_published_figures_on_the_real_enhancers(real):
    fit = enhancer.fit(**real, folds=Validation(10, shuffles=5))
    assert fit.summary["mean_correlation"] >= 0.587
    assert fit.summary["held_out_correlation"] >= 0.46
    fold = fit.data["fold"]
    assert (fold.sel(sequence="run_stripe3") == fold.sel(sequence="run_-9")).all()


def test_the_units_of_levels_and_the_order_of_rows_do_not_matter(quick_fit, simulation):
    inputs, expected = simulation.inputs, quick_fit()
    factors = (inputs["factors"].set_index("factor") * 255).iloc[::-1, ::-1]
    fit = quick_fit(factors=factors, expression=inputs["expression"].iloc[::-1], motifs=inputs["motifs"][::-1])
    assert fit.data["predicted"].values == pytest.approx(expected.data["predicted"].values, rel=1e-2)
    assert fit.estimates["binding:Head"] * 255 == pytest.approx(expected.estimates["binding:Head"], rel=1e-2)


def test_arrays_and_dictionaries_are_inputs_too(quick_fit, simulation):
    roles = dict(simulation.inputs["roles"].to_numpy())
    arrays = {"expression": simulation.data["observed"].values, "factors": simulation.data["level"].values}
    assert quick_fit(**arrays, roles=roles, cooperativity=[("Head", "Head")]).estimates == quick_fit().estimates


def test_bounds_and_fixed_values(quick_fit):
    bounds = {"activation": (1, 1.5), "activation:Tail": (1, 50)}
    fit = quick_fit(search=Search(starts=2, bounds=bounds, fixed={"basal": 0.01}))
    table = fit.parameters.set_index("parameter")
    assert table.loc["basal", ["estimate", "status"]].tolist() == [0.01, "fixed"]
    assert table.loc["activation:Head", "estimate"] == 1.5
    assert table.loc["activation:Tail", "upper_bound"] == 50
    assert "activation:Head" in fit.summary["on_bound"]


def test_everything_can_be_fixed(quick_fit, simulation):
    fit = quick_fit(search=Search(starts=2, fixed=simulation.truth))
    assert fit.data["predicted"].values == pytest.approx(simulation.data["noiseless"].values)
    assert not any("start" in caution for caution in fit.cautions)


def test_a_band_holds_the_fit_near_an_earlier_one(quick_fit, simulation):
    wrong = simulation.truth | {"binding:GapA": 0.5, "activation:Tail": 1.2}
    earlier = quick_fit(search=Search(starts=1, fixed=wrong), threshold=6)
    fit = quick_fit(search=Search(starts=2, around=earlier), threshold=None, folds=3)
    ratios = fit.ensemble / np.array(list(wrong.values()))
    assert ratios.min() >= 0.5 - 1e-12 and ratios.max() <= 2 + 1e-12
    assert fit.estimates["binding:GapA"] == 1
    assert fit.parameters.set_index("parameter").loc["activation:Tail", "lower_bound"] == 1
    assert fit.settings["sites"]["min_bits"] == 6
    assert any("held-out scores are too high" in caution for caution in fit.cautions)
    assert "no score on unseen sequences" in repr(enhancer.predict(fit, simulation.sequences))
    masked = quick_fit(search=Search(starts=1, around=earlier), threshold=SiteRule(skip_masked=True))
    assert (masked.settings["sites"]["min_bits"], masked.settings["sites"]["skip_masked"]) == (6, True)
    with pytest.raises(InputError, match="lie outside the band"):
        quick_fit(search=Search(around=earlier, bounds={"binding:GapA": (5, 9)}))
    with pytest.raises(InputError, match="earlier fit has another model"):
        quick_fit(search=Search(around=earlier), model="markov")


def test_a_factor_without_sites_is_undetermined(quick_fit):
    thresholds = dict.fromkeys(["Head", "Tail", "GapA", "GapB"], 7) | {"GapC": 99}
    fit = quick_fit(threshold=SiteRule(min_bits=thresholds))
    assert {"binding:GapC", "repression:GapC"} <= set(fit.summary["undetermined"])
    assert "There are no sites for the factor 'GapC'." in fit.cautions


def test_a_sequence_without_sites_and_missing_values_are_fine(quick_fit, simulation):
    expression = simulation.inputs["expression"]
    expression.iloc[3, 5:8] = np.nan
    fit = quick_fit(sequences=simulation.sequences | {"enhancer_1": "NNNN"}, expression=expression, folds=3)
    assert fit.scores["correlation"][0] == 0
    assert fit.scores["correlation"][1:].min() > 0.9
    assert "The scores leave out 3 missing expression values." in fit.cautions


@pytest.mark.parametrize("options", [{}, {"objective": "rms", "search": Search(starts=2, scale="shared")}])
def test_held_out_predictions_do_not_depend_on_the_held_out_profiles(options, quick_fit, simulation):
    honest = quick_fit(folds=3, **options)
    held_out, expression = honest.data["fold"].values[0] == 0, simulation.inputs["expression"].set_index("sequence")
    expression[held_out] = 3 * expression[held_out].to_numpy()[:, ::-1]
    before, after = (
        f.data["held_out_predicted"].values[0] for f in (honest, quick_fit(folds=3, expression=expression, **options))
    )
    if not options:
        before, after = (values / values.max(axis=1, keepdims=True) for values in (before, after))
    assert after[held_out] == pytest.approx(before[held_out], rel=1e-12)
    assert not np.allclose(after[~held_out], before[~held_out])


def test_mismatched_profiles_do_not_beat_the_baseline(quick_fit, simulation, fitted):
    expression = simulation.inputs["expression"]
    expression["sequence"] = np.roll(expression["sequence"], 1)
    fit = quick_fit(expression=expression, folds=6)
    assert fitted.summary["beats_baseline"] and not fit.summary["beats_baseline"]
    assert "not clearly better" in fit.cautions[0]


def test_the_interval_of_a_mean_covers_with_correlated_groups():
    random, group = np.random.default_rng(0), np.repeat(np.arange(12), [1, 2, 3] * 4)
    draws = random.standard_normal((2000, 12))[:, group] + 0.5 * random.standard_normal((2000, len(group)))
    low, high = np.array([validation.mean_interval(values, group) for values in draws]).T
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.97


def test_overlaps_on_either_strand_are_grouped_but_repeats_are_not():
    a, b, c, d = (bytes(row) for row in np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (4, 300)))
    filler = b"CA" * 60 + b"N" * 200
    dna = [a, c + filler, reverse_complement(a[-60:]).lower() + b, d + filler, b[100:200], b"ACGT", b"acgt"]
    assert folds.groups(dna, None).tolist() == [0, 1, 0, 2, 0, 3, 3]
    assert folds.groups(dna, list("wxyxzuv")).tolist() == [0, 1, 0, 1, 0, 2, 2]


def test_folds_are_even_and_keep_groups_whole():
    group = np.repeat(np.arange(20), [1, 1, 2, 3] * 5)
    fold = folds.deal(group, 5, random_stream(0, "test"))
    assert pd.Series(fold).groupby(group).nunique().max() == 1
    assert np.ptp(np.bincount(fold)) <= 3


def test_genes_are_held_out_and_excluded_whole(quick_fit, simulation):
    sequences = simulation.sequences
    sequences["enhancer_12"] += sequences["enhancer_1"][:80]
    genes = {name: f"gene{index // 3}" for index, name in enumerate(sequences)}
    fit = quick_fit(sequences=sequences, genes=genes, exclude_gene="gene0", folds=10)
    assert fit.summary["excluded"] == ["enhancer_1", "enhancer_2", "enhancer_3", "enhancer_12"]
    assert (fit.summary["held_out_by"], fit.summary["folds"]) == ("gene", 3)
    assert fit.data["fold"].to_series().groupby(fit.data["gene"].values).nunique().max() == 1
    assert quick_fit(genes=genes, folds=Validation(6, hold_out="enhancer")).summary["folds"] == 6


def test_cross_validation_is_skipped_with_too_few(quick_fit, simulation):
    two = dict(list(simulation.sequences.items())[:2])
    fit = quick_fit(sequences=two, expression=simulation.inputs["expression"][:2], folds=10)
    assert fit.summary["held_out_correlation"] is None
    assert fit.cautions[0].startswith("Cross-validation was skipped")


def with_cell(table, row, columns, value):
    table = table.astype(object)
    table.iloc[row, columns] = value
    return table


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("expression", lambda t: with_cell(t, 0, 0, "Enhancer_1"), "no profile for 'enhancer_1'.*Letter case counts"),
        ("expression", lambda t: with_cell(t, 2, slice(1, None), 0.5), "sequence 'enhancer_3': the profile is flat"),
        ("expression", lambda t: with_cell(t, 2, 4, "high"), "row 3, column '7': 'high' is not a number"),
        ("expression", lambda t: t.rename(columns={"7": "8"}), "no value for condition '8'"),
        ("sequences", lambda d: dict(list(d.items())[1:]), "no sequence for 'enhancer_1'"),
        ("sequences", lambda d: {}, "there are no sequences"),
        ("sequences", lambda d: dict.fromkeys(d, "NNNN"), "no sequence has any site"),
        ("factors", lambda t: t[1:], "no profile for 'Head'"),
        ("factors", lambda t: with_cell(t, 1, 2, -0.1), "factor 'Tail', condition '3': the level is -0.1"),
        ("factors", lambda t: with_cell(t, 1, 2, None), "the value is missing"),
        ("factors", lambda t: with_cell(t, slice(None), slice(1, None), 1), "every factor that has sites is flat"),
        ("motifs", lambda motifs: motifs[:-1], "factor 'GapC' has no motif"),
        ("roles", lambda t: t[1:], "no role for 'Head'"),
        ("roles", lambda t: with_cell(t, 0, 1, "pioneer"), "role of 'Head' is not understood"),
        ("roles", lambda t: with_cell(t, 0, 1, "neither"), "factor 'Head' has no role"),
        ("roles", lambda t: with_cell(t, 0, 1, "both"), "cannot have both roles"),
        ("cooperativity", lambda _: [("Head", "Hed")], "'Hed' is not one of the factors. Is 'Hed' the same as 'Head'"),
        ("model", lambda _: "logistic", "has no cooperativity"),
        ("model", lambda _: "Direct2", "Choose from direct"),
        ("model", lambda _: Model(max_contacts=0), "max_contacts cannot be 0"),
        ("search", lambda _: Search(fixed={"binding:Gap": 1}), "no parameter 'binding:Gap'"),
        ("search", lambda _: Search(bounds={"basal": (1, 0.1)}), "'basal' cannot be 1 to 0.1"),
        ("search", lambda _: Search(fixed={"binding": 1e30}), "'binding:Head' cannot be 1e"),
        ("search", lambda _: Search(scale="shared"), "ignores scale"),
        ("columns", lambda _: {"value": "smothed"}, "no column is named 'smothed'"),
        ("expression", lambda t: t.iloc[:, 4:].to_numpy(), "has 47 conditions and the factors have 50"),
        ("exclude_gene", lambda _: "eve", "no table says"),
        ("folds", lambda _: 1, "cannot be 1"),
        ("seed", lambda _: -1, "seed cannot be -1"),
    ],
)
def test_bad_input(name, change, message, quick_fit, simulation):
    with pytest.raises(InputError, match=message):
        quick_fit(**{name: change(simulation.inputs.get(name))})


@pytest.mark.parametrize(
    "text",
    [
        "Head 1 0\nTail 1 0\nGapA 0 1\nGapB 0 1\nGapC 0 1\n",
        "Head,activator\nTail,Activator\nGapA,repressor\nGapB,repressor\nGapC,REPRESSOR\nOther,unused\n",
        "My roles\nRole;Factor;Motif\nactivator;Head;\nactivator;Tail;Tail\n"
        "repressor;GapA;\nrepressor;GapB;\nrepressor;GapC;\n",
    ],
)
def test_roles_in_any_layout(text, quick_fit, write):
    assert quick_fit(roles=write(text)).estimates == quick_fit().estimates


@pytest.mark.parametrize(
    "text", ["Head\tHead\n", "factor1,factor2\nHead,Head\n", "note,second,first\nseen,Head,Head\n,Head,Head"]
)
def test_pairs_in_any_layout(text, quick_fit, write):
    assert quick_fit(cooperativity=write(text)).estimates == quick_fit().estimates


def test_quenching_columns_go_by_name(quick_fit, write):
    fit = quick_fit(model="quenching", quenching=write("Target,Quencher\nHead,GapA\n"))
    assert fit.setup.regulators.quenching == [("GapA", "Head")]


def test_groups_do_not_depend_on_order_and_hold_near_copies():
    x, other = (bytes(row) for row in np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (2, 1000)))
    for dna in itertools.permutations([x[:448], x[:465], x[400:900]]):
        assert folds.groups([*dna, other], None).tolist() == [0, 0, 0, 1]
    near_copy = bytearray(x)
    near_copy[::30] = reverse_complement(x[::30])[::-1]
    assert (
        folds.groups([x, other, *[bytes(near_copy) + b"N" * n for n in range(99)]], None).tolist() == [0, 1] + [0] * 99
    )


def test_a_pair_keeps_its_distance_without_a_type(quick_fit, write):
    fit = quick_fit(cooperativity=write("first,second,distance,first_strand\nHead,Head,10,+\n"))
    assert fit.setup.regulators.cooperative == [("Head", "Head", 10, "+?")]


def test_the_estimate_is_the_best_of_the_ensemble(quick_fit):
    losses = quick_fit(objective="wpgp", search=Search(starts=1)).data["ensemble_loss"].values
    assert losses[0] <= losses.min() + 1e-6
