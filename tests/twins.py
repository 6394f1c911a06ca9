"""Slow, obvious versions of the enhancer models, which share no code with the fast ones."""

import itertools
import math
from collections import namedtuple

import numpy as np

Site = namedtuple("Site", "start end factor minus energy")


def listed(sites, names, sequence=0):
    columns = sites.start, sites.end, [names[index] for index in sites.factor], sites.minus, sites.energy
    return [Site(*row) for row in zip(*columns, strict=True)][sites.first[sequence] : sites.first[sequence + 1]]


def omega(options, pairs, values, left, right):
    distance = right.start - left.start
    for pair in pairs:
        if {pair.first, pair.second} != {left.factor, right.factor}:
            continue
        strength = values[f"cooperativity:{pair.first}:{pair.second}"]
        if pair.reach is not None:
            as_read = (left.factor, "+-"[int(left.minus)], "+-"[int(right.minus)])
            mirrored = (right.factor, "-+"[int(right.minus)], "-+"[int(left.minus)])
            fits = any(
                factor == pair.first and pair.strands[0] in (first, "?") and pair.strands[1] in (second, "?")
                for factor, first, second in (as_read, mirrored)
            )
            return strength if fits and distance <= pair.reach else 1
        if distance >= options.cooperativity_range:
            return 1
        if options.cooperativity_form == "gaussian":
            return max(1, strength * math.exp(-(distance**2) / (2 * options.cooperativity_sigma**2)))
        if options.cooperativity_form == "helical":
            return 1 if distance <= 5 else 1 + (strength - 1) * (1 + math.cos(math.radians(distance * 32.7))) / 2
        return strength
    return 1


def enumerated(options, regulators, values, sites, level):
    """Expression and each site's occupancy in one condition, from a list of every configuration."""
    name, basal = options.name, values["basal"]
    weights = [values[f"binding:{site.factor}"] * level[site.factor] * math.exp(-site.energy) for site in sites]
    effects = [values.get(f"activation:{s.factor}", values.get(f"repression:{s.factor}", 1)) for s in sites]
    off, on = np.zeros((2, len(sites) + 1))  # The weight with each site bound, and last the total.
    choices = [(0, 1, 2) if f"silencing:{site.factor}" in values else (0, 1) for site in sites]
    for states in itertools.product(*choices):
        bound = [index for index, state in enumerate(states) if state]
        neighbours = list(itertools.pairwise(bound))
        if name != "logistic" and any(sites[i].end > sites[j].start for i, j in neighbours):
            continue

        def near(i, j):
            return abs(sites[i].start - sites[j].start) <= options.repression_range

        if any(states[i] != states[j] and near(i, j) for i, j in itertools.combinations(bound, 2)):
            continue
        weight = math.prod(
            weights[i] * (values[f"silencing:{sites[i].factor}"] if states[i] == 2 else 1) for i in bound
        )
        for i, j in neighbours:
            if states[i] == states[j]:
                weight *= omega(options, regulators.cooperative, values, sites[i], sites[j])
        acting = [i for i in bound if states[i] == 1]
        effect = math.prod(effects[i] for i in acting)
        if name in ("chrmod-limited", "quenching"):
            quenched = {
                target
                for pair in neighbours
                for quencher, target in (pair, pair[::-1])
                if (sites[quencher].factor, sites[target].factor) in (regulators.quenching or []) and near(*pair)
            }
            able = [i for i in acting if f"activation:{sites[i].factor}" in values and i not in quenched]
            subsets = (s for size in range(options.max_contacts + 1) for s in itertools.combinations(able, size))
            effect = sum(math.prod(effects[i] for i in subset) for subset in subsets)
        off[[*bound, -1]] += weight
        on[[*bound, -1]] += weight * effect * basal
    if name in ("logistic", "markov"):
        occupancy = off[:-1] / off[-1]
        odds = basal * np.prod(np.array(effects) ** occupancy)
        return odds / (1 + odds), occupancy
    return on[-1] / (on + off)[-1], (on + off)[:-1] / (on + off)[-1]


def log_odds_in_logs(options, regulators, values, sites, level):
    """The log odds of transcription in the direct and chrmod-unlimited models, by a sweep in logarithms."""

    def log_z(with_effects):
        plain, silencing, totals = [], [], [0.0]
        reach = max(options.cooperativity_range, options.repression_range, *(s.end - s.start for s in sites))
        first = 0
        for index, site in enumerate(sites):
            while site.start - sites[first].start > reach:
                first += 1
            same, other = ([totals[first]], [totals[first]]), ([], [])
            for j in range(first, index):
                if sites[j].end <= site.start:
                    log_omega = math.log(omega(options, regulators.cooperative, values, sites[j], site))
                    same[0].append(plain[j] + log_omega)
                    same[1].append(silencing[j] + log_omega)
                    if site.start - sites[j].start > options.repression_range:
                        other[0].append(silencing[j])
                        other[1].append(plain[j])
            weight = math.log(values[f"binding:{site.factor}"] * level[site.factor]) - site.energy
            effect = values.get(f"activation:{site.factor}", values.get(f"repression:{site.factor}", 1))
            plain.append(weight + with_effects * math.log(effect) + np.logaddexp.reduce(same[0] + other[0]))
            rho = math.log(values[key]) if (key := f"silencing:{site.factor}") in values else -math.inf
            silencing.append(weight + rho + np.logaddexp.reduce(same[1] + other[1]))
            totals.append(np.logaddexp.reduce([totals[-1], plain[-1], silencing[-1]]))
        return totals[-1]

    return math.log(values["basal"]) + log_z(True) - log_z(False)


def finite_differences(function, point, step=1e-6):
    shifts = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([function(point + s) - function(point - s) for s in shifts]).reshape(point.shape) / (2 * step)
