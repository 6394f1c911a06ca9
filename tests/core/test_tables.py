import contextlib
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stripewise import InputError
from stripewise.core import text
from stripewise.core.profiles import read_profiles
from stripewise.core.tables import csv_text, read_table

CLEAN = "factor,21,22,23\n007,0.5,1.25,3\nnan,1e-05,0,1234.5\nKrüppel,2,0.125,7\n"
NAMES, CONDITIONS = ["007", "nan", "Krüppel"], ["21", "22", "23"]
VALUES = [[0.5, 1.25, 3], [1e-5, 0, 1234.5], [2, 0.125, 7]]
LONG = "Value,Factor,Position\n" + "".join(
    f"{VALUES[i][j]},{name},{21 + j}.0\n" for j in (2, 0, 1) for i, name in enumerate(NAMES)
)


def read(source, **options):
    profiles = read_profiles(source, of="factor", what="the factors", **options)
    return profiles.names, profiles.conditions, profiles.values.tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t").replace("\t3\n", "\t\t3\n").replace("23\n", "23\t\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        "," + CLEAN.replace("\n", "\n,"),
        "sep=,\n" + CLEAN,
        "Levels of the gap genes, 2026\nName:,Embryo 3\n\n" + CLEAN,
        "# one, two, three, four\n" + CLEAN + "#end\n",
        CLEAN.replace("factor", "FACTOR"),
        CLEAN.replace("factor", "Rows"),
        CLEAN.replace("factor", "position"),
        CLEAN.replace("factor", ""),
        CLEAN.replace("factor,", ""),
        "".join(f'"{index or ""}",{line}\n' for index, line in enumerate(CLEAN.splitlines())),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode()),
        LONG,
        "".join(f'"{index}" {line}\n' for index, line in enumerate(LONG.replace(",", " ").splitlines()))[4:],
        "# " + CLEAN.replace(",", " ").replace("factor", "Rows"),
        "position,007,nan,Krüppel\n"
        + "".join(f"{21 + j},{a},{b},{c}\n" for j, (a, b, c) in enumerate(zip(*VALUES, strict=True))),
    ],
)
def test_a_table_as_people_save_it(content, write):
    assert read(write(content)) == (NAMES, CONDITIONS, VALUES)


def test_workbooks_and_their_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in [
        ["Title"],
        [],
        [None, "factor", 21, 22, 23],
        *([None, name, *row] for name, row in zip(NAMES, VALUES, strict=True)),
    ]:
        book.active.append(row)
    notes = book.create_sheet("Notes")
    book.save(path)
    assert read(path) == (NAMES, CONDITIONS, VALUES)
    notes.append(["more"])
    book.save(path)
    assert read(f"{path}#Sheet") == (NAMES, CONDITIONS, VALUES)
    with pytest.raises(InputError, match=r"several sheets.*book\.xlsx#Sheet"):
        read(path)


def test_frames_are_read_and_left_unchanged():
    frame = pd.DataFrame(VALUES, index=NAMES, columns=[21, 22.0, "23"])
    before = frame.copy()
    assert read(frame) == read(frame.reset_index()) == (NAMES, CONDITIONS, VALUES)
    assert frame.equals(before)


def test_long_tables_with_time_and_other_column_names(write):
    path = write("t,ap,tf,value\n5,1,a,3\n0,2,a,2\n0,1,a,1\n5,2,a,4\n")
    assert read(path, columns={"position": "AP", "time": "t"}) == (["a"], ["1@0", "2@0", "1@5", "2@5"], [[1, 2, 3, 4]])
    with pytest.raises(InputError, match="line 4: 'a' has two values in condition '1'"):
        read(path, columns={"position": "ap"})


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "#N/A", "-", "null"])
def test_missing_values(spelling, write):
    path = write(CLEAN.replace("1.25", spelling))
    assert np.isnan(read(path, optional=True)[2][0][1])
    with pytest.raises(InputError, match="line 2, column '22': the value is missing"):
        read(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("factor,1,2\n", "no data"),
        ("factor\na\n", "only one column"),
        ("factor\t1\t2\na\t1,250\t3\n", "line 2, column '1': '1,250' could have a decimal comma"),
        ("factor;1;2\na;1.250;980\n", "could have a decimal point or a thousands separator"),
        ("factor,time,1,2,3\na,14,1,2,3\n", "column 'time': among numbered conditions"),
        ("id,ap,value\na,1,2\na,2,3\n", "If the table is long, name its columns"),
        ("factor;1;2\na;1,5;2.5\n", "another decimal mark"),
        (CLEAN.replace("1.25", "12%"), "'12%' is not a number"),
        (CLEAN.replace("1.25", "1_25"), "'1_25' is not a number"),
        (CLEAN.replace("1.25", "inf"), "infinite"),
        (CLEAN.replace("1.25", "1,25"), "line 2: the row has 5 cells, but 4"),
        (CLEAN.replace(",1.25", ""), "line 2: the row has 3 cells, but 4"),
        (CLEAN.replace("nan", "007"), "line 3, column 'factor': '007' is listed twice"),
        (CLEAN.replace("nan", ""), "the cell is empty"),
        (CLEAN.replace("22", "21.0"), "heading occurs twice"),
        (CLEAN.replace("22", ""), "no heading"),
        (LONG.replace("0.5,007,21.0\n", ""), "'007' has no value in condition '21'"),
        (b"PK\x03\x04 broken", "not a readable workbook"),
    ],
)
def test_bad_tables(content, message, write):
    with pytest.raises(InputError, match=message) as caught:
        read(write(content))
    assert "table.csv" in str(caught.value)


def test_missing_and_huge_files(tmp_path, write, monkeypatch):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="cannot be read"):
            read(path)
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read(write(gzip.compress(b"0" * 2000)))


@given(
    values=st.lists(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1, max_size=4),
    dialect=st.sampled_from([(",", "."), ("\t", "."), (";", ","), (";", "."), (" ", ".")]),
)
def test_numbers_survive_any_dialect(values, dialect, write):
    frame = pd.DataFrame(values, index=pd.Index([f"f{row}" for row in range(len(values))], name="factor"))
    assert read(write(frame.to_csv(sep=dialect[0], decimal=dialect[1])))[2] == values


@settings(max_examples=400)
@given(
    clean=st.sampled_from([CLEAN, LONG]),
    place=st.integers(0, 90),
    cut=st.integers(0, 20),
    junk=st.text(',;\t\n "#.-e1x\0', max_size=6),
)
def test_damaged_tables_give_profiles_or_a_message(clean, place, cut, junk, write):
    with contextlib.suppress(InputError):
        names, conditions, values = read(write(clean[:place] + junk + clean[place + cut :]))
        assert np.shape(values) == (len(names), len(conditions))


def test_formulas_stay_text_and_are_read_back(write):
    names = ["=1+1", "+cmd", "-x", "@SUM(A1)", "-3", "+", "plain"]
    written = csv_text(pd.DataFrame({"name": pd.Categorical(names), "=head": -1.5}))
    assert [line.split(",")[0] for line in written.splitlines()[1:]] == [f"'{name}" for name in names[:4]] + names[4:]
    assert written.startswith("name,'=head\n")
    table = read_table(write(written), what="names")
    assert (table.header, table.text(0)) == (["name", "=head"], names)


def test_what_pandas_makes_of_a_table(write):
    frame = pd.DataFrame(VALUES, index=NAMES, columns=CONDITIONS)
    assert read(frame.assign(**{"Unnamed: 4": np.nan})) == read(dict(frame.iterrows())) == (NAMES, CONDITIONS, VALUES)
    assert read(write(frame.T.to_csv()), array_names=NAMES) == (NAMES, CONDITIONS, VALUES)


def test_conditions_that_only_python_takes_for_numbers_keep_their_names(write):
    assert read(write("factor,14_1,1E1,inf\na,1,2,3\n"))[1] == ["14_1", "1E1", "inf"]
