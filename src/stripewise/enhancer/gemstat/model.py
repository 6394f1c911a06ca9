"""GEMSTAT's six models, as parameters and rules of binding."""

from dataclasses import replace

import numpy as np

from stripewise.core.arrays import Flags, Floats, Ints
from stripewise.core.errors import InputError
from stripewise.enhancer.gemstat.ensembles import Cooperativity, Ensemble
from stripewise.enhancer.gemstat.logistic import LogisticReadout
from stripewise.enhancer.gemstat.planning import BindingRules, Mode, make_plan
from stripewise.enhancer.gemstat.readouts import MarkovReadout, ThermodynamicReadout
from stripewise.enhancer.interface import Parameter, Readout
from stripewise.enhancer.options import Model
from stripewise.enhancer.regulators import Regulators, refuse_role
from stripewise.sequence.sitemap import SiteMap

# Starts, bounds and limits. Binding is K times the factor's highest level, so that units do not matter.
_RANGES = {
    "binding": ((0.1, 100.0), (1e-2, 1e4), (1e-50, 1e8)),
    "activation": ((1.1, 5.0), (1.0, 100.0), (1e-50, 1e6)),
    "repression": ((0.05, 0.9), (1e-5, 1.0), (1e-50, 1e6)),
    "silencing": ((0.1, 100.0), (1e-3, 1e4), (1e-50, 1e6)),
    "cooperativity": ((1.0, 20.0), (1e-2, 1e3), (1e-6, 1e5)),
    "basal": ((1e-3, 0.1), (1e-5, 1e2), (1e-50, 1e50)),
}


class GemstatModel:
    """One of the models, for a given set of factors."""

    def __init__(self, options: Model, regulators: Regulators) -> None:
        self.options, self.regulators, self.factors = options, regulators, list(regulators.roles)
        name, roles = options.name, np.array(list(regulators.roles.values()))
        self._is_chrmod = name.startswith("chrmod")
        self._counts_contacts = name in ("chrmod-limited", "quenching")
        for factor, role in regulators.roles.items():
            if role in ("both", "neither") and not (self._is_chrmod or name == "quenching"):
                raise refuse_role(factor, role, name)
        if name == "logistic" and regulators.cooperative:
            raise InputError("the logistic model has no cooperativity", "Leave out the cooperating pairs.")
        if name != "quenching" and regulators.quenching is not None:
            raise InputError(f"the {name} model has no quenching", "Leave out the quenching pairs.")
        self._activates, self._represses = (
            np.isin(roles, ("activator", "both")),
            np.isin(roles, ("repressor", "both")),
        )
        effects = {"activation": self._activates}
        if name != "quenching":
            effects["silencing" if self._is_chrmod else "repression"] = self._represses
        self._keys: list[tuple[str, tuple[str, ...]]] = [("binding", (factor,)) for factor in self.factors]
        for kind, has_it in effects.items():
            self._keys += [(kind, (self.factors[index],)) for index in np.flatnonzero(has_it)]
        self._keys += [("cooperativity", (pair.first, pair.second)) for pair in regulators.cooperative]
        self._keys.append(("basal", ()))

    def parameters(self, peak_levels: Floats) -> list[Parameter]:
        parameters = []
        for index, (kind, factors) in enumerate(self._keys):
            unit = float(peak_levels[index] or 1) if kind == "binding" else 1.0
            parameters.append(Parameter(kind, factors, *((low / unit, high / unit) for low, high in _RANGES[kind])))
        return parameters

    def on(self, sites: SiteMap) -> Readout:
        binding, silencing = self._incidence("binding"), self._incidence("silencing")
        effect = self._incidence("activation") + self._incidence("repression")
        if self.options.name == "logistic":
            return LogisticReadout(sites, binding, effect)
        first_pair = len(self._keys) - 1 - len(self.regulators.cooperative)
        cooperativity = Cooperativity(self.options, self.regulators.cooperative, first_pair)
        rules = self._rules(cooperativity.reach)
        # Which parameters multiply the weight of a molecule, [mode and factor, parameter].
        plain = np.concatenate([binding, binding, binding + silencing])
        off = Ensemble(make_plan(sites, rules), sites, plain, cooperativity)
        if self.options.name == "markov":
            marked = self._with_contacts(rules, np.ones(len(self.factors), bool), 1)
            return MarkovReadout(off, Ensemble(make_plan(sites, marked), sites, plain, cooperativity), effect)
        if self._counts_contacts:
            plan = make_plan(sites, self._with_contacts(rules, self._activates, self.options.max_contacts))
            acting = np.concatenate([binding, binding + effect, binding + silencing])
        else:
            plan, acting = off.plan, np.concatenate([binding + effect, binding, binding + silencing])
        return ThermodynamicReadout(off, Ensemble(plan, sites, acting, cooperativity))

    def _incidence(self, kind: str) -> Floats:
        """1 where a parameter of this kind belongs to a factor, [factor, parameter]."""
        return np.array([[key == (kind, (factor,)) for key in self._keys] for factor in self.factors], float)

    def _rules(self, pair_reach: Ints) -> BindingRules:
        """The configurations in which nothing touches the basal machinery."""
        n_factors = len(self.factors)
        allowed = np.zeros((len(Mode), n_factors), bool)
        allowed[Mode.PLAIN], allowed[Mode.SILENCING] = True, self._represses & self._is_chrmod
        clashes = np.zeros((len(Mode), n_factors, len(Mode), n_factors), bool)
        clashes[Mode.SILENCING, :, : Mode.SILENCING] = True
        if self.options.name == "quenching":
            clashes[: Mode.SILENCING, :, Mode.TOUCHING] = self._quenches()
        square = clashes.reshape(allowed.size, allowed.size)
        clash_range = self.options.repression_range if self._is_chrmod or self._counts_contacts else 0
        return BindingRules(allowed, square | square.T, clash_range, 0, self._pair_table(), pair_reach)

    @staticmethod
    def _with_contacts(rules: BindingRules, can_touch: Flags, max_contacts: int) -> BindingRules:
        allowed = rules.allowed.copy()
        allowed[Mode.TOUCHING] = can_touch
        return replace(rules, allowed=allowed, max_contacts=max_contacts)

    def _quenches(self) -> Flags:
        """[quencher, target]"""
        pairs = self.regulators.quenching
        if pairs is None:
            return np.outer(self._represses, self._activates)
        return np.array([[(quencher, target) in pairs for target in self.factors] for quencher in self.factors])

    def _pair_table(self) -> Ints:
        table = np.full((len(self.factors), 2, len(self.factors), 2), -1)
        choices = {"+": [0], "-": [1], "?": [0, 1]}
        for index, pair in enumerate(self.regulators.cooperative):
            first, second = self.factors.index(pair.first), self.factors.index(pair.second)
            for left in choices[pair.strands[0]]:
                for right in choices[pair.strands[1]]:
                    table[first, left, second, right] = table[second, 1 - right, first, 1 - left] = index
        return table
