"""Turns sites and a model's binding rules into the plan of a sweep. Geometry is worked out once, here."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from stripewise.core.arrays import Flags, Ints, offsets_of
from stripewise.core.errors import InputError
from stripewise.core.jit import kernel
from stripewise.enhancer.gemstat.partition import Plan
from stripewise.sequence.sitemap import SiteMap

MAX_PLAN_ENTRIES = 50_000_000


class Mode(IntEnum):
    """How a molecule is bound. Its row in the weight table is mode * n_factors + factor."""

    PLAIN = 0
    TOUCHING = 1  # in contact with the basal machinery
    SILENCING = 2


@dataclass(frozen=True)
class BindingRules:
    """Which configurations exist. A kind of molecule is a row of the weight table."""

    allowed: Flags  # [mode, factor]
    clashes: Flags  # [kind, kind]: the two cannot be consecutive molecules within `clash_range`
    clash_range: int
    max_contacts: int
    pair_of: Ints  # [left factor, on minus strand, right factor, on minus strand]; -1 for none
    pair_reach: Ints  # [pair] the longest distance at which it cooperates


def make_plan(sites: SiteMap, rules: BindingRules) -> Plan:
    """The plan that sums over all configurations which the rules allow."""
    n_factors = rules.allowed.shape[1]
    kinds = np.flatnonzero(rules.allowed.T.ravel())
    factor, mode = np.divmod(kinds, len(Mode))
    kinds = mode * n_factors + factor
    # Kinds with the same clashes share a running total, one for each number of contacts so far.
    blocked, group = np.unique(rules.clashes[np.ix_(kinds, kinds)], axis=0, return_inverse=True)
    touching = (mode == Mode.TOUCHING).astype(np.int64)
    state, contacts = np.nonzero(touching[:, None] <= np.arange(rules.max_contacts + 1))
    first_state = offsets_of(np.bincount(factor[state], minlength=n_factors))
    n_groups, n_totals = len(blocked), len(blocked) * (rules.max_contacts + 1)

    # In order of their ends, the sites that can precede a given one are a prefix.
    order = np.lexsort((sites.end, sites.sequence))
    site_factor = sites.factor[order].astype(np.int64)
    first_node = offsets_of(np.diff(first_state)[site_factor])
    _refuse_huge(max(len(order) * n_totals, int(first_node[-1]) * n_groups))
    node_site = np.repeat(np.arange(len(order)), np.diff(first_node))
    node_state = np.arange(first_node[-1]) - first_node[node_site] + first_state[site_factor[node_site]]
    node_kind = state[node_state]
    node_total = (contacts * n_groups + group.ravel()[state])[node_state]
    shortest = int(np.min(sites.end - sites.start, initial=np.iinfo(np.int32).max))

    def connect(sources: Ints, links: Ints) -> tuple[Ints, Ints, Ints, Ints, int]:
        return _connect(
            sites.first,
            sites.start[order],
            sites.end[order],
            site_factor,
            sites.minus[order].astype(np.int64),
            first_node,
            node_kind,
            node_total,
            (contacts - touching[state])[node_state] * n_groups,
            mode == Mode.SILENCING,
            np.ascontiguousarray(blocked.T),
            n_totals,
            rules.clash_range,
            rules.pair_of,
            rules.pair_reach,
            shortest,
            sources,
            links,
        )

    first_source, first_link, *_ = connect(np.empty((0, 3), np.int32), np.empty((0, 4), np.int32))
    _refuse_huge(int(first_source[-1] + first_link[-1]))
    sources, links = np.empty((first_source[-1], 3), np.int32), np.empty((first_link[-1], 4), np.int32)
    _, _, node_place, end_places, ring = connect(sources, links)

    def row(total: Ints, place: Ints | int) -> Ints:
        return (2 * (total * ring + place % ring)).astype(np.uint32)

    source_row = row(sources[:, 0], sources[:, 1]) + sources[:, 2].astype(np.uint32)
    edges = first_node[sites.first]
    return Plan(
        n_rows=2 * n_totals * ring,
        tape_rows=int(np.diff(2 * edges + first_link[edges]).max()),
        first_node=edges,
        start_rows=row(np.arange(n_totals), 0),
        end_rows=row(np.arange(n_totals), end_places),
        site=order[node_site],
        weight=kinds[node_kind].astype(np.uint32),
        affinity=np.exp(-sites.energy[order])[node_site],
        row=row(node_total, node_place),
        previous_row=row(node_total, node_place - 1),
        main_row=source_row[first_source[:-1]],
        source_node=_padded(np.repeat(np.arange(len(node_site)), np.diff(first_source) - 1)),
        source_row=_padded(np.delete(source_row, first_source[:-1])),
        link_node=_padded(np.repeat(np.arange(len(node_site)), np.diff(first_link))),
        link_row=_padded(row(links[:, 0], links[:, 1]) + 1),
        link_pair=_padded(links[:, 2]),
        link_distance=_padded(links[:, 3]),
    )


def _padded(entries: Ints) -> Ints:
    return np.pad(entries.astype(np.uint32), 1, constant_values=np.iinfo(np.uint32).max)


def _refuse_huge(n_entries: int) -> None:
    if n_entries > MAX_PLAN_ENTRIES:
        raise InputError(
            f"these sites interact in more than the limit of {MAX_PLAN_ENTRIES:,} ways",
            "Raise the site threshold, shorten the ranges, allow fewer contacts or use less sequence.",
        )


@kernel
def _connect(
    first_site: Ints,
    start: Ints,
    end: Ints,
    factor: Ints,
    minus: Ints,
    first_node: Ints,
    node_kind: Ints,
    node_total: Ints,
    node_first_total: Ints,
    silencing: Flags,
    blocked: Flags,
    n_totals: int,
    clash_range: int,
    pair_of: Ints,
    pair_reach: Ints,
    shortest: int,
    sources: Ints,
    links: Ints,
) -> tuple[Ints, Ints, Ints, Ints, int]:
    """Find each node's sources (total, place, own value?) and links (total, place, pair, distance).

    With empty `sources` it only counts them. A place is how many nodes have been added to a total.
    """
    filling, n_groups, n_nodes = len(sources) > 0, blocked.shape[1], len(node_kind)
    first_source, first_link = np.zeros(n_nodes + 1, np.int64), np.zeros(n_nodes + 1, np.int64)
    node_place = np.zeros(n_nodes, np.int64)
    place_before = np.zeros((len(start), n_totals), np.int32)
    places = np.zeros((len(first_site) - 1, n_totals), np.int64)
    widest_reach = 0
    for reach in pair_reach:
        widest_reach = max(widest_reach, reach)
    n_sources = n_links = 0
    ring = 1
    for sequence in range(len(first_site) - 1):
        first = first_site[sequence]
        for site in range(first, first_site[sequence + 1]):
            for total in range(n_totals):
                place_before[site, total] = places[sequence, total]
            near = site
            while near > first and end[near - 1] > start[site]:
                near -= 1
            # Sites before `far` start out of clash range whatever their length; some after it do too.
            far = near
            while far > first and start[site] - (end[far - 1] - shortest) <= clash_range:
                far -= 1
            for node in range(first_node[site], first_node[site + 1]):
                kind, first_total = node_kind[node], node_first_total[node]
                for group in range(n_groups):
                    total = first_total + group
                    place = place_before[far if blocked[kind, group] else near, total]
                    ring = max(ring, places[sequence, total] - place + 1)
                    if filling:
                        sources[n_sources, 0], sources[n_sources, 1], sources[n_sources, 2] = total, place, 0
                    n_sources += 1
                for other in range(near - 1, first - 1, -1):
                    if other < far and start[site] - end[other] >= widest_reach:
                        break
                    distance = start[site] - start[other]
                    pair = pair_of[factor[other], minus[other], factor[site], minus[site]]
                    cooperates = pair >= 0 and distance <= pair_reach[pair]
                    if not cooperates and (other < far or distance <= clash_range):
                        continue
                    for partner in range(first_node[other], first_node[other + 1]):
                        total, place = node_total[partner], node_place[partner]
                        if not 0 <= total - first_total < n_groups:
                            continue
                        if blocked[kind, total - first_total]:
                            if distance <= clash_range:
                                continue
                            if other >= far:
                                if filling:
                                    sources[n_sources, 0], sources[n_sources, 1] = total, place
                                    sources[n_sources, 2] = 1
                                n_sources += 1
                        if cooperates and silencing[node_kind[partner]] == silencing[kind]:
                            if filling:
                                links[n_links, 0], links[n_links, 1] = total, place
                                links[n_links, 2], links[n_links, 3] = pair, distance
                            n_links += 1
                        ring = max(ring, places[sequence, total] - place + 1)
                places[sequence, node_total[node]] += 1
                node_place[node] = places[sequence, node_total[node]]
                first_source[node + 1], first_link[node + 1] = n_sources, n_links
    return first_source, first_link, node_place, places, ring
