"""Whole commands on simulated data of the usual size and of ten times that, with reading, saving and report."""

from timing import STRIPEWISE, Row, run_process

from stripewise import enhancer


def everyday(options):
    def timed(job, *arguments, out="other"):
        seconds, megabytes = run_process([*STRIPEWISE, *arguments, "--out", options.scratch / out, "--force"])
        return Row(job, seconds, megabytes=megabytes)

    yield timed("demo", "demo", out="demo")
    for count in (40, 400):
        data, size = options.scratch / f"data{count}", f"{count} x 1.5 kb"
        enhancer.simulate(n_sequences=count, length=1500, seed=count).save(data)
        tables = [f"--{name}={data / name}.csv" for name in ("expression", "factors", "roles", "cooperativity")]
        fasta, motifs, fit = data / "sequences.fa", data / "motifs.wtmx", options.scratch / "simulated"
        yield timed(f"enhancer fit, 10 folds, {size}", "enhancer", "fit", fasta, *tables, "--motifs", motifs, out=fit)
        yield timed(f"enhancer predict, {size}", "enhancer", "predict", fit, fasta)
        yield timed(f"enhancer knockdown, {size}", "enhancer", "knockdown", fit)
    data = options.shared / "reinitz/data"
    yield timed("sites, chr2R from gzip", "sites", data / "dm3_chr2R.fa.gz", "--motifs", data / "p1700/motifs.jaspar")
