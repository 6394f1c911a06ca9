import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stripewise
from stripewise import InputError, SiteRule
from stripewise.sequence import Motif, read_motifs, read_sequences, scanning
from stripewise.sequence.fasta import reverse_complement
from stripewise.sequence.motifs import energy_at, p_values

BACKGROUND = np.array([0.35, 0.1, 0.25, 0.3])


def random_motifs(random, lengths):
    return [Motif(f"m{i}", 30 * random.dirichlet([0.3] * 4, length)) for i, length in enumerate(lengths)]


def naive_sites(sequences, motifs, min_bits):
    for name, dna in sequences.items():
        for start, motif, strand in itertools.product(range(len(dna)), motifs, "+-"):
            word = dna[start : start + len(motif)].upper().replace("U", "T")
            word = word if strand == "+" else reverse_complement(word.encode()).decode()
            if len(word) == len(motif) and set(word) <= set("ACGT"):
                shares = (motif.counts + BACKGROUND) / (motif.counts.sum(axis=1, keepdims=True) + 1) / BACKGROUND
                bits = sum(np.log2(row["ACGT".index(base)]) for row, base in zip(shares, word, strict=True))
                if bits >= min_bits:
                    yield [name, start, motif.name, strand], bits


@given(
    st.lists(st.text("ACGTACGTACGTacgtuNr", min_size=1, max_size=80), min_size=1, max_size=3),
    st.lists(st.integers(1, 14), min_size=1, max_size=3),
    st.floats(-25, 5),
    st.integers(0, 99),
)
def test_finds_what_a_naive_scan_finds(dna, lengths, min_bits, seed):
    sequences, motifs = (
        {f"s{i}": text for i, text in enumerate(dna)},
        random_motifs(np.random.default_rng(seed), lengths),
    )
    rule = SiteRule(min_bits=min_bits, background="0.35,0.1,0.25,0.3")
    table, expected = (
        stripewise.sites(sequences, motifs=motifs, threshold=rule).table,
        list(naive_sites(sequences, motifs, min_bits)),
    )
    assert table[["sequence", "start", "factor", "strand"]].to_numpy().tolist() == [site for site, _ in expected]
    assert table["bits"].tolist() == pytest.approx([bits for _, bits in expected])


def test_long_input_across_chunks_batches_and_full_buffers(monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.setattr(scanning, "_BATCH_BASES", 250_000)
    codes = [random.integers(4, size=size) for size in (300_000, 150, 5_000)]
    scanner = scanning.Scanner.from_rule(
        random_motifs(random, [3, 9, 100]), SiteRule(p_value={"m0": 0.3, "m1": 0.01, "m2": 1e-3})
    )
    found = scanner.scan(np.frombuffer(b"ACGT", np.uint8)[own].tobytes() for own in codes)
    assert len(found) > 2 * 2**16
    for (sequence, own), (factor, scores), minus in itertools.product(
        enumerate(codes), enumerate(scanner.log_odds), (0, 1)
    ):
        table = scores[::-1, ::-1] if minus else scores
        total = sum(row[own[offset : len(own) - len(table) + 1 + offset]] for offset, row in enumerate(table))
        chosen = (found.sequence == sequence) & (found.factor == factor) & (found.minus == minus)
        assert np.array_equal(
            found.start[chosen], np.flatnonzero(scanner.best_scores[factor] - total <= scanner.max_energy[factor])
        )


@pytest.mark.parametrize("seed", range(4))
def test_p_values_match_enumeration_and_err_on_the_safe_side(seed):
    scores = random_motifs(np.random.default_rng(seed), [7])[0].log_odds(BACKGROUND)
    words = np.array(list(itertools.product(range(4), repeat=7)))
    energy, chance = scores.max(axis=1).sum() - scores[np.arange(7), words].sum(axis=1), BACKGROUND[words].prod(axis=1)
    some = np.maximum(energy[::97], 0)
    exact, loose = (np.array([chance[energy <= limit + slack].sum() for limit in some]) for slack in (1e-12, 7 * 5e-4))
    found = p_values(scores, BACKGROUND, some)
    assert (exact - 1e-12 <= found).all() and (found <= loose + 1e-12).all()
    for p_value in (1e-9, 1e-3, 0.05, 1):
        limit = energy_at(scores, BACKGROUND, p_value)
        assert chance[energy <= limit].sum() <= p_value + 1e-12
        assert p_value == 1 or chance[energy <= limit + 8 * 5e-4].sum() > p_value
    assert energy.max() <= limit


def test_returns_the_hits_of_moods_on_a_chromosome(shared):
    import MOODS.scan
    import MOODS.tools

    chromosome, motifs = (
        shared / "reinitz/data/dm3_chr2R.fa.gz",
        read_motifs(shared / "reinitz/data/p1700/motifs.jaspar"),
    )
    table = stripewise.sites(chromosome, motifs=motifs, threshold=9).table
    plus = [MOODS.tools.log_odds(motif.counts.T.tolist(), [0.25] * 4, 1) for motif in motifs]
    matrices = plus + [MOODS.tools.reverse_complement(matrix) for matrix in plus]
    hits = MOODS.scan.scan_dna(
        read_sequences(chromosome)["chr2R"], matrices, [0.25] * 4, [9 * np.log(2)] * len(matrices)
    )
    for (strand, motif), expected in zip(itertools.product("+-", motifs), hits, strict=True):
        own = table[(table["factor"] == motif.name) & (table["strand"] == strand)]
        assert own["start"].tolist() == [hit.pos for hit in expected] != []
        np.testing.assert_allclose(own["bits"] * np.log(2), [hit.score for hit in expected], atol=1e-9)


PALINDROME = {"p": 10 * np.eye(4)[[2, 0, 3, 1]]}


def test_a_palindrome_gives_two_sites_and_masking_is_optional():
    def starts(**rule):
        rule = SiteRule(energy_fraction=0, **rule)
        return stripewise.sites({"s": "GATCgatcGAAC"}, motifs=PALINDROME, threshold=rule).table["start"].tolist()

    assert starts() == starts(pseudocount=0) == [0, 0, 4, 4]
    assert starts(skip_masked=True) == [0, 0]


def test_bed_is_genomic_and_sorted(write):
    regions = write("track name=mine\nchr1\t8\t20\tb\t0\t-\nchr1\t0\t8\ta\t0\t+\n", "regions.bed")
    result = stripewise.sites(
        {"chr1": "TAACGTTTTTTTTTTCGTTT"}, motifs={"my m": 9 * np.eye(4)[[0, 0, 1, 2]]}, threshold=7, regions=regions
    )
    lines = [line.split("\t") for line in result.files()["sites.bed"].decode().splitlines()]
    assert [[*line[:4], line[5]] for line in lines] == [
        ["chr1", *span, "my_m", strand] for *span, strand in (("1", "5", "+"), ("3", "7", "-"), ("15", "19", "-"))
    ]


def test_the_background_is_stated():
    def background(text):
        result = stripewise.sites({"s": "AAAAATNgc" * 1000}, motifs=PALINDROME, threshold=SiteRule(background=text))
        assert "background A 0.375, C 0.125" in result.headline()
        assert "below the threshold for 'p'" in result.cautions[0]
        return list(result.summary["background"].values())

    assert background("input") == pytest.approx(background("0.25"), abs=1e-4)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"min_bits": 3, "p_value": 0.1}, "given in two ways"),
        ({"p_value": 2}, "p_value cannot be 2"),
        ({"min_bits": float("nan")}, "cannot be nan"),
        ({"background": "0.5,0.5,0.5,0.5"}, "background cannot be"),
        ({"background": "fly"}, "background cannot be"),
        ({"min_bits": {"other": 3}}, "no threshold for 'p'"),
        ({"min_bits": -100}, "more than the limit of 10 sites"),
    ],
)
def test_bad_rules(rule, message, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_SITES", 10)
    with pytest.raises(InputError, match=message):
        stripewise.sites({"s": "ACGT" * 9}, motifs=PALINDROME, threshold=SiteRule(**rule))
