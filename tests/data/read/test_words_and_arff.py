import numpy as np
import pytest
from numpy.testing import assert_array_equal

from aebound.data import Schema, limits, read_matching
from aebound.errors import InputError

WORDS = ['"', ",", "nan", "#", "007", "the", "null", "'s", "=", ". . .", "\u00a0", "%", "@data", "mean"]
X = np.random.default_rng(0).normal(size=(len(WORDS), 5)).round(4)
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, X, strict=True))
WORD2VEC = f"{len(WORDS)} 5\n" + GLOVE.replace("\n", " \n")


@pytest.mark.parametrize(
    "content", [GLOVE, WORD2VEC, "\ufeff" + WORD2VEC.replace("\n", "\r\n")], ids=range(3)
)
def test_words_stay_words(read, content):
    dataset = read(content)
    assert_array_equal(dataset.values, X)
    assert dataset.extras["word"].tolist() == WORDS


def test_positions_count_the_word(read, saved):
    first = read(GLOVE, drop=1)
    assert_array_equal(first.values, X[:, 1:])
    assert_array_equal(Schema.of(first).read(saved(WORD2VEC)).values, X[:, 1:])


def test_words_may_all_be_numbers_under_a_count(read):
    dataset = read("3 2\n10 0.5 1.5\n007 2.5 0.25\n3 1.5 4.5\n")
    assert (dataset.values.shape, dataset.extras["word"].tolist()) == ((3, 2), ["10", "007", "3"])


def test_a_file_that_was_cut_is_read_only_on_request(read):
    content = WORD2VEC[: WORD2VEC.index("mean")]
    with pytest.raises(InputError, match=r"promises 14 words, but 13 follow.*skip_rows=1"):
        read(content)
    assert_array_equal(read(content, skip_rows=1).values, X[:-1])


@pytest.mark.parametrize(
    "last, message", [("w 1.5", "1 value after"), ("w 1 2 3 4 5 6", "6 values"), ("w 1 2 x 4 5", "holds 'x'")]
)
def test_damaged_word_vectors(read, last, message):
    with pytest.raises(InputError, match=f"Line 15 .*{message}"):
        read(WORD2VEC[: WORD2VEC.index("mean")] + last)


def test_a_table_with_named_rows_keeps_its_footnotes(read):
    table = "".join(f"S{i} {' '.join(map(str, row))}\n" for i, row in enumerate(X))
    for footer in ("\nMeasured in May\n", "Total 1.5 2.5 3.5 4.5 5.5\n"):
        assert_array_equal(read(table + footer).values, X)


HEADER = """% It's a comment, with @data in it.
@RELATION 'a test'

@attribute\t'width, in \\'cm\\''\tNUMERIC % measured
@attribute kind{2,1,'a b'}
@attribute when date "yyyy-MM-dd"
@attribute n integer [0, 9]
@attribute note string
@attribute id numeric
@data
"""
DENSE = """0.5, 1, "2024-01-01", 2.5, 'it\\'s 5%, or so', 1234567890123456789 % a comment
% another
0,2,2024-01-02,7,x,1234567890123456788
"""
SPARSE = "{0 0.5, 1 1, 3 2.5, 4 'it\\'s 5%, or so', 5 1234567890123456789}\n{3 7, 5 1234567890123456788}\n"


@pytest.mark.parametrize("rows", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_arff_attributes_say_what_the_columns_are(read, rows):
    dataset = read(HEADER + rows)
    assert dataset.columns == ("width, in 'cm'", "n")
    assert dataset.values.tolist() == [[0.5, 2.5], [0, 7]]
    assert dataset.extras["kind"].tolist() == ["1", "2"]
    assert dataset.extras[["note", "id"]].iloc[0].tolist() == ["it's 5%, or so", "1234567890123456789"]
    assert read(HEADER + rows, columns="kind").values.tolist() == [[1], [2]]


def test_models_that_know_an_arff_file_by_position_keep_their_columns(saved):
    path = saved(
        "@relation r\n@attribute a real\n@attribute b real\n@attribute k {0,1}\n@data\n5,6,1\n7,8,0\n"
    )
    assert read_matching(path, None, 3).values[0].tolist() == [5, 6, 1]
    assert read_matching(path, ["column 1", "column 2"], 2).values[0].tolist() == [6, 1]
    assert read_matching(path, None, 2).values[0].tolist() == [5, 6]


@pytest.mark.parametrize(
    "content, message",
    [
        (HEADER + DENSE + "?,1,?,2,?,3", r"1 missing value.*line 14"),
        (HEADER + DENSE + "1,1", "Line 14 has 2 values"),
        (HEADER + SPARSE + "{6 1}", "Line 13 has 7 values"),
        (HEADER + SPARSE + "{0 1, 3", "Line 13.*not an ARFF row"),
        (HEADER.replace("string", "relational") + DENSE, "type 'relational'"),
        (HEADER[:-6], "no rows"),
    ],
    ids=range(6),
)
def test_broken_arff(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_zeros_of_sparse_rows_count_towards_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "memory_budget", lambda: 2**20)
    with pytest.raises(InputError, match="half of this machine's memory"):
        read("@relation r\n" + "@attribute a real\n" * 500 + "@data\n" + "{}\n" * 500)


def test_a_second_table_is_named_and_either_can_be_read(read):
    def table(rows):
        return "a,b,c,d,e\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)

    content = f"Monthly\n{table(X[:9])}\nYearly\n{table(X[9:])}"
    with pytest.raises(InputError, match=r"second table starts on line 13, at 'Yearly'.*key='1'"):
        read(content)
    assert_array_equal(read(content, key="1").values, X[:9])
    assert_array_equal(read(content, key="2").values, X[9:])


def test_names_in_a_comment(read):
    rows = "".join(" ".join(map(str, row)) + "\n" for row in X)
    dataset = read("#! FIELDS time a b c d\n#! SET min_a -pi\n" + rows)
    assert (dataset.columns, dataset.ignored) == (("a", "b", "c", "d"), ("time",))
