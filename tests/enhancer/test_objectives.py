from dataclasses import replace

import numpy as np
import pytest
import twins

from stripewise.enhancer.objectives import Target


@pytest.fixture
def profiles():
    observed, predicted = np.random.default_rng(0).random((2, 4, 9))
    observed[1, 3] = observed[2, :2] = np.nan
    return observed, (np.nan_to_num(observed) + predicted) / 2


@pytest.mark.parametrize("bounds", [(0, np.inf), (1.15, 1.3)])
@pytest.mark.parametrize("shared_scale", [False, True])
@pytest.mark.parametrize("objective", ["correlation", "rms", "wpgp", "pgp"])
def test_slopes_match_finite_differences(objective, shared_scale, bounds, profiles):
    observed, predicted = profiles
    target = replace(Target.of(observed, shared_scale=shared_scale), scale_bounds=np.tile(bounds, (4, 1)).T)
    loss = target.loss(objective)
    assert loss(predicted)[1] == pytest.approx(twins.finite_differences(lambda p: loss(p)[0], predicted), abs=1e-8)


def test_missing_values_are_left_out(profiles):
    observed, predicted = profiles
    whole, part = Target.of(observed), Target.of(observed[2:3, 2:])
    predicted[2, 0] = 50
    assert whole.correlations(predicted)[2] == pytest.approx(np.corrcoef(observed[2, 2:], predicted[2, 2:])[0, 1])
    assert whole.wpgp(predicted)[2] == pytest.approx(part.wpgp(predicted[2:3, 2:])[0])
    assert whole.scales("rms", predicted)[2] == pytest.approx(part.scales("rms", predicted[2:3, 2:])[0])


@pytest.mark.parametrize("objective", ["correlation", "rms", "wpgp"])
def test_a_perfect_match_has_no_loss_however_low_it_is(objective):
    observed = np.random.default_rng(0).random((3, 8))
    assert Target.of(observed).loss(objective)(1e-200 * observed)[0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("level", [0, 1e-305, 0.3, 1])
def test_rounding_noise_is_not_a_pattern(level):
    observed = np.random.default_rng(0).random((1, 8))
    loss, slope = Target.of(observed).loss("correlation")(level * (1 - 1e-14 * observed))
    assert loss == 1
    assert not slope.any()
