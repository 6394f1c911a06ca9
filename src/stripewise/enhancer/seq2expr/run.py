"""The `seq2expr` command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stripewise.core.arrays import Floats
from stripewise.core.errors import InputError, require_names
from stripewise.core.files import check_writable, write_files
from stripewise.core.profiles import Profiles
from stripewise.core.tasks import Runner
from stripewise.enhancer.gemstat.model import GemstatModel
from stripewise.enhancer.interface import Fittable, Parameter
from stripewise.enhancer.objectives import Target
from stripewise.enhancer.options import Search
from stripewise.enhancer.regulators import Regulators, read_cooperativity, read_quenching, read_roles
from stripewise.enhancer.search import Problem, optimise
from stripewise.enhancer.seq2expr.data_files import format_predictions, read_given_sites, read_matrix, read_thresholds
from stripewise.enhancer.seq2expr.flags import Flags
from stripewise.enhancer.seq2expr.own_basal import OwnBasalModel
from stripewise.enhancer.seq2expr.parameter_files import Key, Layout, Values
from stripewise.enhancer.setup import checked_levels
from stripewise.enhancer.space import Space
from stripewise.enhancer.training import check_patterns, match_expression, read_enhancers
from stripewise.sequence.motif_files import read_motifs
from stripewise.sequence.rule import SiteRule
from stripewise.sequence.scanning import Scanner

_DEFAULTS = {"binding": 1, "activation": 1, "repression": 1, "cooperativity": 1, "basal": 0.01}
_LOWER = {"binding": 0.01, "activation": 1, "repression": 1e-40, "cooperativity": 0.01, "basal": 1e-5, "beta": 0}
_UPPER = {"binding": 250.5, "activation": 4.55, "repression": 1, "cooperativity": 100.5, "basal": 0.105}
# The logistic model's file holds the logarithms of these two.
_LOGISTIC_COLUMNS = ("activation", "basal")
_LOGISTIC_LIMIT = 10.0
_MAX_PGP_BETA = 10.0


@dataclass(frozen=True)
class Seq2exprOutput:
    """What was written, at full precision. `log` is the summary that GEMSTAT prints last."""

    predicted: Floats  # [sequence, condition], times beta
    performance: float
    log: str
    notes: list[str]


def seq2expr(arguments: Sequence[str]) -> Seq2exprOutput:
    """Run a GEMSTAT command, given its arguments such as ["-s", "seqs.fa", ...], and write its files."""
    flags, notes = Flags.parse(list(map(str, arguments))), list[str]()
    options, objective, trains = flags.model, flags.objective, flags.number("-na", 5) > 0
    _check_outputs(flags)
    if options.name.startswith(("chrmod", "quenching")) and "-rt" not in flags:
        notes.append("Without -rt the repression range is 0, as in GEMSTAT, whose manual says 150. Pass -rt 150.")
    records, _ = read_enhancers(flags["-s"], None)
    observed = match_expression(records, read_matrix(flags["-e"]), flags["-s"])
    if objective != "rms" and trains:
        check_patterns(observed, objective)
    motifs = read_motifs(flags["-m"])
    factors = [motif.name for motif in motifs]
    table = read_matrix(flags["-f"], len(observed.conditions))
    require_names(table.names, factors, missing="there is no motif for", remedy="Add one.", source=flags["-m"])
    levels = checked_levels(table.rows(factors, missing="there is no profile for", remedy="Add one.")).values

    is_logistic, pairs = options.name == "logistic", read_cooperativity(flags.given.get("-c"), factors)
    n_basal, n_beta = len(records) if "-oq" in flags else 1, 1 if "-onebeta" in flags else len(records)
    layout = Layout(
        factors, [pair[:2] for pair in pairs], options.name not in ("logistic", "quenching"), n_basal, n_beta
    )
    values = layout.filled(**_DEFAULTS, pi=1, beta=1, theta=0.6)
    if is_logistic:
        values |= layout.filled(activation=0, basal=-5)
    if "-p" in flags:
        values |= layout.read(flags["-p"], notes)
    if "-et" in flags:
        values |= layout.filled(theta=flags.number("-et", 0))
    if "-ft" in flags:
        values |= zip(layout.filled(theta=0), read_thresholds(flags["-ft"], len(factors)), strict=True)
    scanner = Scanner.from_rule(motifs, SiteRule(energy_fraction={name: values["theta", name] for name in factors}))
    sites = read_given_sites(flags["-a"], records, scanner) if "-a" in flags else scanner.scan(r.dna for r in records)

    quenching = (read_quenching(flags.given.get("-r"), factors) or []) if options.name == "quenching" else None
    regulators = Regulators(_roles(flags, values, factors, trains), [] if is_logistic else pairs, quenching)
    model: Fittable = GemstatModel(options, regulators)
    model = OwnBasalModel(model, n_basal) if n_basal > 1 else model
    columns = _Columns(model.parameters(levels.max(axis=1)), is_logistic)
    target, start = _target(flags, observed), columns.vector(values)
    if trains:
        lower, upper = _bounds(flags, layout, values, regulators.roles, notes)
        space = Space.within(columns.parameters, np.column_stack([columns.vector(lower), columns.vector(upper)]), start)
        target = replace(target, scale_bounds=np.array([_betas(side, len(records)) for side in (lower, upper)]))
        problem = Problem(model, sites, levels, target, objective, space)
        # A given start is refined, as scripts that scan over starts expect, unless it has no slope.
        slope = problem.loss_and_gradient(model.on(sites))(np.log(np.clip(start, *space.bounds.T)))[1]
        n_starts = 1 if "-p" in flags and slope.any() else Search.starts
        runner = Runner(int(flags.number("--seed", 0)), jobs=1)
        start = space.values(optimise(problem, {"all": np.ones(len(records), bool)}, n_starts, runner)["all"].points[0])
        values |= columns.values(start)
    else:
        Space.within(columns.parameters, np.column_stack([start, start]))
    predicted = model.on(sites).predict(start, levels)
    if trains:
        values |= zip(layout.filled(beta=0), target.scales(objective, predicted).tolist(), strict=False)
    return _write(flags, layout, values, observed, target, predicted, notes)


@dataclass(frozen=True)
class _Columns:
    """Translates between a model's parameters and the values of a file."""

    parameters: list[Parameter]
    is_logistic: bool

    @property
    def _keys(self) -> list[Key]:
        first_basal = [parameter.kind for parameter in self.parameters].index("basal")
        return [
            ("repression" if kind == "silencing" else kind, ":".join(factors) or index - first_basal)
            for index, (kind, factors, *_) in enumerate(self.parameters)
        ]

    @property
    def _is_log(self) -> list[bool]:
        return [self.is_logistic and column in _LOGISTIC_COLUMNS for column, _ in self._keys]

    def vector(self, values: Values) -> Floats:
        written = np.array([values[key] for key in self._keys], float)
        vector = np.where(self._is_log, np.exp(np.minimum(written, 700)), written)
        # Files switch a parameter off with 0, which has no logarithm.
        return np.where(vector == 0, [parameter.limits[0] for parameter in self.parameters], vector)

    def values(self, vector: Floats) -> Values:
        return dict(zip(self._keys, np.where(self._is_log, np.log(vector), vector).tolist(), strict=True))


def _check_outputs(flags: Flags) -> None:
    for flag in {"-fo", "-po"} & flags.given.keys():
        check_writable(Path(flags[flag]))
        for other, value in flags.given.items():
            is_update = (flag, other) == ("-po", "-p")
            if (
                other != flag
                and not is_update
                and Path(value).resolve() == Path(flags[flag]).resolve()
                and not Path(value).is_char_device()
            ):
                raise InputError(f"{flag} would overwrite the file of {other}", "Choose another name.", value)


def _roles(flags: Flags, values: Values, factors: list[str], trains: bool) -> dict[str, str]:
    model = flags.model.name
    if "-i" not in flags or model == "logistic":
        return dict.fromkeys(factors, "activator")
    listed, _, source = read_roles(flags["-i"])
    require_names(factors, listed, missing="there is no role for", remedy="Add a line for each.", source=source)
    roles = {name: listed[name].replace("unused", "neither") for name in factors}
    for name, role in roles.items():
        if role == "both" and model in ("direct", "markov"):
            roles[name] = "repressor"
        # This model applies the activation column to every factor, though training resets a repressor's.
        elif model == "chrmod-unlimited" and not trains and values["activation", name] != 1:
            roles[name] = {"repressor": "both", "neither": "activator"}.get(role, role)
    return roles


def _target(flags: Flags, observed: Profiles) -> Target:
    target = Target.of(observed.values, shared_scale="-onebeta" in flags)
    if flags.is_weighted:
        table = read_matrix(flags["-train_weights"], len(observed.conditions))
        weights = table.rows(observed.names, missing="there are no weights for", remedy="Add them.").values
        if weights.min() < 0 or not weights.any():
            raise InputError("the weights are negative, or all 0", "Give weights of 0 or more.", table.source)
        target = replace(target, weights=weights)
    return target


def _bounds(
    flags: Flags, layout: Layout, values: Values, roles: dict[str, str], notes: list[str]
) -> tuple[Values, Values]:
    lower = layout.filled(**_LOWER)
    upper = layout.filled(**_UPPER, beta=_MAX_PGP_BETA if flags.objective == "pgp" else np.inf)
    if flags.model.name == "logistic":
        lower |= layout.filled(**dict.fromkeys(_LOGISTIC_COLUMNS, -_LOGISTIC_LIMIT))
        upper |= layout.filled(**dict.fromkeys(_LOGISTIC_COLUMNS, _LOGISTIC_LIMIT))
    if flags.model.name.startswith("chrmod"):
        upper |= layout.filled(repression=1e4)  # GEMSTAT's 1 would rule out strong repression here.
    for flag, side in (("-lower_bound", lower), ("-upper_bound", upper)):
        if flag in flags:
            side |= layout.read(flags[flag], notes)
    if "-ff" in flags:
        fixed = {
            key: values[key] for key, is_free in layout.read_free(flags["-ff"], roles, notes).items() if not is_free
        }
        lower, upper = lower | fixed, upper | fixed
    return lower, upper


def _betas(values: Values, n_sequences: int) -> Floats:
    return np.array([values.get(("beta", index), values["beta", 0]) for index in range(n_sequences)], float)


def _write(
    flags: Flags, layout: Layout, values: Values, observed: Profiles, target: Target, raw: Floats, notes: list[str]
) -> Seq2exprOutput:
    betas = _betas(values, len(raw))
    target, predicted = replace(target, scale_bounds=np.array([betas, betas])), betas[:, None] * raw

    def objective(chosen: Target, rows: slice) -> float:
        """What GEMSTAT minimises."""
        if flags.objective == "rms":
            return chosen.rms(predicted[rows])
        return chosen.loss(flags.objective)(raw[rows])[0] - (flags.objective == "correlation")

    outputs = {Path(flags["-fo"]): format_predictions(observed, predicted, with_observed="-no_gt_out" not in flags)}
    if "-po" in flags:
        outputs[Path(flags["-po"])] = layout.format(values)
    write_files(outputs)
    overall = objective(target, slice(None)) * (-1 if flags.objective == "correlation" else 1)
    lines = ["Estimated values of parameters:", layout.format(values) + f"Performance = {overall:.5f}"]
    for index, name in enumerate(observed.names):
        own = slice(index, index + 1)
        lines.append(f"{name}\t{betas[index]:.5f}\t{objective(target.of_sequences(own), own):.5f}")
    return Seq2exprOutput(predicted, overall, "\n".join(lines), notes)
