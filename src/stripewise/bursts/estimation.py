"""The tasks that turn a group's best model into rates with intervals."""

from dataclasses import dataclass

import numpy as np

from stripewise.bursts.checks import fingerprint
from stripewise.bursts.correction import Simulator, corrected, n_copies, uncorrected
from stripewise.bursts.intervals import resample, sandwich, scatter_of_refits, values_at
from stripewise.bursts.likelihood import Likelihood
from stripewise.bursts.rates import MAX_RATE
from stripewise.bursts.readout import Readout
from stripewise.bursts.search import refit
from stripewise.core.arrays import Arrays, Floats, Ints

_WIDER = 4


@dataclass(frozen=True)
class Group:
    readout: Readout
    unit: Ints
    frame: float
    correct: bool

    @property
    def seconds_per_pass(self) -> float:
        return self.readout.likelihood.seconds(self.readout.series)

    @property
    def seconds_to_estimate(self) -> float:
        return self.seconds_per_pass * (20 + (80 + 70 * self.correct) * n_copies(self.readout.series))


def estimate_group(_: None, group: Group, random: np.random.Generator) -> Arrays:
    """Estimates, intervals, the beam's loss, and the data beside a simulation of the estimate."""
    readout, likelihood = group.readout, group.readout.likelihood
    plain = uncorrected(readout)
    simulator = Simulator(readout, plain.point, random)
    estimate = corrected(readout, simulator) if group.correct else plain
    simulated = simulator.series(estimate.point)
    total = likelihood.statistics(readout.series, readout.fitted).total()
    wider = Likelihood(likelihood.observation, likelihood.n_states, _WIDER * likelihood.beam)
    n_lags = 3 * likelihood.observation.memory + 2
    checks = [fingerprint(series, n_lags) for series in (readout.series, simulated)]
    return {
        "point": estimate.point,
        "gain": np.asarray(estimate.gain),
        "estimate": values_at(readout, estimate.point, group.frame),
        "interval": sandwich(readout, estimate, scatter_of_refits(readout, simulated), group.unit, group.frame),
        "uncorrected": values_at(readout, plain.point, group.frame),
        "at_limit": np.asarray(estimate.at_limit or readout.unpack(plain.point)[0].max() > 0.99 * MAX_RATE),
        "outliers": total.outliers,
        "pruned": total.pruned / len(readout.series.signal),
        "beam_gain": wider.statistics(readout.series, readout.fitted).log_likelihood.sum() - total.log_likelihood,
        **{f"check_{name}": np.array([check[name] for check in checks]) for name in checks[0]},
    }


def refit_sample(_: None, group: Group, random: np.random.Generator) -> Arrays:
    """The uncorrected point of one bootstrap sample."""
    readout = group.readout
    sample = readout.series.take(resample(group.unit, random))
    return {"point": readout.point(refit(readout.likelihood, sample, readout.fitted))}


def bootstrap_interval(group: Group, estimate: Arrays, refits: Floats) -> Floats:
    """Percentiles of the refits, [quantity, low or high]. The correction is applied to each as a linear map."""
    readout = group.readout
    shifts = np.clip((refits - readout.point(readout.fitted)) * estimate["gain"], -10, 10)
    values = [values_at(readout, estimate["point"] + shift, group.frame) for shift in shifts]
    return np.asarray(np.quantile(values, [0.025, 0.975], axis=0).T)
