"""Cross-validation: the folds, and the scores of predictions for sequences that a fit never saw."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from stripewise.core.arrays import Flags, Floats, Ints
from stripewise.core.errors import InputError, counted
from stripewise.core.multistart import Optima
from stripewise.core.tasks import random_stream
from stripewise.enhancer.folds import deal, groups
from stripewise.enhancer.options import Validation
from stripewise.enhancer.search import Problem
from stripewise.enhancer.training import TrainingSet

MIN_GROUPS = 3


@dataclass(frozen=True)
class Folds:
    """`fold` is [shuffle, sequence], with no rows if there is no cross-validation."""

    group: Ints
    fold: Ints
    unit: str
    notes: list[str]

    @classmethod
    def deal(cls, training: TrainingSet, validation: Validation, seed: int) -> "Folds":
        unit = validation.hold_out or ("enhancer" if training.genes is None else "gene")
        if unit == "gene" and training.genes is None:
            raise InputError("genes are to be held out, but no table says which they are", "Give one with --genes.")
        none = np.empty((0, len(training.records)), np.int64)
        if validation.folds == 0:
            note = "Cross-validation was off, so the scores say nothing about other sequences."
            return cls(np.arange(len(training.records)), none, unit, [note])
        group = groups(training.dna, training.genes if unit == "gene" else None)
        n_groups = int(group.max()) + 1
        if n_groups < MIN_GROUPS:
            note = (
                f"Cross-validation was skipped: it needs {counted(MIN_GROUPS, unit)} that do not overlap, and the"
                f" data has {n_groups}. The scores say nothing about other sequences."
            )
            return cls(group, none, unit, [note])
        streams = (random_stream(seed, f"shuffle {shuffle}") for shuffle in range(validation.shuffles))
        return cls(group, np.array([deal(group, min(validation.folds, n_groups), s) for s in streams]), unit, [])

    def training_sets(self) -> dict[str, Flags]:
        return {name: ~held_out for name, _, held_out in self._each()}

    def _each(self) -> list[tuple[str, int, Flags]]:
        return [
            (f"shuffle {shuffle}, fold {index}", shuffle, folds == index)
            for shuffle, folds in enumerate(self.fold)
            for index in range(folds.max() + 1)
        ]

    def score(self, problem: Problem, optima: Mapping[str, Optima]) -> tuple[xr.Dataset, dict[str, Any]]:
        """The held-out predictions and their scores, and the summary of those."""
        if not len(self.fold):
            return xr.Dataset(), {"held_out_correlation": None, "folds": 0}
        target, readout = problem.target, problem.model.on(problem.sites)
        scaled, average = np.zeros((2, len(self.fold), *target.observed.shape))
        correlation = np.zeros(self.fold.shape)
        relative = target.observed / target.observed.max(axis=1, keepdims=True)
        for name, shuffle, held_out in self._each():
            predicted = readout.predict(problem.space.values(optima[name].points[0]), problem.levels)
            scales = target.scales(problem.objective, predicted)
            if target.shared_scale:
                scales[:] = target.of_sequences(~held_out).scales(problem.objective, predicted[~held_out])[0]
            scaled[shuffle, held_out] = (scales[:, None] * predicted)[held_out]
            correlation[shuffle, held_out] = target.correlations(predicted)[held_out]
            n_measured = np.maximum(target.weights[~held_out].sum(axis=0), 1)
            average[shuffle, held_out] = np.maximum(relative[~held_out].sum(axis=0), 0) / n_measured
        baseline = np.array([target.correlations(profiles) for profiles in average])
        by_sequence = ("shuffle", "sequence")
        variables = {
            "group": ("sequence", self.group),
            "fold": (by_sequence, self.fold),
            "held_out_predicted": ((*by_sequence, "condition"), scaled),
            "held_out_correlation": (by_sequence, correlation),
            "baseline_correlation": (by_sequence, baseline),
        }
        interval = np.clip(mean_interval(correlation.mean(axis=0), self.group), -1, 1)
        # The average of the others can anticorrelate with what was held out, so 0 must be beaten too.
        gain = (correlation - baseline).mean(axis=0)
        summary = {
            "held_out_correlation": correlation.mean(),
            "held_out_interval": interval,
            "held_out_by_shuffle": correlation.mean(axis=1),
            "held_out_rms": np.mean([target.rms(profiles) for profiles in scaled]),
            "held_out_wpgp": np.mean([target.wpgp(profiles) for profiles in scaled]),
            "baseline_correlation": baseline.mean(),
            "beats_baseline": min(interval[0], mean_interval(gain, self.group)[0]) > 0,
            "folds": self.fold.max() + 1,
            "held_out_by": self.unit,
        }
        return xr.Dataset(variables), summary


def mean_interval(values: Floats, group: Ints) -> Floats:
    """A 95% interval for the mean, with the groups as the independent units."""
    totals = np.bincount(group, values - values.mean())
    error = np.sqrt((totals**2).sum() * len(totals) / (len(totals) - 1)) / len(values)
    return np.asarray(values.mean() + np.array([-1, 1]) * stdtrit(len(totals) - 1, 0.975) * error)
