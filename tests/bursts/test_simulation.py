"""The simulator against known distributions, and the rates against formulas."""

import numpy as np
import pytest
from scipy import stats

from stripewise import InputError, bursts
from stripewise.bursts import Experiment, Promoter, promoter, rates

TWO = {"rates": {"k_01": 1.0, "k_10": 2.0}, "loading_rates": (0, 390)}
LONG = Experiment(embryos=1, nuclei=300, frames=200, noise=0)


def test_stays_are_exponential():
    random, matrix = np.random.default_rng(0), np.array([[0, 0.3, 0], [0.2, 0, 0.5], [0, 1.1, 0]])
    proposals = promoter.Proposals.draw(np.zeros(1), np.full(1, 3e4), np.zeros(1, int), 3 * matrix, random)
    path = proposals.path(matrix[proposals.source, proposals.target])
    for state, leaving in enumerate(matrix.sum(axis=1)):
        assert stats.kstest(np.diff(path.time)[path.state[:-1] == state] * leaving, "expon").pvalue > 0.01
    assert np.mean(path.state[1:][path.state[:-1] == 1] == 2) == pytest.approx(5 / 7, abs=0.015)


@pytest.mark.parametrize("rise", [0, 1.5, 4])
def test_the_signal_is_the_integral_of_loading_times_brightness(rise):
    path, levels = (
        promoter.Path(np.array([1.3, 2.9, 3.0, 7.45, 12.2]), np.array([1, 0, 2, 1, -1])),
        np.array([1.0, 5, 11]),
    )
    ages = np.arange(0.00005, 4, 0.0001)
    brightness = np.minimum(ages / rise, 1) if rise else 1
    expected = [(np.append(levels, 0)[path.at(t - ages)] * brightness).sum() * 0.0001 for t in range(20)]
    assert promoter.flowing_signal(path, levels, 4, rise, 20) == pytest.approx(expected, abs=2e-3)
    loaded = promoter.arrivals(path, 1000 * levels, 0, None)
    assert promoter.polymerase_signal(loaded, np.full(len(loaded), 4), rise, 20) / 1000 == pytest.approx(
        expected, abs=5e-3
    )


def test_poisson_waits_have_a_clearance():
    path = promoter.Path(np.array([0.0, 3000]), np.array([0, -1]))
    waits = np.diff(promoter.arrivals(path, np.array([4.0]), 0.05, np.random.default_rng(0)))
    assert stats.kstest((waits - 0.05) / 0.2, "expon").pvalue > 0.01


@pytest.mark.parametrize("options", [{}, {"loading": "poisson"}, {"dwell_sd": 2}])
def test_the_mean_signal_is_the_mean_rate_times_the_bright_time(options):
    data = bursts.simulate(Promoter(**TWO, **options), LONG).data
    assert float(data["signal"].mean()) == pytest.approx(390 / 3 * (7 - 0.75) / 3, rel=0.025)
    assert float(data["state"].mean()) == pytest.approx(1 / 3, abs=0.01)


def test_rates_that_change_with_time():
    on = bursts.simulate(Promoter(**TWO, final_rates={"k_01": 6}), LONG).data["state"].mean("trace").values
    k_on = np.linspace(1, 6, 200)
    assert on.reshape(10, -1).mean(axis=1) == pytest.approx((k_on / (k_on + 2)).reshape(10, -1).mean(axis=1), abs=0.03)


def test_gaps_are_absent_rows_and_non_detections_are_empty():
    simulation = bursts.simulate(experiment=Experiment(lost=0.1, detection_limit=100))
    traces = simulation.traces
    assert len(traces) == pytest.approx(0.9 * 9000, rel=0.02)
    assert traces["signal"].min() >= 100 and 0.05 < traces["signal"].isna().mean() < 0.3
    assert traces.equals(bursts.simulate(experiment=Experiment(lost=0.1, detection_limit=100)).traces)


def test_two_state_rates_match_the_closed_form_and_none_is_negative():
    p, q = 0.2, 0.45
    found = rates.rates_of(np.array([[1 - p, p], [q, 1 - q]]), rates.allowed_jumps(2, "adjacent"))
    assert [found[0, 1], found[1, 0]] == pytest.approx(-np.array([p, q]) * np.log(1 - p - q) / (p + q))
    for transition in np.random.default_rng(0).dirichlet(np.full(3, 0.4), (20, 3)):
        assert rates.rates_of(transition, rates.allowed_jumps(3, "any"))[~np.eye(3, dtype=bool)].min() > 0


def test_independent_sisters():
    on, off, allowed = 0.2, 0.5, rates.allowed_jumps(3, "adjacent")
    matrix = rates.rate_matrix(np.array([2 * on, off, on, 2 * off]), allowed)
    assert rates.rates_of(rates.transition_of(matrix), allowed) == pytest.approx(matrix)
    found = rates.describe(matrix, np.array([0, 10.0, 20]), 1, allowed, 30)
    assert [found[f"sister_{name}"] for name in ("on", "off", "loading")] == pytest.approx([1, 1, 1])
    assert found["k_off"] == pytest.approx(2 * off * 2 * off / (on + 2 * off))
    assert (
        found["mean_rate"] == pytest.approx(2 * 20 * on / (on + off)) == found["burst_size"] * found["burst_frequency"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rates": {"k_03": 1}}, "not a rate between 3 states"),
        ({"rates": {"k_01": 1}}, "cannot be reached or left"),
        ({"rates": TWO["rates"]}, "cannot be reached or left"),
        ({"rates": {"k_01": 1, "k_10": 1, "k_21": 1}}, "cannot be reached or left"),
        ({"loading_rates": (0, 0, 0)}, "loads nothing"),
        ({"loading": "poisson", "polymerase": 1e-6}, "limit of"),
    ],
)
def test_bad_promoters(options, message):
    with pytest.raises(InputError, match=message):
        bursts.simulate(Promoter(**options))
