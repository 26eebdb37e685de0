import numpy as np
import oracles
import pandas as pd
import pytest
from generators import WORKED_D, WORKED_TABLE, category_table
from numpy.testing import assert_allclose, assert_array_equal

from entrosift import rough


def test_worked_table():
    X, y = WORKED_TABLE, WORKED_D
    assert [rough.dependency(X, y, [g]) for g in range(4)] == [0, 0.5, 0.25, 0.25]
    entropies = [rough.rough_entropy(X, [g]) for g in range(4)]
    assert_allclose(entropies, [1.4387, 1.5944, 1.4387, 1.5], atol=5e-5)
    assert rough.significance(X, y).tolist() == [0, 0, 0, 0.25]
    assert rough.core(X, y).tolist() == [3]
    assert (rough.rough_entropy(X), rough.rough_entropy(X, [])) == (0, 3)


def test_text_table_equals_roughsets(golden):
    peer = golden("roughsets_hiring.json")
    frame = pd.DataFrame(peer["rows"], columns=peer["columns"])
    X, y = frame.iloc[:, :4], frame["Decision"]
    for case in peer["subsets"]:
        for table, columns in [
            (X, X.columns[case["attributes"]]),
            (X.to_numpy(str), case["attributes"]),
            (X.astype("category"), case["attributes"]),
        ]:
            assert [b.tolist() for b in rough.partition(table, columns)] == case["indiscernibility"]
            for label, found in rough.approximations(table, y, columns).items():
                assert found.lower.tolist() == case["lower"][label]
                assert found.upper.tolist() == case["upper"][label]
            assert rough.positive_region(table, y, columns).tolist() == case["positive_region"]
            assert rough.dependency(table, y, columns) == case["dependency"]
    assert rough.core(frame, "Decision").tolist() == peer["core"]


def test_significance_within_a_reduct_equals_roughsets(real, golden):
    peer = golden("roughsets_colon.json")["quickreduct"]
    found = rough.significance(real("colon")["X"], real("colon")["y"], peer["reduct"])
    assert_allclose(1 - found, peer["dependency_without_each"])


@pytest.mark.parametrize("seed", range(30))
def test_matches_the_definitions(seed):
    X, y = category_table(np.random.default_rng(seed))
    genes = range(X.shape[1])
    assert [block.tolist() for block in rough.partition(X)] == oracles.blocks(X, genes)
    whole = oracles.dependency(X, y, genes)
    assert rough.dependency(X, y) == whole
    expected = [whole - oracles.dependency(X, y, set(genes) - {g}) for g in genes]
    assert_allclose(rough.significance(X, y), expected, atol=1e-15)


def test_every_gene_can_be_indispensable():
    X = np.vstack([np.zeros(300), np.eye(300)])
    assert_array_equal(rough.significance(X, [0] + [1] * 300), np.full(300, 2 / 301))


def test_missing_and_infinite_values_are_categories():
    X = np.array([[np.nan], [np.inf], [np.nan], [0.0], [-0.0], [-np.inf], [np.inf]])
    assert [block.tolist() for block in rough.partition(X)] == [[0, 2], [1, 6], [3, 4], [5]]
    text = pd.DataFrame({"site": ["a", None, "a", np.nan]})
    assert [block.tolist() for block in rough.partition(text)] == [[0, 2], [1, 3]]


@pytest.mark.parametrize("n_levels", [300, 70_000])
def test_genes_with_many_categories(n_levels):
    X = np.column_stack([np.arange(2 * n_levels) // 2, np.arange(2 * n_levels) % 2])
    assert rough.rough_entropy(X, [0]) == 1
    assert rough.significance(X, X[:, 1]).tolist() == [0, 1]


def test_ways_to_choose_columns():
    frame = pd.DataFrame(WORKED_TABLE, columns=["a", "b", "b", "d"])
    for columns in ([3], "d", {"d"}, -1, [False, False, False, True]):
        assert rough.rough_entropy(frame, columns) == 1.5
    for columns, message in [([4], "no column 4"), ("e", "no gene named"), ("b", r"\[1, 2\]")]:
        with pytest.raises(ValueError, match=message):
            rough.partition(frame, columns)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "i8", "u8"])
@pytest.mark.parametrize("step", [1, 4, 60])
def test_integer_categories_equal_their_float_copies(dtype, step):
    rng = np.random.default_rng(step)
    codes, y = rng.integers(3, size=(40, 5)) * step, rng.integers(2, size=40)
    for offset in np.iinfo(dtype).min, np.iinfo(dtype).max - 2 * step:
        X = (codes.astype(object) + (offset if step == 1 or dtype[1] != "8" else 0)).astype(dtype)
        expected = rough.significance(codes.astype(float), y)
        assert_array_equal(rough.significance(X, y), expected)
