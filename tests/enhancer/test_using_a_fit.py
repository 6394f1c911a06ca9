"""Predictions, knock-downs and simulations."""

import numpy as np
import pytest

from stripewise import InputError, enhancer
from stripewise.enhancer import prediction
from stripewise.sequence.fasta import reverse_complement


def test_predicts_unseen_sequences(fitted):
    unseen = enhancer.simulate(n_sequences=10, length=400, seed=99)
    data = enhancer.predict(fitted, unseen.sequences).data
    assert (
        min(np.corrcoef(*pair)[0, 1] for pair in zip(data["predicted"], unseen.data["noiseless"], strict=True)) > 0.98
    )
    assert (data["low"] <= data["predicted"]).all() and (data["predicted"] <= data["high"]).all()


def test_a_saved_fit_predicts_what_it_fitted(fitted, simulation, tmp_path):
    fitted.save(tmp_path)
    assert np.array_equal(enhancer.predict(tmp_path, simulation.sequences).data["predicted"], fitted.data["predicted"])


def test_a_shared_scale_gives_the_units_of_the_expression(quick_fit, simulation):
    expression = 200 * simulation.inputs["expression"].set_index("sequence")
    fit = quick_fit(expression=expression, objective="rms", search=enhancer.Search(starts=2, scale="shared"))
    predicted = enhancer.predict(fit, simulation.sequences).data["predicted"].values
    assert predicted == pytest.approx(200 * simulation.data["noiseless"].values, rel=0.15, abs=0.5)


def test_a_contribution_is_the_effect_of_losing_the_site(fitted, simulation):
    dna = simulation.sequences["enhancer_1"]
    result = enhancer.predict(fitted, {"whole": dna})
    sites = result.sites
    alone = [i for i, s in sites.iterrows() if ((sites["start"] < s["end"]) & (sites["end"] > s["start"])).sum() == 1]
    index = sites.loc[alone, "contribution"].abs().idxmax()
    start = sites["start"][index]
    mutant = enhancer.predict(fitted, {"mutant": dna[:start] + "N" + dna[start + 1 :]})
    change = result.data["predicted"].values[0] - mutant.data["predicted"].values[0]
    assert np.abs(change).max() > 1e-3
    assert result.data["contribution"].values[index] == pytest.approx(change, abs=1e-12)


def test_regions_on_the_minus_strand_keep_genomic_positions(fitted, simulation, write):
    dna = simulation.sequences["enhancer_1"]
    genome = {"chr": "N" * 50 + reverse_complement(dna.encode()).decode()}
    plain = enhancer.predict(fitted, {"e": dna})
    located = enhancer.predict(fitted, genome, regions=write("chr\t50\t450\te\t0\t-\n"))
    assert located.table.equals(plain.table)
    assert located.sites["start"].tolist() == (450 - plain.sites["end"]).tolist()


def test_cautions_say_where_a_prediction_leaves_the_training_data(fitted, simulation, monkeypatch):
    monkeypatch.setattr(prediction, "MAX_SITE_VALUES", 10)
    factors = 255 * simulation.inputs["factors"].set_index("factor")
    result = enhancer.predict(fitted, {"long": simulation.sequences["enhancer_1"] * 3, "bare": "N"}, factors=factors)
    for phrase in ("Check the units", "one enhancer: 'long'", "no sites in 'bare'", "contributions are left out"):
        assert phrase in repr(result)


def test_a_knockdown_is_a_prediction_with_a_lower_level(fitted, simulation):
    result = enhancer.knockdown(fitted, targets=["Head", "GapA+GapB"], remaining=0.25)
    factors = simulation.inputs["factors"].set_index("factor")
    factors.loc[["GapA", "GapB"]] *= 0.25
    expected = enhancer.predict(fitted, simulation.sequences, factors=factors).data["predicted"].values
    assert np.array_equal(result.data["knocked_down"].sel(target="GapA+GapB"), expected)
    commonest = result.effects.groupby("target")["effect"].agg(lambda effects: effects.mode()[0])
    assert commonest.to_dict() == {"Head": "expression falls", "GapA+GapB": "expression rises"}
    table = result.table
    assert np.array_equal(table["change"], table["knocked_down"] - table["wild_type"])


def test_an_unknown_target_is_named(fitted):
    with pytest.raises(InputError, match="the fit has no factor 'head'"):
        enhancer.knockdown(fitted, targets="head")


def test_simulated_noise_has_the_stated_distribution():
    data = enhancer.simulate(n_sequences=200, noise=0.3).data
    ratio = (data["observed"] / data["noiseless"]).values
    assert ratio.mean() == pytest.approx(1, abs=0.01)
    assert np.log(ratio).std() == pytest.approx(0.3, abs=0.01)


def test_simulating_from_a_fit_uses_its_parameters(fitted):
    simulated = enhancer.simulate(fitted, n_sequences=4, seed=5)
    assert simulated.truth == fitted.estimates
    assert np.array_equal(enhancer.predict(fitted, simulated.sequences).data["predicted"], simulated.data["noiseless"])
    assert simulated.sequences == enhancer.simulate(fitted, n_sequences=4, seed=5).sequences
    assert simulated.sequences != enhancer.simulate(fitted, n_sequences=4, seed=6).sequences
