"""Scanners, sequences and sites as labelled arrays, for saved results."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from stripewise.core.arrays import offsets_of
from stripewise.sequence.fasta import Record, Region
from stripewise.sequence.motifs import Motif
from stripewise.sequence.scanning import Scanner
from stripewise.sequence.sitemap import SiteMap


def scanner_to_dataset(scanner: Scanner) -> xr.Dataset:
    motifs = scanner.motifs
    variables = {
        "motif_counts": (("motif_position", "base"), np.concatenate([motif.counts for motif in motifs])),
        "motif_length": ("factor", scanner.lengths),
        "pseudocount": ("factor", [float(motif.pseudocount) for motif in motifs]),
        "max_energy": ("factor", scanner.max_energy),
        "min_bits": ("factor", scanner.bits(np.arange(len(motifs)), scanner.max_energy)),
        "background": ("base", scanner.background),
        "skip_masked": ((), scanner.skip_masked),
    }
    return xr.Dataset(variables, coords={"factor": [motif.name for motif in motifs], "base": list("ACGT")})


def scanner_from_dataset(data: xr.Dataset) -> Scanner:
    counts = np.split(data["motif_counts"].values, np.cumsum(data["motif_length"].values)[:-1])
    motifs = list(map(Motif, data["factor"].values.tolist(), counts, data["pseudocount"].values.tolist()))
    return Scanner(motifs, data["background"].values, data["max_energy"].values, bool(data["skip_masked"]))


def regions_to_dataset(names: Sequence[str], regions: Sequence[Region]) -> xr.Dataset:
    columns = zip(Region._fields, zip(*regions, strict=True), strict=True)
    variables = {f"region_{name}": ("sequence", list(values)) for name, values in columns}
    return xr.Dataset(variables, coords={"sequence": list(names)})


def records_to_dataset(records: Sequence[Record]) -> xr.Dataset:
    data = regions_to_dataset([record.name for record in records], [record.region for record in records])
    return data.assign(dna=("nucleotide", np.frombuffer(b"".join(record.dna for record in records), np.uint8)))


def records_from_dataset(data: xr.Dataset) -> list[Record]:
    regions = list(map(Region, *(data[f"region_{name}"].values.tolist() for name in Region._fields)))
    edges, dna = offsets_of([region.end - region.start for region in regions]), data["dna"].values.tobytes()
    names = data["sequence"].values.tolist()
    return [Record(names[i], dna[edges[i] : edges[i + 1]], region) for i, region in enumerate(regions)]


def sites_to_dataset(sites: SiteMap, scanner: Scanner) -> xr.Dataset:
    """Positions count along each sequence as it was read."""
    columns = {
        "site_sequence": sites.sequence.astype(np.int32),
        "site_start": sites.start,
        "site_factor": sites.factor.astype(np.int32),
        "site_minus": sites.minus,
        "site_energy": sites.energy,
        "site_bits": scanner.bits(sites.factor, sites.energy),
    }
    return xr.Dataset({name: ("site", values) for name, values in columns.items()})


def site_table(data: xr.Dataset) -> pd.DataFrame:
    """A row for each saved site. Start, end and strand are genomic where the sequences were regions."""
    sequence, factor, start = (data[f"site_{name}"].values for name in ("sequence", "factor", "start"))
    length, flipped = data["motif_length"].values[factor], data["region_minus"].values[sequence]
    from_end = data["region_end"].values[sequence] - start - length
    start = np.where(flipped, from_end, data["region_start"].values[sequence] + start)
    chromosome, chromosomes = pd.factorize(data["region_chromosome"].values)
    columns = {
        "sequence": pd.Categorical.from_codes(sequence, pd.Index(data["sequence"].values)),
        "chromosome": pd.Categorical.from_codes(chromosome[sequence], pd.Index(chromosomes)),
        "start": start,
        "end": start + length,
        "strand": pd.Categorical.from_codes((data["site_minus"].values != flipped).astype(int), pd.Index(["+", "-"])),
        "factor": pd.Categorical.from_codes(factor, pd.Index(data["factor"].values)),
        "bits": data["site_bits"].values,
    }
    return pd.DataFrame(columns)
