"""The exact pass and the beam, against enumeration and the peers' outputs."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import integrate, stats

from stripewise import InputError
from stripewise.bursts import beam, em
from stripewise.bursts.likelihood import Likelihood, Series
from stripewise.bursts.model import NOT_DETECTED, Observation, Parameters
from stripewise.core.lanes import exp_in_place

STARTS = ["onset", "windowed", "stationary"]
CASES = ["K2_w5", "K2_w6_long_rise", "K2_w8_equal_length", "K3_w4", "K3_w7_eve_real"]


def enumerated(signal, seeing, model):
    """Every path's probability, and the statistics that follow."""
    n_states, lead = len(model.levels), 0 if seeing.start == "onset" else seeing.memory - 1
    initial = np.linalg.matrix_power(model.transition, 500)[0] if seeing.start == "stationary" else model.initial
    ramp = (lambda age: min(age / seeing.rise, 1)) if seeing.rise else (lambda age: 1)
    brightness = [integrate.quad(ramp, age, age + 1, points=[seeing.rise])[0] for age in range(seeing.memory)]
    paths = np.array(list(itertools.product(range(n_states), repeat=lead + len(signal))))
    weights = initial[paths[:, 0]] * model.transition[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    marks, sums = np.eye(n_states)[paths], {"squares": 0, "cross": 0, "design": 0}
    for t, y in enumerate(signal, lead):
        if np.isnan(y):
            continue
        lit = sum(brightness[age] * marks[:, t - age] for age in range(min(seeing.memory, t + 1)))
        law, moments = stats.norm(lit @ model.levels, model.noise), np.outer([y, y * y], np.ones(len(paths)))
        chance = law.pdf(y)
        if y == NOT_DETECTED:
            dim = stats.truncnorm(-np.inf, (seeing.limit - law.mean()) / model.noise, law.mean(), model.noise)
            below = (1 - seeing.dropout) * law.cdf(seeing.limit)
            chance = seeing.dropout + below
            moments = [(seeing.dropout * law.moment(n) + below * dim.moment(n)) / chance for n in (1, 2)]
        weights = weights * chance
        sums["squares"] += moments[1]
        sums["cross"] += lit * moments[0][:, None]
        sums["design"] += lit[:, :, None] * lit[:, None]
    sums |= {"transitions": np.einsum("pti,ptj->pij", marks[:, :-1], marks[:, 1:]), "initial": marks[:, 0]}
    expected = {
        name: np.tensordot(weights / weights.sum(), own, 1) for name, own in (sums | {"posterior": marks}).items()
    }
    return expected | {"log_likelihood": np.log(weights.sum()), "path": paths[weights.argmax()][lead:]}, lead


@pytest.mark.parametrize(("n_states", "memory", "rise"), [(2, 1, 0.6), (2, 4, 2.3), (3, 2, 0), (3, 3, 1.4), (5, 2, 2)])
@pytest.mark.parametrize("start", STARTS)
def test_both_passes_match_enumeration_with_lost_and_undetected_frames(start, n_states, memory, rise):
    random = np.random.default_rng(memory)
    shares = random.dirichlet(np.ones(n_states), n_states + 1)
    model = Parameters(shares[1:], np.sort(random.uniform(0.2, 3, n_states)), 0.8, shares[0])
    seeing, signals = (
        Observation(memory, rise, start, limit=1.5, dropout=0.05),
        random.uniform(0, 5, (10, 5 - n_states // 4 * 2)),
    )
    signals[0, 1], signals[9, 1], signals[9, 2] = np.nan, NOT_DETECTED, np.nan
    signals = [signal[: 1 + index % 4] if 0 < index < 9 else signal for index, signal in enumerate(signals)]
    series = Series.of(signals)
    for trace in (0, 4, 9):
        (expected, lead), frames = enumerated(signals[trace], seeing, model), slice(*series.first[trace : trace + 2])
        for width in (0, n_states ** max(memory, 2)):
            likelihood = Likelihood(seeing, n_states, width)
            posterior, found = likelihood.posterior(series, model)
            for name in ("log_likelihood", "squares", "cross", "design", "transitions", "initial"):
                assert getattr(found, name)[trace] == pytest.approx(expected[name], abs=1e-9), name
            assert found.frames[trace] == (~np.isnan(signals[trace])).sum()
            assert posterior[frames] == pytest.approx(expected["posterior"][lead:], abs=1e-10)
            assert likelihood.viterbi(series, model)[frames].tolist() == expected["path"].tolist()


def reference(shared, case):
    saved = json.loads((shared / f"bursts/reference/{case}.json").read_text())
    start = saved["params0"]
    model = Parameters(np.array(start["A"]).T, np.array(start["v"], float), start["sigma"], np.array(start["pi"]))
    return saved, Series.of([np.array(trace) for trace in saved["traces"]]), model


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("case", CASES)
def test_cphmm(case, start, shared):
    saved, series, model = reference(shared, case)
    likelihood, expected = Likelihood(Observation(saved["w"], saved["alpha"], start), saved["K"]), saved["cpHMM"][start]
    posterior, found = likelihood.posterior(series, model)
    if start == "onset":
        path = np.concatenate(expected["viterbi_states"])
        assert likelihood.viterbi(series, model)[: len(path)].tolist() == path.tolist()
        assert found.log_likelihood == pytest.approx(expected["loglik_per_trace"], abs=1e-8)
    else:
        theirs = np.concatenate(expected["posterior_at_params0"])
        assert posterior[: len(theirs)] == pytest.approx(theirs, abs=1e-9)
    for score in expected["loglik_entering_iteration"]:
        total = likelihood.statistics(series, model).total()
        assert total.log_likelihood == pytest.approx(score, abs=1e-8)
        # cpHMM takes the noise at the old levels, and lets probabilities reach 0.
        noise = math.sqrt(total.residual_squares(model.levels) / total.frames)
        transition = total.transitions / total.transitions.sum(axis=1, keepdims=True)
        model = Parameters(transition, em.maximise(total).levels, noise, total.initial / total.initial.sum())
    assert model.levels == pytest.approx(expected["after_5"]["v"], rel=1e-9)
    assert pytest.approx(np.array(expected["after_5"]["A"]), abs=1e-9) == model.transition.T


def test_cphmm_on_the_benchmark_traces(shared):
    saved, _, model = reference(shared, "K3_w7_eve_real")
    lines = (shared / "bursts/reference/benchmark_eve_centre_8088pts.csv").read_text().split()
    found = Likelihood(Observation(7, saved["alpha"]), 3).statistics(
        Series.of([np.array(x.split(","), float) for x in lines]), model
    )
    assert found.log_likelihood.sum() == pytest.approx(-47032.4860296677, abs=1e-8)


@pytest.mark.parametrize("case", ["K2_w5", "K2_w8_equal_length"])
def test_the_beam_of_burstinfer(case, shared):
    class OffBeforeTheTrace(Observation):
        absent = np.zeros(1)

    saved, series, model = reference(shared, case)
    for run in saved["burstInfer"]:
        found = Likelihood(OffBeforeTheTrace(saved["w"], saved["alpha"], "onset"), 2, run["M"]).statistics(
            series, model
        )
        assert found.log_likelihood.sum() == pytest.approx(run["loglik"], abs=1e-8)


@pytest.mark.parametrize("case", ["K2_w8_equal_length", "K3_w7_eve_real"])
def test_a_wider_beam_prunes_less_and_nears_the_exact_likelihood(case, shared):
    saved, series, model = reference(shared, case)
    passes = [Likelihood(Observation(saved["w"], saved["alpha"]), saved["K"], width) for width in (8, 32, 200, 0)]
    totals = [own.statistics(series, model).total() for own in passes]
    assert (np.diff([total.log_likelihood for total in totals]) > 0).all()
    assert (np.diff([total.pruned for total in totals]) < 0).all()


@pytest.mark.parametrize("width", [0, 20])
@pytest.mark.parametrize("start", STARTS)
def test_outliers_and_low_noise_stay_finite_and_are_counted(start, width):
    random = np.random.default_rng(0)
    model = Parameters(np.array([[0.8, 0.2], [0.3, 0.7]]), np.array([0, 100.0]), 1e-3, np.array([0.5, 0.5]))
    likelihood, states = Likelihood(Observation(5, 1.5, start), 2, width), random.integers(2, size=10_000)
    clean = np.convolve(model.levels[states], likelihood.observation.brightness)[: len(states)]
    wild = np.where(random.random(300) < 0.3, random.uniform(-1e6, 1e6, 300), random.uniform(0, 400, 300))
    posterior, found = likelihood.posterior(Series.of([clean, wild]), model)
    assert all(np.isfinite(part).all() for part in found)
    assert posterior.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(posterior[: len(states)].argmax(axis=1), states)
    assert found.outliers[0] == 0 < found.outliers[1]


def test_em_never_descends(shared):
    saved, series, model = reference(shared, "K3_w4")
    series.signal[series.signal < 20], series.signal[5::17] = NOT_DETECTED, np.nan
    likelihood, scores = Likelihood(Observation(4, saved["alpha"], limit=20, dropout=0.01), 3), []
    for _ in range(40):
        scores.append((total := likelihood.statistics(series, model).total()).log_likelihood)
        model = em.maximise(total)
    assert np.diff(scores).min() > -1e-6
    assert em.climb(likelihood, series, reference(shared, "K3_w4")[2])["log_likelihood"] > scores[-1] - 0.02


def test_the_vector_exponential_and_the_selection():
    random = np.random.default_rng(0)
    values = np.append(-random.uniform(0, 230, 999), [0, -1e9])
    expected = np.exp(np.maximum(values, -230))
    exp_in_place(values)
    assert values == pytest.approx(expected, rel=1e-11, abs=0)
    ties = random.integers(20, size=60).astype(float)
    assert [beam._kth_largest(ties, 60, rank, np.empty((2, 61))) for rank in range(1, 61)] == sorted(ties, reverse=True)


def test_exact_while_it_fits_then_a_beam_then_a_message():
    def width(n_states, memory, given=None):
        return Likelihood.within_limits(Observation(memory, 1), n_states, given, 100).beam

    assert [width(3, 7), width(2, 19), width(3, 19), width(2, 19, 0), width(2, 4, 999)] == [0, 256, 256, 0, 0]
    with pytest.raises(InputError, match="limit of 4 GB"):
        width(3, 19, 0)
    with pytest.raises(InputError, match="limit of 31 for 3 states"):
        width(3, 40)
