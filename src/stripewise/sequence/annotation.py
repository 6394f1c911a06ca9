"""The `sites` analysis."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.core.errors import counted, listing
from stripewise.core.provenance import Provenance, digest
from stripewise.core.results import Result
from stripewise.core.text import PathLike
from stripewise.sequence.fasta import UNKNOWN, Region, SequencesLike, base_codes, sequence_source, stream_records
from stripewise.sequence.motif_files import MotifsLike, motif_source, read_motifs
from stripewise.sequence.motifs import p_values
from stripewise.sequence.rule import SiteRule
from stripewise.sequence.scanning import Scanner
from stripewise.sequence.storage import regions_to_dataset, scanner_to_dataset, site_table, sites_to_dataset

DEFAULT_MIN_BITS = 9.0

_CHUNK_ROWS = 100_000


class Sites(Result):
    """Binding sites. `table` has a row for each."""

    kind = "sites"

    @property
    def table(self) -> pd.DataFrame:
        """Sequence, chromosome, start, end, strand, factor, bits, mismatch energy in nats, and p-value."""
        return site_table(self.data).assign(energy=self.data["site_energy"].values, p_value=self.data["site_p"].values)

    def headline(self) -> str:
        summary = self.summary
        background = ", ".join(f"{base} {share:.3g}" for base, share in summary["background"].items())
        return (
            f"Found {counted(summary['sites'], 'site')} of {counted(summary['motifs'], 'motif')} in"
            f" {summary['bases']:,} bp, with the threshold {summary['threshold']} and the background {background}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ["motif_length", "min_bits", "threshold_p", "n_sites", "n_expected"]
        motifs = self.data[names].to_dataframe().reset_index()
        motifs.columns = pd.Index(["factor", "length", "min_bits", "p_value", "sites", "expected_by_chance"])
        return {"motifs": motifs}

    def files(self) -> dict[str, str | bytes]:
        table = self.table
        table = table.iloc[np.lexsort((table["start"], table["chromosome"].cat.codes))]
        factors = np.array([re.sub(r"\s", "_", name) for name in table["factor"].cat.categories], dtype=object)
        table["factor"] = factors[table["factor"].cat.codes]
        table = table[["chromosome", "start", "end", "factor", "bits", "strand", "p_value"]]
        line = "{}\t{}\t{}\t{}\t{:.4f}\t{}\t{:.3g}\n".format
        chunks = (table[first : first + _CHUNK_ROWS] for first in range(0, len(table), _CHUNK_ROWS))
        bed = b"".join("".join(map(line, *(rows[name].tolist() for name in rows))).encode() for rows in chunks)
        return super().files() | {"sites.bed": bed}


def sites(
    sequences: SequencesLike,
    *,
    motifs: MotifsLike,
    threshold: SiteRule | float | None = None,
    regions: PathLike | None = None,
) -> Sites:
    """Find every site of every motif, on both strands.

    Parameters
    ----------
    sequences
        A FASTA file, which may be a whole genome, or {name: DNA}.
    motifs
        A motif file, several, a folder of them, or {name: counts[position, ACGT]}.
    threshold
        A `SiteRule`, or a number of bits. The default is 9 bits over a uniform background.
    regions
        A BED file of the parts of `sequences` to scan.
    """
    rule = SiteRule.of(threshold)
    rule = rule if rule.thresholds else replace(rule, min_bits=DEFAULT_MIN_BITS)

    def whole_input() -> Iterator[bytes]:
        yield from (record.dna for record in stream_records(sequences, regions))

    scanner = Scanner.from_rule(read_motifs(motifs), rule, whole_input())
    found_regions: dict[str, Region] = {}
    content, scannable = hashlib.sha256(), []

    letters = bytes(np.flatnonzero(base_codes(skip_masked=rule.skip_masked) != UNKNOWN).tolist())

    def noted_input() -> Iterator[bytes]:
        for record in stream_records(sequences, regions):
            found_regions[record.name] = record.region
            content.update(f"{record.name} {record.region}".encode())
            content.update(record.dna)
            scannable.append(len(record.dna) - len(record.dna.translate(None, letters)))
            yield record.dna

    found = scanner.scan(noted_input())
    n_sites = np.bincount(found.factor, minlength=len(scanner.motifs))
    site_p, threshold_p = np.empty(len(found)), np.zeros(len(n_sites))
    by_factor = np.split(np.argsort(found.factor, kind="stable"), np.cumsum(n_sites)[:-1])
    for factor, (own, limit) in enumerate(zip(by_factor, scanner.max_energy, strict=True)):
        chances = p_values(scanner.log_odds[factor], scanner.background, np.append(found.energy[own], max(limit, 0)))
        site_p[own], threshold_p[factor] = chances[:-1], chances[-1] * (limit >= 0)
    n_words = [np.maximum(np.array(scannable) - length + 1, 0).sum() for length in scanner.lengths]
    by_motif = {"n_sites": n_sites, "threshold_p": threshold_p, "n_expected": 2 * threshold_p * n_words}
    data = xr.merge(
        [
            scanner_to_dataset(scanner),
            regions_to_dataset(list(found_regions), list(found_regions.values())),
            sites_to_dataset(found, scanner),
            xr.Dataset({"site_p": ("site", site_p)} | {name: ("factor", row) for name, row in by_motif.items()}),
        ]
    )
    n_bases = sum(region.end - region.start for region in found_regions.values())
    summary = {
        "sites": len(found),
        "motifs": len(scanner.motifs),
        "sequences": len(found_regions),
        "bases": n_bases,
        "bases_skipped": n_bases - sum(scannable),
        "threshold": rule.describe(),
        "background": dict(zip("ACGT", scanner.background.tolist(), strict=True)),
    }
    inputs = {
        "sequences": (sequence_source(sequences), content.hexdigest()),
        "motifs": (motif_source(motifs), digest([(m.name, m.counts, m.pseudocount) for m in scanner.motifs])),
    }
    cautions = []
    if hopeless := [motif.name for motif, limit in zip(scanner.motifs, scanner.max_energy, strict=True) if limit < 0]:
        cautions.append(f"Even the best word is below the threshold for {listing(hopeless)}. Lower it to find sites.")
    return Sites.create(data, Provenance({"sites": asdict(rule)}, inputs), summary, cautions)
