"""The models against enumeration, a sweep in logarithms, and finite differences."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import twins

from stripewise import InputError, SiteRule
from stripewise.enhancer.gemstat import planning
from stripewise.enhancer.gemstat.model import GemstatModel
from stripewise.enhancer.options import Model, ModelName
from stripewise.enhancer.regulators import Pair, Regulators
from stripewise.sequence import read_motifs, read_sequences
from stripewise.sequence.scanning import Scanner
from stripewise.sequence.sitemap import SiteMap

MODELS = get_args(ModelName)
NAMES = ["a", "b", "r", "s"]
LENGTHS = np.array([4, 13, 7, 21])


def random_sites(random, counts, span):
    maps = []
    for count in counts:
        start, factor = np.sort(random.integers(span, size=count)), random.integers(4, size=count)
        minus, energy = random.random(count) < 0.5, random.exponential(size=count)
        maps.append(SiteMap(np.array([0, count]), start, start + LENGTHS[factor], factor, minus, energy))
    return SiteMap.join(maps)


def random_model(name, random):
    options = Model(
        name,
        cooperativity_form=random.choice(["binary", "gaussian", "helical"]),
        cooperativity_range=int(random.choice([0, 9, 25, 60])),
        cooperativity_sigma=15,
        repression_range=int(random.choice([0, 6, 18, 40])),
        max_contacts=int(random.integers(1, 4)),
    )
    roles = {"a": "activator", "b": "activator", "r": "repressor", "s": "repressor"}
    if name.startswith("chrmod") and random.random() < 0.5:
        roles["s"] = "both"
    oriented = Pair("b", "a", 30, str(random.choice(["+-", "--", "?+"])))
    pairs = [] if name == "logistic" else [Pair("a", "a"), Pair("r", "a"), Pair("r", "s"), oriented]
    quenching = [("r", "a"), ("s", "b"), ("b", "a")] if name == "quenching" else None
    model = GemstatModel(options, Regulators(roles, pairs, quenching))
    parameters = model.parameters(np.ones(4))
    values = np.exp(random.uniform(-1.5, 2.5, len(parameters)))
    values[-1] = 0.05
    return model, values, dict(zip([parameter.name for parameter in parameters], values, strict=True))


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("name", MODELS)
def test_expression_occupancy_and_site_removal_match_enumeration(name, seed):
    random = np.random.default_rng(seed)
    model, values, named = random_model(name, random)
    sites, levels = random_sites(random, [3, 0, 8], 90), random.random((4, 35))
    levels[seed % 4, 34] = 0
    readout = model.on(sites)
    predicted, (occupancy, without) = readout.predict(values, levels), readout.site_effects(values, levels)
    for sequence, condition in [(0, 0), (1, 5), (2, 34)]:
        own, level = twins.listed(sites, NAMES, sequence), dict(zip(NAMES, levels[:, condition], strict=True))
        expected, bound = twins.enumerated(model.options, model.regulators, named, own, level)
        assert predicted[sequence, condition] == pytest.approx(expected, rel=1e-11)
        assert occupancy[sites.sequence == sequence, condition] == pytest.approx(bound, abs=1e-11)
        if own:
            index = seed % len(own)
            fewer = twins.enumerated(model.options, model.regulators, named, own[:index] + own[index + 1 :], level)
            assert without[sites.first[sequence] + index, condition] == pytest.approx(fewer[0], rel=1e-9)


def assert_gradient_matches(readout, values, levels, random, tolerance=1e-6):
    predicted, pullback = readout.differentiate(values, levels)
    slope = random.standard_normal(predicted.shape)
    expected = twins.finite_differences(lambda x: (readout.predict(np.exp(x), levels) * slope).sum(), np.log(values))
    assert predicted == pytest.approx(readout.predict(values, levels), rel=1e-12)
    assert np.abs(expected).max() > 1e-3
    assert pullback(slope) == pytest.approx(expected, abs=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", MODELS)
def test_gradients_match_finite_differences(name, seed):
    random = np.random.default_rng(seed)
    model, values, _ = random_model(name, random)
    assert_gradient_matches(model.on(random_sites(random, [30, 0, 5, 12], 300)), values, random.random((4, 37)), random)


@pytest.mark.parametrize("name", ["direct", "chrmod-unlimited", "chrmod-limited", "quenching", "markov"])
def test_gradients_are_exact_where_the_sweep_rescales(name):
    random = np.random.default_rng(0)
    model, values, named = random_model(name, random)
    kinds = np.array([key.split(":")[0] for key in named])
    values[kinds == "binding"] *= 1e4
    values[np.isin(kinds, ["activation", "repression"])] **= 0.002  # Keeps expression away from 0 and 1.
    readout, levels = model.on(random_sites(random, [1500, 3], 9000)), random.random((4, 3))
    assert readout.off.log_z(values, levels)[0].min() > 2000
    assert_gradient_matches(readout, values, levels, random, tolerance=1e-4)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ["direct", "chrmod-unlimited"])
def test_dense_sites_at_the_limits_match_a_sweep_in_logarithms(name, seed):
    random = np.random.default_rng(seed)
    model, _, named = random_model(name, random)
    model = GemstatModel(replace(model.options, repression_range=60), model.regulators)
    values = np.array([p.limits[1 if seed == 0 else random.integers(2)] for p in model.parameters(np.ones(4))])
    sites, levels = random_sites(random, [600], 1200), np.ones((4, 1))
    readout, named = model.on(sites), dict(zip(named, values, strict=True))
    found = np.log(values[-1]) + readout.on.log_z(values, levels) - readout.off.log_z(values, levels)
    own, level = twins.listed(sites, NAMES), dict.fromkeys(NAMES, 1)
    assert found[0, 0] == pytest.approx(
        twins.log_odds_in_logs(model.options, model.regulators, named, own, level), abs=1e-6
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_whole_locus_never_overflows(name, shared, real):
    motifs, random = read_motifs(real["motifs"]), np.random.default_rng(0)
    locus = read_sequences(shared / "gemstat/data/loci/eve_locus.fa").popitem()[1].encode()
    sites = Scanner.from_rule(motifs, SiteRule(energy_fraction=0.7)).scan([locus, b"A" * 3000 + b"CTAATCC" * 400])
    roles = {motif.name: "activator" if index < 2 else "repressor" for index, motif in enumerate(motifs)}
    pairs = [] if name == "logistic" else [Pair("bcd", "bcd"), Pair("hb", "hb")]
    model, levels = GemstatModel(Model(name), Regulators(roles, pairs)), random.random((6, 8)).round(1)
    limits = np.array([parameter.limits for parameter in model.parameters(levels.max(axis=1))])
    readout = model.on(sites)
    for corner in [np.zeros(len(limits)), np.ones(len(limits)), *random.integers(2, size=(20, len(limits)))]:
        values = np.where(corner, limits[:, 1], limits[:, 0])
        predicted, pullback = readout.differentiate(values, levels)
        assert ((predicted >= 0) & (predicted <= 1)).all()
        assert np.isfinite(pullback(np.ones_like(predicted))).all()
        assert np.isfinite(readout.site_effects(values, levels)).all()


@pytest.mark.parametrize("name", MODELS)
def test_without_any_site_expression_is_basal(name):
    random = np.random.default_rng(0)
    model, values, _ = random_model(name, random)
    readout, levels = model.on(random_sites(random, [0, 0], 10)), random.random((4, 3))
    predicted, pullback = readout.differentiate(values, levels)
    assert predicted == pytest.approx(np.full((2, 3), 0.05 / 1.05))
    assert np.flatnonzero(pullback(np.ones((2, 3)))).tolist() == [len(values) - 1]
    assert [part.shape for part in readout.site_effects(values, levels)] == [(0, 3), (0, 3)]


def test_too_large_a_plan_is_refused(monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.setattr(planning, "MAX_PLAN_ENTRIES", 100)
    with pytest.raises(InputError, match="limit of 100 ways"):
        random_model("direct", random)[0].on(random_sites(random, [200], 500))
