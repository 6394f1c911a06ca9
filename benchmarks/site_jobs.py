"""Scanning chromosome 2R, from sequence in memory to a list of hits."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from timing import Row, median_seconds

from stripewise import SiteRule
from stripewise.sequence import Motif, read_motifs, read_sequences
from stripewise.sequence.scanning import Scanner

_UNIFORM = [0.25] * 4


def _ours(dna, motifs, bits):
    return len(Scanner.from_rule(motifs, SiteRule(min_bits=bits)).scan([dna.encode()]))


def _moods(dna, motifs, bits):
    import MOODS.scan
    import MOODS.tools

    matrices = [MOODS.tools.log_odds(motif.counts.T.tolist(), _UNIFORM, 1) for motif in motifs]
    matrices += [MOODS.tools.reverse_complement(matrix) for matrix in matrices]
    scanner = MOODS.scan.Scanner(7)
    scanner.set_motifs(matrices, _UNIFORM, [bits * np.log(2)] * len(matrices))
    return sum(map(len, scanner.scan(dna)))


def _lightmotif(dna, motifs, bits):
    import lightmotif

    striped, n_hits = lightmotif.stripe(dna.upper()), 0
    for motif in motifs:
        scores = motif.log_odds(np.array(_UNIFORM)) / np.log(2)
        for table in (scores, scores[::-1, ::-1]):
            columns = dict(zip("ACGT", table.T.tolist(), strict=True)) | {"N": [-np.inf] * len(table)}
            n_hits += sum(1 for _ in lightmotif.scan(lightmotif.ScoringMatrix(columns), striped, threshold=bits))
    return n_hits


def scans(options):
    (dna,) = read_sequences(options.shared / "reinitz/data/dm3_chr2R.fa.gz").values()
    random = np.random.default_rng(0)
    library = [Motif(str(i), np.round(100 * random.dirichlet([0.25] * 4, random.integers(8, 21)))) for i in range(200)]
    jobs = {
        "scan of chr2R, 7 fly motifs, 9 bits": (read_motifs(options.shared / "reinitz/data/p1700/motifs.jaspar"), 9, 5),
        "scan of chr2R, 200 random motifs, 12 bits": (library, 12, 1),
    }
    peers = {name: scan for name, scan in {"MOODS": _moods, "lightmotif": _lightmotif}.items() if find_spec(name)}
    for job, (motifs, bits, repeats) in jobs.items():
        seconds, n_hits = median_seconds(partial(_ours, dna, motifs, bits), repeats), _ours(dna, motifs, bits)
        if not peers:
            yield Row(f"{job} (no peer installed)", seconds)
        for name, scan in peers.items():
            n_theirs = scan(dna, motifs, bits)
            label = name if n_theirs == n_hits else f"{name} ({n_theirs - n_hits:+} hits)"
            yield Row(job, seconds, label, median_seconds(partial(scan, dna, motifs, bits), repeats))
