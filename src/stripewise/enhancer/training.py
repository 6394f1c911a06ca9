"""The sequences of a fit, matched with their expression and genes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stripewise.core.errors import InputError, counted, listing, quote, require_names
from stripewise.core.profiles import Profiles, ProfilesLike, read_profiles
from stripewise.core.provenance import digest
from stripewise.core.tables import TableLike, from_mapping, read_table
from stripewise.core.text import PathLike
from stripewise.enhancer.folds import sharing_dna
from stripewise.sequence.fasta import Record, SequencesLike, sequence_source, stream_records

GenesLike = TableLike | Mapping[str, str]

MAX_BASES = 20_000_000
MAX_EXPRESSION = 1e30


@dataclass(frozen=True)
class TrainingSet:
    """`observed` and `genes` follow the order of `records`."""

    records: list[Record]
    observed: Profiles
    genes: list[str] | None
    excluded: list[str]
    inputs: dict[str, tuple[str, str]]

    @property
    def dna(self) -> list[bytes]:
        return [record.dna for record in self.records]


def read_enhancers(sequences: SequencesLike, regions: PathLike | None) -> tuple[list[Record], tuple[str, str]]:
    """The sequences that a model is applied to, and their source and digest."""
    records, n_bases = [], 0
    for record in stream_records(sequences, regions):
        records.append(record)
        if (n_bases := n_bases + len(record.dna)) > MAX_BASES:
            cause = f"the sequences hold more than the limit of {MAX_BASES:,} bases"
            raise InputError(cause, "For a genome, pick the enhancers with --regions.", sequence_source(sequences))
    content = digest([(record.name, record.dna.decode(), record.region) for record in records])
    return records, (sequence_source(sequences), content)


def match_expression(records: Sequence[Record], expression: Profiles, source: str) -> Profiles:
    """The profiles in the sequences' order. Each sequence must have one, and each profile a sequence."""
    names = [record.name for record in records]
    matched = expression.rows(names, missing="there is no profile for", remedy="Add it, or remove the sequence.")
    remedy = "Add the sequence, or remove its profile. In FASTA a name ends at the first blank."
    require_names(expression.names, names, missing="there is no sequence for", remedy=remedy, source=source)
    return matched


def check_patterns(observed: Profiles, objective: str) -> None:
    """Refuse profiles that the objective cannot score."""
    for name, profile in zip(observed.names, observed.values, strict=True):
        measured, problem = profile[np.isfinite(profile)], None
        if len(measured) < 2 or np.ptp(measured) <= 1e-9 * np.abs(measured).max():
            problem = "the profile is flat, so there is no pattern to fit", "Remove it and its sequence."
        elif not 1 / MAX_EXPRESSION < measured.max() <= np.abs(measured).max() < MAX_EXPRESSION:
            problem = (f"the profile peaks at {measured.max():g}", "Scale it to positive values of ordinary size.")
        elif objective == "wpgp" and measured.min() < 0:
            problem = ("w-PGP cannot score negative expression", "Set such values to 0, or use another objective.")
        if problem:
            raise InputError(*problem, observed.source, f"sequence {quote(name)}")


def read_training_set(
    sequences: SequencesLike,
    *,
    regions: PathLike | None,
    expression: ProfilesLike,
    genes: GenesLike | None,
    exclude: Sequence[str],
    columns: Mapping[str, str] | None,
) -> TrainingSet:
    """Read the three inputs, and leave out the excluded genes' sequences with any that overlap them."""
    records, origin = read_enhancers(sequences, regions)
    names = [record.name for record in records]
    observed = read_profiles(
        expression, of="sequence", what="the expression", columns=columns, optional=True, array_names=names
    )
    observed = match_expression(records, observed, origin[0])
    inputs = {"sequences": origin, "expression": (observed.source, digest(observed.conditions, observed.values))}
    if genes is None:
        if exclude:
            raise InputError("a gene is excluded, but no table says which sequences are its", "Give one with --genes.")
        return TrainingSet(records, observed, None, [], inputs)
    frame = from_mapping(genes, "sequence", "gene") if isinstance(genes, Mapping) else genes
    table = read_table(frame, what="the genes", key=("sequence", "enhancer"), without_header=("sequence", "gene"))
    listed = table.unique_text(table.column("sequence", "enhancer"))
    gene_of = dict(zip(listed, table.text(table.column("gene")), strict=True))
    require_names(names, gene_of, missing="there is no gene for", remedy="Add a row for each.", source=table.source)
    labels = [gene_of[name] for name in names]
    remedy = f"The genes are {listing(sorted(set(labels)), 30)}."
    require_names(exclude, labels, missing="no sequence belongs to", remedy=remedy, source=table.source)
    inputs["genes"] = table.source, digest(labels)
    unwanted = [record.dna for record, gene in zip(records, labels, strict=True) if gene in exclude]
    dropped = sharing_dna([record.dna for record in records], unwanted)
    if dropped.all():
        raise InputError(f"excluding {counted(len(exclude), 'gene')} leaves no sequence", "Exclude fewer.")
    kept = np.flatnonzero(~dropped)
    observed = replace(observed, names=[names[index] for index in kept], values=observed.values[kept])
    excluded = [names[index] for index in np.flatnonzero(dropped)]
    return TrainingSet([records[i] for i in kept], observed, [labels[i] for i in kept], excluded, inputs)
