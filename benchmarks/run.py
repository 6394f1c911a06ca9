"""Time Stripewise beside its peers, on one core, and print the ratios. See docs/benchmarks.md."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import burst_jobs
import commands
import enhancer_jobs
import site_jobs


def main():
    groups = {"objective": enhancer_jobs.objectives, "fit": enhancer_jobs.whole_fit}
    groups |= {"sites": site_jobs.scans, "commands": commands.everyday}
    groups |= {"em": burst_jobs.iterations, "bursts": burst_jobs.whole_commands}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared", help="the papers' data")
    parser.add_argument("--gemstat", type=Path, help="GEMSTAT's seq2expr program")
    parser.add_argument("--cphmm", type=Path, help="cpHMM's folder of utilities; octave-cli must be on the path")
    parser.add_argument("--burstinfer", type=Path, help="a Python interpreter that has burstInfer")
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    options = parser.parse_args()
    if not options.shared.is_dir():
        sys.exit(f"The papers' data is not at {options.shared}. Give its folder with --shared.")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if not (options.gemstat and options.cphmm and options.burstinfer):
        print("A peer whose path is not given has its recorded time as the baseline, which is not side by side.")
    print(f"{'job':58}{'ours':>10}{'peak MB':>9}  {'peer':20}{'theirs':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for name in options.only:
            for row in groups[name](options):
                print(row, flush=True)


if __name__ == "__main__":
    main()
