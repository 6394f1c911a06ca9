"""The commands that belong to no single method."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import stripewise
from stripewise.cli.common import Output, Paths, SiteFlags, announce


def demo(*, out: Path = Path("stripewise-demo"), seed: int = 0, jobs: int | None = None, force: bool = False) -> None:
    """Simulate data, fit it and write a report.

    Parameters
    ----------
    out
        The folder for the simulated input files and the results.
    seed
        The random seed.
    jobs
        How many processes to use. By default, one for each core.
    force
        Replace an earlier demo in that folder.
    """
    for folder, result in stripewise.demo(out, seed=seed, jobs=jobs, force=force).items():
        announce(result, folder)


def sites(
    sequences: Path,
    /,
    *,
    motifs: Paths,
    regions: Path | None = None,
    threshold: SiteFlags = SiteFlags(),
    output: Output = Output(),
) -> None:
    """Find binding sites on both strands. The default threshold is 9 bits.

    Example: `stripewise sites genome.fa.gz --motifs motifs.jaspar --p-value 1e-4 --out sites`

    Parameters
    ----------
    sequences
        A FASTA file, which may be gzipped and may be a whole genome.
    motifs
        Motif files, or a folder of them.
    regions
        A BED file of the parts to scan. Positions stay genomic.
    """
    output.run(
        "sites",
        [sequences, regions, *motifs],
        lambda _: stripewise.sites(sequences, motifs=motifs, threshold=threshold.rule(), regions=regions),
    )


def seq2expr(*flags: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Run a GEMSTAT command, with GEMSTAT's own flags and files.

    Example: `stripewise seq2expr -s seqs.fa -e expr.tab -m factors.wtmx -f factor_expr.tab -o Direct -fo out.txt`

    Parameters
    ----------
    flags
        Required: -s -e -m -f -fo. Optional: -o -oo -i -c -r -a -p -po -ff -lower_bound -upper_bound -na -ct
        -rt -mc -int -sigma -et -ft -onebeta -oq -no_gt_out -train_weights --seed.
    """
    output = stripewise.seq2expr(flags)
    for note in output.notes:
        print(f"Note: {note}", file=sys.stderr)
    print(output.log)


def report(
    folder: Path,
    /,
    *,
    figures: Annotated[
        tuple[Literal["svg", "pdf", "png"], ...], Parameter(consume_multiple=True, show_default=False)
    ] = (),
    out: Path | None = None,
) -> None:
    """Draw a saved result's report again, and export its figures.

    Example: `stripewise report my-fit --figures svg pdf`

    Parameters
    ----------
    folder
        The folder of a result.
    figures
        Export each figure in these formats.
    out
        Another folder to write in.
    """
    print(f"Report: {stripewise.report(folder, out, figures=figures)}")
