"""The `enhancer simulate` analysis: enhancers whose true parameters are known."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, counted, require_range
from stripewise.core.profiles import Profiles
from stripewise.core.provenance import Provenance, digest
from stripewise.core.results import Result, long_table
from stripewise.core.tasks import random_stream
from stripewise.core.text import PathLike
from stripewise.enhancer.application import refuse_too_many
from stripewise.enhancer.fit_result import EnhancerFit
from stripewise.enhancer.options import Model, ModelName
from stripewise.enhancer.regulators import Pair, Regulators
from stripewise.enhancer.setup import DEFAULT_ENERGY_FRACTION, Setup
from stripewise.enhancer.training import MAX_BASES
from stripewise.sequence.fasta import Record, Region, reverse_complement
from stripewise.sequence.motifs import Motif
from stripewise.sequence.rule import SiteRule
from stripewise.sequence.scanning import Scanner
from stripewise.sequence.storage import records_from_dataset, records_to_dataset

_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_MAX_SITES_PER_FACTOR = 5
_MIN_CONTRAST = 0.5
_ROUNDS = 20

# An invented embryo: two opposed activator gradients and three repressor domains.
_POSITIONS = np.arange(1.0, 100.0, 2.0)
_FACTORS = {
    "Head": ("activator", "TAAGCCGA", np.exp(-_POSITIONS / 25)),
    "Tail": ("activator", "CATGGTCA", np.exp((_POSITIONS - 100) / 35)),
    "GapA": ("repressor", "GTCACGTT", np.exp(-(((_POSITIONS - 25) / 11) ** 2))),
    "GapB": ("repressor", "AGGGTTAC", np.exp(-(((_POSITIONS - 50) / 11) ** 2))),
    "GapC": ("repressor", "CTAGAGCG", np.exp(-(((_POSITIONS - 75) / 11) ** 2))),
}
_TRUTH = {
    "binding": 8.0,
    "activation": 3.0,
    "repression": 0.25,
    "silencing": 30.0,
    "cooperativity": 10.0,
    "basal": 0.01,
}


class Simulation(Result):
    """Simulated data. Saved, it is a folder of the files that `enhancer fit` reads."""

    kind = "enhancer simulate"

    @property
    def sequences(self) -> dict[str, str]:
        return {record.name: record.dna.decode() for record in records_from_dataset(self.data)}

    @property
    def truth(self) -> dict[str, float]:
        """The parameters that made the data."""
        return dict(zip(self.data["parameter"].values.tolist(), self.data["truth"].values.tolist(), strict=True))

    @property
    def inputs(self) -> dict[str, Any]:
        """The arguments of `fit`, to be used as `fit(**simulation.inputs)`."""
        setup, tables = Setup.from_dataset(self.data), self.tables()
        return {
            "sequences": self.sequences,
            "motifs": setup.scanner.motifs,
            "model": setup.options,
            "threshold": SiteRule(**self.settings["sites"]),
            **{name: table for name, table in tables.items() if name != "truth"},
        }

    def headline(self) -> str:
        summary = self.summary
        return (
            f"Simulated {counted(summary['sequences'], 'enhancer')} under the {summary['model']} model, with"
            f" {100 * summary['noise']:g}% noise."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        regulators = Setup.from_dataset(self.data).regulators
        tables = {
            "expression": _wide(self.data["observed"]),
            "factors": _wide(self.data["level"]),
            "roles": pd.DataFrame(list(regulators.roles.items()), columns=["factor", "role"]),
            "truth": long_table(self.data, ["truth"]),
        }
        if regulators.cooperative:
            columns = ["first", "second", "type", "distance", "first_strand", "second_strand"]
            rows = [
                p[:2] if p.reach is None else (*p[:2], "DIMER", str(p.reach), *p.strands)
                for p in regulators.cooperative
            ]
            tables["cooperativity"] = pd.DataFrame(rows, columns=columns[: max(map(len, rows))])
        if regulators.quenching:
            tables["quenching"] = pd.DataFrame(regulators.quenching, columns=["quencher", "target"])
        return tables

    def files(self) -> dict[str, str | bytes]:
        fasta = "".join(f">{name}\n{dna}\n" for name, dna in self.sequences.items())
        motifs = "".join(
            f">{motif.name} {len(motif)} {motif.pseudocount}\n"
            + "".join("\t".join(f"{count:.10g}" for count in row) + "\n" for row in motif.counts)
            + "<\n"
            for motif in Setup.from_dataset(self.data).scanner.motifs
        )
        return super().files() | {"sequences.fa": fasta, "motifs.wtmx": motifs}


def _wide(profiles: xr.DataArray) -> pd.DataFrame:
    rows, columns = (profiles[dimension] for dimension in profiles.dims)
    return pd.DataFrame(profiles.values, index=rows.to_index(), columns=columns.values).reset_index()


def simulate(
    fit: EnhancerFit | PathLike | None = None,
    *,
    n_sequences: int = 30,
    length: int = 600,
    noise: float = 0.1,
    model: Model | ModelName | None = None,
    seed: int = 0,
) -> Simulation:
    """Plant sites in random DNA, and predict its expression with noise. Flat patterns are drawn again.

    Parameters
    ----------
    fit
        Take the factors, motifs, model and parameters from this fit. By default they are invented.
    n_sequences, length
        How many enhancers, and their length in base pairs.
    noise
        The standard deviation of the log of each value. The noise multiplies, and has a mean of 1.
    model
        The model of the invented embryo; "direct" by default.
    """
    require_range("length", length, 100, 100_000)
    require_range("n_sequences", n_sequences, 1, MAX_BASES // length)
    require_range("noise", noise, 0, 3)
    inputs = {}
    if fit is None:
        rule = SiteRule(energy_fraction=DEFAULT_ENERGY_FRACTION)
        setup = _invented_setup(model if isinstance(model, Model) else Model(model or "direct"), rule)
        truth = {p.name: _TRUTH[p.kind] for p in setup.model.parameters(setup.levels.values.max(axis=1))}
    elif model is not None:
        raise InputError("both a fit and a model are given", "Leave one out: a fit brings its own model.")
    else:
        fit = EnhancerFit.open(fit)
        setup, truth, rule = fit.setup, fit.estimates, SiteRule(**fit.settings["sites"])
        inputs["fit"] = f"made {fit.provenance['created']}", digest(fit.ensemble)
    refuse_too_many(n_sequences * len(setup.levels.conditions))
    random, values = random_stream(seed, "simulate"), np.array(list(truth.values()))
    dna, noiseless = _patterned_sequences(setup, values, n_sequences, length, random)
    observed = noiseless * random.lognormal(-(noise**2) / 2, noise, noiseless.shape)
    names = [f"enhancer_{index + 1}" for index in range(n_sequences)]
    records = [Record(name, own, Region(name, 0, length, False)) for name, own in zip(names, dna, strict=True)]
    data = setup.to_dataset().merge(records_to_dataset(records), combine_attrs="override")
    data = data.assign_coords(condition=setup.levels.conditions, parameter=list(truth))
    data["observed"], data["noiseless"] = (
        (("sequence", "condition"), observed),
        (("sequence", "condition"), noiseless),
    )
    data["truth"] = "parameter", values
    summary = {"model": setup.options.name, "sequences": n_sequences, "length": length, "noise": noise}
    settings = summary | {"model": asdict(setup.options), "sites": asdict(rule)}
    return Simulation.create(data, Provenance(settings, inputs, seed), summary)


def _invented_setup(options: Model, rule: SiteRule) -> Setup:
    motifs = [
        Motif(name, 1 + 36.0 * (np.frombuffer(consensus.encode(), np.uint8)[:, None] == _LETTERS))
        for name, (_, consensus, _) in _FACTORS.items()
    ]
    roles = {name: role for name, (role, _, _) in _FACTORS.items()}
    regulators = Regulators(roles, [] if options.name == "logistic" else [Pair("Head", "Head")])
    values = np.array([level for _, _, level in _FACTORS.values()])
    levels = Profiles(list(_FACTORS), [f"{position:g}" for position in _POSITIONS], values, "the invented embryo")
    return Setup(options, regulators, Scanner.from_rule(motifs, rule), levels)


def _patterned_sequences(
    setup: Setup, values: Floats, n_sequences: int, length: int, random: np.random.Generator
) -> tuple[list[bytes], Floats]:
    dna: list[bytes] = []
    profiles: list[Floats] = []
    for _ in range(_ROUNDS):
        drawn = [_planted_sequence(setup.scanner, length, random) for _ in range(max(n_sequences - len(dna), 30))]
        predicted = setup.model.on(setup.scanner.scan(drawn)).predict(values, setup.levels.values)
        for index in np.flatnonzero(np.ptp(predicted, axis=1) >= _MIN_CONTRAST * predicted.max(axis=1)):
            dna.append(drawn[index])
            profiles.append(predicted[index])
        if len(dna) >= n_sequences:
            return dna[:n_sequences], np.array(profiles[:n_sequences])
    raise InputError("this model predicts nearly flat profiles for most sequences", "Try longer ones, or another fit.")


def _planted_sequence(scanner: Scanner, length: int, random: np.random.Generator) -> bytes:
    dna = bytearray(random.choice(_LETTERS, length, p=scanner.background).tobytes())
    for log_odds in scanner.log_odds:
        cumulative = np.cumsum(np.exp(log_odds) * scanner.background, axis=1)[:, :3]
        for _ in range(random.integers(_MAX_SITES_PER_FACTOR + 1)):
            word = _LETTERS[(random.random((len(log_odds), 1)) > cumulative).sum(axis=1)].tobytes()
            start = random.integers(length - len(word) + 1)
            dna[start : start + len(word)] = reverse_complement(word) if random.random() < 0.5 else word
    return bytes(dna)
