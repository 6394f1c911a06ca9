"""Partition functions of bound molecules, and their derivatives, for many conditions at once.

A `Plan` is a list of nodes, one for each way in which a site can be bound. A node's value is the summed
weight of the configurations that end in it:

    value = weight * affinity * (sum of its sources + sum over its links of coefficient * source)

Each node adds its value to one running total. Sources are earlier totals or values, and live in a
small ring of rows, so that a sweep stays in the processor's first cache however long the sequence is.
A row holds `LANES` conditions, handled as one vector.
"""

from typing import NamedTuple

import numpy as np

from stripewise.core.arrays import Floats, Ints
from stripewise.core.jit import kernel
from stripewise.core.lanes import add, row_access, sum_lanes, times

LANES = 32
_load, _store = row_access(LANES)

# Totals that pass the ceiling are brought down to _RESET, which leaves room above for one node's growth
# and much more below for the older rows.
_CEILING = 1e240
_RESET = 1e120


class Plan(NamedTuple):
    """The sweep over a set of sequences. Row r holds a running total and row r + 1 its last node's value."""

    n_rows: int
    tape_rows: int  # the most that the backward sweep of one sequence must remember
    first_node: Ints  # [sequence + 1]
    start_rows: Ints  # [total]; the first total starts at 1, the empty configuration, and the others at 0
    end_rows: Ints  # [sequence, total]
    site: Ints  # [node]
    weight: Ints  # [node] row of the weight table
    affinity: Floats  # [node]
    row: Ints  # [node]
    previous_row: Ints  # [node] the total that it adds to
    main_row: Ints  # [node] its first source
    # Further sources, and links, are in node order between two entries that belong to no node.
    source_node: Ints  # [source]
    source_row: Ints  # [source]
    link_node: Ints  # [link]
    link_row: Ints  # [link]
    link_pair: Ints  # [link]
    link_distance: Ints  # [link]


@kernel
def sweep(
    plan: Plan, weights: Floats, coefficient: Floats, slope: Floats, node_tally: Ints, n_tallies: int
) -> tuple[Floats, Floats, Floats]:
    """Log partition functions and, if `n_tallies` is not 0, their derivatives.

    `weights` is [block, weight, lane]. `coefficient` is [pair, distance], and `slope` its derivative in
    the pair's parameter. Returns

    - log Z, [sequence, block, lane];
    - each node's probability, summed into the rows that `node_tally` names, [tally, block, lane];
    - the derivative of log Z in each pair's parameter, [sequence, pair, block, lane].
    """
    n_sequences, n_blocks, n_pairs = len(plan.first_node) - 1, len(weights), len(coefficient)
    with_derivatives = n_tallies > 0
    log_z = np.zeros((n_sequences, n_blocks, LANES))
    tallies = np.zeros((n_tallies, n_blocks, LANES))
    pair_slopes = np.zeros((n_sequences if with_derivatives else 0, n_pairs, n_blocks, LANES))
    rows = np.zeros((plan.n_rows, LANES))
    adjoints = np.zeros((plan.n_rows, LANES))
    tape = np.empty((plan.tape_rows if with_derivatives else 0, LANES))
    rescaled = np.zeros(len(plan.row) if with_derivatives else 0, np.bool_)
    scratch = np.empty(LANES)
    aligned_weights = weights.copy()

    # Unsigned indices need no check for negative ones, and loops with no known count are not unrolled.
    one = first_source = first_link = end_source = end_link = np.uint64(1)
    for sequence in range(n_sequences):
        first, last = plan.first_node[sequence], plan.first_node[sequence + 1]
        first_source, first_link = end_source, end_link
        for block in range(n_blocks):
            first_weight = block * weights.shape[1]
            for row in plan.start_rows:
                _store(rows, row, 0.0)
            _store(rows, plan.start_rows[0], 1.0)
            top, source, link = 0, first_source, first_link
            for position in range(first, last):
                node = np.uint64(position)
                value = _load(rows, plan.main_row[node])
                while plan.source_node[source] == node:
                    value = add(value, _load(rows, plan.source_row[source]))
                    source += one
                while plan.link_node[link] == node:
                    if with_derivatives:
                        _store(tape, top, _load(rows, plan.link_row[link]))
                        top += 1
                    strength = coefficient[plan.link_pair[link], plan.link_distance[link]]
                    value = add(value, times(_load(rows, plan.link_row[link]), strength))
                    link += one
                weight = _load(aligned_weights, first_weight + plan.weight[node])
                value = times(value, times(weight, plan.affinity[node]))
                row = plan.row[node]
                _store(rows, row + 1, value)
                if with_derivatives:
                    _store(tape, top, value)
                    top += 1
                total = add(value, _load(rows, plan.previous_row[node]))
                _store(rows, row, total)
                if sum_lanes(total) > _CEILING:
                    for lane in range(LANES):
                        scratch[lane] = _RESET / max(rows[row, lane], _RESET)
                        log_z[sequence, block, lane] -= np.log(scratch[lane])
                    for other in range(plan.n_rows):
                        _store(rows, other, times(_load(rows, other), _load(scratch, 0)))
                    if with_derivatives:
                        _store(tape, top, _load(scratch, 0))
                        top += 1
                        rescaled[node] = True
            end_source, end_link = source, link

            _store(scratch, 0, 0.0)
            for index in range(len(plan.start_rows)):
                _store(scratch, 0, add(_load(scratch, 0), _load(rows, plan.end_rows[sequence, index])))
            for lane in range(LANES):
                log_z[sequence, block, lane] += np.log(scratch[lane])
                scratch[lane] = 1 / scratch[lane]
            if not with_derivatives:
                continue

            for index in range(len(plan.start_rows)):
                _store(adjoints, plan.end_rows[sequence, index], _load(scratch, 0))
            for position in range(last - 1, first - 1, -1):
                node = np.uint64(position)
                if rescaled[node]:
                    rescaled[node] = False
                    top -= 1
                    for other in range(plan.n_rows):
                        _store(adjoints, other, times(_load(adjoints, other), _load(tape, top)))
                row, previous = plan.row[node], plan.previous_row[node]
                adjoint = _load(adjoints, row)
                _store(adjoints, row, 0.0)
                _store(adjoints, previous, add(_load(adjoints, previous), adjoint))
                adjoint = add(adjoint, _load(adjoints, row + 1))
                _store(adjoints, row + 1, 0.0)
                top -= 1
                tally = node_tally[node] * n_blocks + block
                _store(tallies, tally, add(_load(tallies, tally), times(adjoint, _load(tape, top))))
                weight = _load(aligned_weights, first_weight + plan.weight[node])
                adjoint = times(adjoint, times(weight, plan.affinity[node]))
                row = plan.main_row[node]
                _store(adjoints, row, add(_load(adjoints, row), adjoint))
                while plan.source_node[source - one] == node:
                    source -= one
                    row = plan.source_row[source]
                    _store(adjoints, row, add(_load(adjoints, row), adjoint))
                while plan.link_node[link - one] == node:
                    link, top = link - one, top - 1
                    row, pair, distance = plan.link_row[link], plan.link_pair[link], plan.link_distance[link]
                    pulled = times(adjoint, coefficient[pair, distance])
                    _store(adjoints, row, add(_load(adjoints, row), pulled))
                    change = times(times(adjoint, _load(tape, top)), slope[pair, distance])
                    tally = (sequence * n_pairs + pair) * n_blocks + block
                    _store(pair_slopes, tally, add(_load(pair_slopes, tally), change))
            for row in plan.start_rows:
                _store(adjoints, row, 0.0)
    return log_z, tallies, pair_slopes
