"""FASTA, BED and motif files."""

import contextlib
import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stripewise import InputError
from stripewise.sequence import read_motifs, read_sequences
from stripewise.sequence.motifs import motifs_for

FASTA = ">007 a note\nACGTn\nryACG\n>nan\nTTGCA\n"


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTA.replace("\n", "\r\n"),
        FASTA.replace("\n", "\r"),
        FASTA.replace("\n", " \n\n").rstrip(),
        ";comment\n" + FASTA,
        FASTA.encode("utf-8-sig"),
        FASTA.encode("utf-16"),
        FASTA.replace("a note", "Krüppel").encode("cp1252"),
        gzip.compress(FASTA.encode()),
    ],
)
def test_fasta_as_people_save_it(content, write):
    assert read_sequences(write(content)) == {"007": "ACGTnryACG", "nan": "TTGCA"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "there are no sequences"),
        ("ACGT\n>a\nACGT", "line 1: this is not FASTA"),
        (">a\n>b\nAC", "sequence 'a': the sequence is empty"),
        (">a\nAC\n>a x\nAC", "two sequences have this name"),
        (">\nAC", "has no name"),
        (">a\nAC-GT", "base 3 is '-'"),
        (">a\nMELK", "base 2 is 'E'"),
        (gzip.compress(FASTA.encode() * 9)[:-12], "damaged or cut short"),
        (bytes(range(256)), "not a text file"),
    ],
)
def test_bad_fasta(content, message, write):
    with pytest.raises(InputError, match=message):
        read_sequences(write(content))


def test_regions_are_stranded_and_keep_their_order(write):
    bed = write("browser hide all\nchrom start end\nnan 1 4\n007 3 8 x 0 -\n", "regions.bed")
    assert list(read_sequences(write(FASTA), regions=bed).items()) == [("nan:1-4", "TGC"), ("x", "TrynA")]


@pytest.mark.parametrize(
    ("bed", "message"),
    [
        ("nan\t1\t9", "line 1: the region ends at 9, past the 5 bases"),
        ("chrnan\t1\t3", "no sequence named 'chrnan'"),
        ("nan\t3\t3", "is not a region"),
        ("nan\t-1\t3", "is not a region"),
        ("nan\t1\t3\tx\t-", "strand is not where BED has it"),
        ("nan\t1\t3\tx\nnan\t2\t4\tx", "two regions are named 'x'"),
        ("nan\tNA\tNA\nnan\t1\t3", "line 1: 'NA' to 'NA' is not a region"),
        ("", "no regions"),
    ],
)
def test_bad_regions(bed, message, write):
    with pytest.raises(InputError, match=message):
        read_sequences(write(FASTA), regions=write(bed, "regions.bed"))


COUNTS = np.array([[9, 1, 0, 0], [0, 2, 8, 0], [1, 1, 1, 7], [0, 10, 0, 0], [5, 0, 2, 3], [0, 0, 0, 10]])


def lines(table, template="{1}", separator=" "):
    return "".join(
        template.format(i + 1, separator.join(map(str, row)), "ACGT"[i % 4]) + "\n" for i, row in enumerate(table)
    )


FORMATS = {
    "gemstat": ">m 6 0.25 # note\n" + lines(COUNTS) + "<\n",
    "jaspar": ">MA0001.1 m\n" + lines(COUNTS.T, "{2} [{1}]"),
    "bare rows": lines(COUNTS.T),
    "bare columns": lines(COUNTS, separator="\t"),
    "csv": "pos,A,C,G,T\n" + lines(COUNTS, "{0},{1}", ","),
    "decimal commas": "A;C;G;T\n" + lines(COUNTS / 1, separator=";").replace(".", ","),
    "transfac": "AC M1\nXX\nID m\nP0 T G C A\n" + lines(COUNTS[:, ::-1], "0{0} {1} N") + "XX\nCC 1 2 3 4\n//\n",
    "meme": "MEME version 4\n0.1 0.2 0.3 0.4\nMOTIF m\nletter-probability matrix: w= 6 nsites= 10.0\n"
    + lines(COUNTS / 10),
    "commented header": "# T G C A\n" + lines(COUNTS[:, ::-1]),
    "doubled line ends": lines(COUNTS).replace("\n", "\r\n"),
    "pandas rows": ",0,1,2,3,4,5\n" + lines(COUNTS.T, "{2},{1}", ","),
    "numbered title": ">m 9\n" + lines(COUNTS),
    "cluster-buster": ">m\n# WEIGHT: 3\n" + lines(COUNTS).replace("\n", "\n\n", 2),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_counts(name, encoding, write):
    (motif,) = read_motifs(write(FORMATS[name].replace("\n", "\r\n").encode(encoding), "m.txt"))
    assert (motif.name, motif.pseudocount) == ("m", 0.25)
    assert motif.counts == pytest.approx(COUNTS)


SAMPLES = {
    "biopython/Arnt.sites": "CACGTG",
    "biopython/MA0056.1.transfac": "TGGGGA",
    "biopython/SRF.pfm": "GCCCATATATGG",
    "biopython/clusterbuster.pfm": "CACGTG TGCGTG CAATTATT",
    "biopython/fourcolumns.pfm": "TTATCACT TGAACCGGATTAAGAGGACA TAAACTAAAAG TTAATTA "
    "ATGACTCATC GTTGCGTGC ATGACTCA CCAAAAAACTT",
    "biopython/fourrows.pfm": "GAAAGC AGCAAAAAAAAAAGC TGTTCGAGGAATTTT TCTAGA TCTAGA "
    "GTAATTAA CCATAAATAG CCATAAATAG CAACAAAAT",
    "biopython/transfac.dat": "CAACAGGTGGTG ACCAGAGGTT",
    "lightmotif/Gal4.uniprobe": "TCGGGAAAAAAAAAACCGA",
    "lightmotif/MX000001.transfac": "GTTGACCCAATCAAC",
    "jaspar_fly/MA0212.1_bcd.jaspar": "TAATCC",
    "siteout_fm/bcd_FlyReg.fm": "CTAATCCG",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_consensus_of_public_samples(name, shared):
    motifs = read_motifs(shared / "motif_formats" / name)
    assert " ".join("".join("ACGT"[base] for base in motif.counts.argmax(axis=1)) for motif in motifs) == SAMPLES[name]


def test_every_public_sample_is_read_whole(shared):
    from Bio import motifs as biopython

    several = {"clusterbuster.pfm": 3, "fourcolumns.pfm": 8, "fourrows.pfm": 9, "transfac.dat": 2, "DNA.meme": 2}
    several |= {"minimal_test.meme": 3, "minimal_test_rna.meme": 3, "STREME.meme": 7, "cisbp.txt": 2}
    several |= {"gap_factors_2016.tf": 18} | dict.fromkeys(
        ["homer.txt", "jaspar.txt", "meme_minimal.txt", "transfac.txt"], 5
    )
    paths = sorted((shared / "motif_formats").glob("*/*"))
    assert len(paths) >= 29
    for path in paths:
        motifs = read_motifs(path)
        assert len({motif.name for motif in motifs}) == len(motifs) == several.get(path.name, 1), path
        if path.suffix in (".jaspar", ".tf") or path.name.endswith((".2.transfac", ".3.pfm")):
            with path.open() as stream:
                theirs = biopython.parse(
                    stream, "jaspar" if path.suffix in (".jaspar", ".pfm") else "transfac", strict=False
                )
            assert [m.counts.T.tolist() for m in motifs] == [[list(m.counts[base]) for base in "ACGT"] for m in theirs]


def test_one_set_of_motifs_in_four_formats(shared):
    names = ["homer", "jaspar", "meme_minimal", "transfac"]
    counts = [
        np.concatenate([m.counts for m in read_motifs(shared / f"motif_formats/universalmotif/{n}.txt")]) for n in names
    ]
    assert np.ptp(counts, axis=0).max() < 2


def test_factors_find_their_motifs(tmp_path):
    for name in ("bcd_FlyReg", "hb_NAR", "hb_SOLEXA"):
        (tmp_path / f"{name}.fm").write_text(FORMATS["bare columns"])
    (tmp_path / "m.jaspar").write_text(FORMATS["jaspar"])
    motifs = read_motifs(tmp_path)
    assert [m.name for m in motifs_for({"bcd": "bcd", "hb": "hb_NAR", "x": "MA0001.1"}, motifs, "")] == [
        "bcd",
        "hb",
        "x",
    ]
    with pytest.raises(InputError, match="'hb' has several motifs: 'hb_NAR', 'hb_SOLEXA'"):
        motifs_for({"hb": "hb"}, motifs, "")


def test_a_square_table_is_oriented_by_its_totals(write):
    assert read_motifs(write(lines(COUNTS[:4])))[0].counts.tolist() == COUNTS[:4].tolist()
    assert read_motifs(write(lines(COUNTS[:4].T)))[0].counts.tolist() == COUNTS[:4].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no motif was found"),
        (">a\nACGTAC\n>b\nGGTA\n", "looks like sequences"),
        (FORMATS["gemstat"].replace("m 6", "m 7"), "should have 7 positions but has 6"),
        (FORMATS["gemstat"] + ">cut 6\n1 2 3 4\n", "lacks its closing"),
        (">m\n" + FORMATS["bare columns"].replace("0\t10\t0\t0", "NA NA NA NA"), "line 5: 'NA' is not a number"),
        (FORMATS["bare columns"].replace("5\t0\t2\t3", "5 - - -"), "line 5: '-' is not a number"),
        (FORMATS["meme"].replace("w= 6", "w= 1e999"), "should have inf positions"),
        (FORMATS["gemstat"].replace("2 8", "2 B"), "line 3: 'B' is not a number"),
        (FORMATS["bare columns"].replace("\t8", "\tx8"), "line 2: 'x8' is not a number"),
        (FORMATS["bare columns"].replace("\t8", ""), "rows of different lengths"),
        (FORMATS["bare columns"].replace("8", "-8"), "log-odds scores cannot be used"),
        (FORMATS["jaspar"].replace("G [", "C ["), "has rows for ACCT"),
        (FORMATS["jaspar"] + ">next\n", "'next' has no counts"),
        (">first\n" + FORMATS["jaspar"], "'first' has no counts"),
        (FORMATS["meme"][:-16], "should have 6 positions but has 5"),
        (lines(np.roll(np.eye(4, dtype=int), 1, axis=0)), "in rows or in columns"),
    ],
)
def test_bad_motif_files(text, message, write):
    with pytest.raises(InputError, match=message):
        read_motifs(write(text))


@settings(max_examples=400)
@given(
    text=st.sampled_from(list(FORMATS.values())),
    place=st.integers(0, 150),
    cut=st.integers(0, 12),
    junk=st.text(">< \n\t#,.-019eACx[=", max_size=6),
)
def test_damaged_motif_files_give_motifs_or_a_message(text, place, cut, junk, write):
    with contextlib.suppress(InputError):
        motifs = read_motifs(write(text[:place] + junk + text[place + cut :]))
        assert all(motif.counts.shape[1] == 4 and motif.counts.min() >= 0 for motif in motifs)


def test_a_header_says_where_the_strand_is(write):
    bed = write("chrom,start,end,name,gene,size,strand\nnan,0,3,e,eve,,-\nnan,0,3,f,eve,,*\n", "regions.csv")
    assert read_sequences(write(FASTA), regions=bed) == {"e": "CAA", "f": "TTG"}


def test_sequences_from_python():
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    assert read_sequences({"a": SeqRecord(Seq("ACG")), "b": Seq("T")}) == {"a": "ACG", "b": "T"}
    for sequences in (["ACGT"], {"a": float("nan")}):
        with pytest.raises(InputError):
            read_sequences(sequences)
