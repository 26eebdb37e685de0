"""The largest inputs: threads, memory, files on disk and Dask workers."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import dask.array as da
import h5py
import numpy as np
import zarr
from distributed import Client, LocalCluster, wait

import entrosift as es
from benchmarks.data import Settings
from benchmarks.report import Table
from benchmarks.timing import Ratio, peak_megabytes, race


def run(settings: Settings) -> Iterator[Table]:
    yield Table("threads and memory", list(_in_memory(settings)))
    with tempfile.TemporaryDirectory() as folder:
        yield Table("on disk", list(_on_disk(settings, Path(folder))))
    yield Table("dask", list(_on_dask(settings)))


def _row(settings: Settings, name: str, what: Any, size: int, call: Callable[..., Any]) -> Any:
    times = race(settings, {"one": partial(call, n_jobs=1), "two": partial(call, n_jobs=2)})
    return {
        "function": name,
        "input": str(what),
        "ms": times["one"] * 1e3,
        "two threads": Ratio(times["one"] / times["two"]),
        "matrix MB": size / 1e6,
        "extra MB": peak_megabytes(partial(call, n_jobs=2)),
    }


def _in_memory(settings: Settings) -> Iterator[dict[str, Any]]:
    for shape in (500, 850_000), (100_000, 2000):
        X, y, _ = matrix = settings.dense(*shape)
        calls: Any = {"`rank`": es.rank, "`rank_mdl`": es.rank_mdl}
        for name, call in (calls | {"`rmsme`, k=10": partial(es.select, k=10)}).items():
            yield _row(settings, name, matrix, X.nbytes, partial(call, X, y))
    matrix = settings.cells(50_000 if settings.quick else 500_000, 20_000, 0.03, 10)
    for form in "csc", "csr":
        X, y, _ = matrix = matrix._replace(X=matrix.X.asformat(form))
        size = X.data.nbytes + X.indices.nbytes
        yield _row(settings, "`markers`", matrix, size, partial(es.markers, X, y))


def _on_disk(settings: Settings, folder: Path) -> Iterator[dict[str, Any]]:
    X, y, _ = matrix = settings.dense(4000, 40_000)
    cells = settings.cells(100_000, 20_000, 0.03, 2)
    np.save(folder / "x.npy", X)
    with h5py.File(folder / "x.h5", "w") as file:
        anndata.io.write_elem(file, "csr", cells.X.tocsr())
        stores = {
            "in memory": X,
            "memory map": np.load(folder / "x.npy", mmap_mode="r"),
            "HDF5, by samples": file.create_dataset("rows", data=X),
            "HDF5, by genes": file.create_dataset("genes", data=X, chunks=(len(X), 64)),
            "Zarr, zstd": zarr.array(X, chunks=(1000, 500), store=folder / "x.zarr"),
        }
        for name, stored in stores.items():
            np.testing.assert_array_equal(es.rank(stored, y).score, es.rank(X, y).score)
            yield _row(
                settings, "`rank`", f"{name}: {matrix}", X.nbytes, partial(es.rank, stored, y)
            )
        backed = partial(es.rank, anndata.io.sparse_dataset(file["csr"]), cells.y)
        what = f"backed AnnData: {cells}".replace("CSC", "CSR")
        yield _row(settings, "`rank`", what, 8 * cells.X.nnz, backed)


def _on_dask(settings: Settings) -> Iterator[dict[str, Any]]:
    shape, y = (2000, settings.genes(100_000)), np.arange(2000) % 2
    lazy = da.random.default_rng(0).random(shape, "f4", chunks=(-1, shape[1] // 16))
    calls: Any = {"`rank`": es.rank, "`markers`": es.markers, "`rank_mdl`": es.rank_mdl}
    times = []
    for n_workers in 1, 2:
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster):
            wait(X := lazy.persist())
            times.append(
                race(settings, {name: partial(call, X, y) for name, call in calls.items()})
            )
    for name in calls:
        yield {
            "function": name,
            "input": f"{shape[0]:,} x {shape[1]:,} float32, held by the workers",
            "ms, one worker": times[0][name] * 1e3,
            "two workers": Ratio(times[0][name] / times[1][name]),
        }
