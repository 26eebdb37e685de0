import random
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from entrosift.io import read

VALUES = np.array([[1, 0, 2], [0, 3.5, 0]], dtype=np.float32)
FRAME = pd.DataFrame(VALUES, ["01", "02"], ["u", "v", "w"])


@pytest.fixture
def parquet(tmp_path):
    pytest.importorskip("pyarrow")

    def save(frame):
        frame.to_parquet(tmp_path / "x.parquet")
        return tmp_path / "x.parquet"

    return save


@pytest.fixture
def h5ad(tmp_path):
    anndata = pytest.importorskip("anndata")

    def save(container=np.asarray):
        cells = anndata.AnnData(
            container(VALUES),
            obs=pd.DataFrame({"kind": ["T", "B"]}, FRAME.index),
            var=pd.DataFrame({"length": [7, 8, 9]}, FRAME.columns),
            layers={"doubled": container(2 * VALUES)},
        )
        cells.raw = cells[:, :2].copy()
        cells.write_h5ad(tmp_path / "x.h5ad")
        return tmp_path / "x.h5ad"

    return save


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.T, FRAME.reset_index(names="id"), FRAME.T.reset_index(names="whatever")],
)
def test_parquet_keeps_its_dtype_and_is_oriented_by_the_labels(parquet, frame):
    dataset = read(parquet(frame), labels=pd.Series({"02": "B", "01": "T"}))
    pd.testing.assert_frame_equal(dataset.to_frame(), FRAME, check_names=False)
    assert dataset.labels().tolist() == ["T", "B"]


def test_parquet_annotations_and_numeric_labels(parquet):
    path = parquet(FRAME.assign(relapse=[1, 0], site=pd.Categorical(["lung", None])))
    dataset = read(path, labels="relapse")
    assert (dataset.X.dtype, dataset.genes.tolist()) == (np.float32, ["u", "v", "w"])
    assert dataset.labels().to_dict() == {"01": 1, "02": 0}
    assert dataset.labels("site").isna().tolist() == [False, True]


def test_parquet_keeps_a_range_index_and_nulls(parquet):
    frame = pd.DataFrame({"u": pd.array([1, None], "Int32")}, pd.RangeIndex(5, 7))
    dataset = read(parquet(frame), samples_in="rows")
    assert dataset.samples.tolist() == ["5", "6"]
    np.testing.assert_array_equal(dataset.X, [[1], [np.nan]])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME, "cannot tell"),
        (pd.DataFrame({"u": [1.5, 2, 3], "v": ["1", "x", "3"]}), "'v'.*row 2 has 'x'"),
        (FRAME.assign(v=[2**53 + 1, 0]), "'v' has integers too large"),
    ],
)
def test_faulty_parquet(parquet, frame, message):
    with pytest.raises(ValueError, match=message):
        read(parquet(frame))


@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad(h5ad, container, backed):
    path = h5ad(container)
    dataset = read(path, labels="kind", backed=backed)
    pd.testing.assert_frame_equal(dataset.to_frame(), FRAME, check_names=False)
    assert isinstance(dataset.X, type(container(VALUES))) != backed
    assert dataset.labels().to_dict() == {"01": "T", "02": "B"}
    assert dataset.gene_annotations["length"].tolist() == [7, 8, 9]
    assert "2 samples x 3 genes (float32" in repr(dataset)
    assert read(path, layer="doubled", backed=backed).to_frame().loc["02", "v"] == 7
    assert read(path, layer="raw", backed=backed).genes.tolist() == ["u", "v"]


def test_h5ad_lists_its_layers(h5ad):
    with pytest.raises(ValueError, match=r"no layer 'counts'.*--layer.*'doubled', 'raw'"):
        read(h5ad(), layer="counts")


def test_h5ad_sizes_and_indices_are_not_trusted(h5ad):
    path = h5ad(sparse.csr_matrix)
    with pytest.importorskip("h5py").File(path, "r+") as file:
        file["X/indices"][0] = 1000
        file["layers/doubled"].attrs["shape"] = (2**24 + 1, 3)
    with pytest.raises(ValueError, match="cannot be read as h5ad"):
        read(path)
    with pytest.raises(ValueError, match="16,777,217 samples is past the limit"):
        read(path, layer="doubled")


def test_truncated_files(parquet, h5ad):
    rng = random.Random(0)
    for path in parquet(FRAME), h5ad():
        whole = path.read_bytes()
        for length in [0, 4, *rng.sample(range(len(whole)), 10)]:
            path.write_bytes(whole[:length])
            with pytest.raises(ValueError, match=f"{path.name}: .*again$"):
                read(path)


@pytest.mark.parametrize(("start", "module"), [(b"PAR1", "pyarrow"), (b"\x89HDF", "h5py")])
def test_a_missing_package_names_the_extra(tmp_path, monkeypatch, start, module):
    (tmp_path / "x").write_bytes(start)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"'io' extra: pip install (pyarrow|anndata)"):
        read(tmp_path / "x")
