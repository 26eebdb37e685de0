"""The matrices that are timed: seeded synthetic ones, real ones, and the user's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import entrosift as es

_QUICK_SHARE = 50


class Matrix(NamedTuple):
    X: Any
    y: Any
    name: str = ""

    def __str__(self) -> str:
        n_samples, n_genes = self.X.shape
        kind = f"{self.X.format.upper()} " if sparse.issparse(self.X) else ""
        size = f"{n_samples:,} x {n_genes:,} {kind}{self.X.dtype}, {len(set(self.y))} classes"
        return f"{self.name}, {size}" if self.name else size


@dataclass
class Settings:
    quick: bool = False
    folder: Path | None = None
    own: Matrix | None = None

    def genes(self, n_genes: int) -> int:
        return max(16, n_genes // _QUICK_SHARE) if self.quick else n_genes

    def add_own(self, path: str, labels: str | None, label_column: str | None) -> None:
        data = es.io.read(path, labels=labels, label_column=label_column)
        self.own = Matrix(data.X, _codes(data.labels()), Path(path).name)
        es.rank(self.own.X, data.labels())  # for its errors

    def real(self, name: str, labels: str = "y") -> Matrix | None:
        """A data set from the folder. Golub's also ships with the package."""
        path = Path(self.folder or "") / f"{name}.npz"
        if self.folder is not None and path.exists():
            stored = np.load(path)
            X, y = sparse.load_npz(path) if "indptr" in stored else stored["X"], stored[labels]
        elif name == "golub":
            X, y = es.examples.golub().X, es.examples.golub().labels().to_numpy(str)
        else:
            return None
        return Matrix(X[:, : self.genes(X.shape[1])].copy(), y, name.partition("68k")[0])

    def microarray(self, labels: str = "y") -> Matrix:
        """The ALL study, or without it a synthetic matrix of its size."""
        found = self.real("all", labels)
        return found._replace(y=_codes(found.y)) if found else self.dense(128, 12_625)

    def dense(self, n_samples: int, n_genes: int, n_classes: int = 2, dtype: Any = "f4") -> Matrix:
        """Normal noise in C order, with one gene in fifty shifted in one class."""
        rng, n_genes = np.random.default_rng(n_samples), self.genes(n_genes)
        y = _labels(rng, n_samples, n_classes)
        X = rng.standard_normal((n_samples, n_genes), np.dtype(dtype))
        X[:, ::50] += y[:, None] == np.arange(0, n_genes, 50) // 50 % n_classes
        return Matrix(X, y)

    def counts(self, n_samples: int, n_genes: int) -> Matrix:
        X, y, _ = self.dense(n_samples, n_genes)
        return Matrix(np.floor(np.exp(X)), y, "counts")

    def cells(self, n_cells: int, n_genes: int, share: float, n_classes: int) -> Matrix:
        """Log-normalised counts in CSC, with genes that differ widely in how many are stored."""
        rng, n_genes = np.random.default_rng(n_cells), self.genes(n_genes)
        y, depth = _labels(rng, n_cells, n_classes), rng.lognormal(0, 0.4, n_cells).astype("f4")
        popularity = rng.lognormal(0, 1, n_genes)
        sizes = np.minimum(popularity / popularity.mean() * share * n_cells, n_cells).astype(int)
        start = np.concatenate([[0], sizes.cumsum()]).astype(np.int32)
        rows, values = np.empty(start[-1], np.int32), np.empty(start[-1], np.float32)
        for gene, size in enumerate(sizes):
            cells = np.sort(rng.choice(n_cells, size, replace=False, shuffle=False))
            counts = rng.geometric(0.6, size) + 2 * (y[cells] == gene % (10 * n_classes))
            rows[start[gene] :][:size] = cells
            values[start[gene] :][:size] = np.log1p(counts / depth[cells])
        X = sparse.csc_array((values, rows, start), shape=(n_cells, n_genes))
        return Matrix(X, y, f"{share:.0%} stored")


def _labels(rng: np.random.Generator, n_samples: int, n_classes: int) -> Any:
    """Classes of similar but unequal sizes, as in real studies."""
    y = rng.choice(n_classes, n_samples, p=(shares := np.linspace(1, 2, n_classes)) / shares.sum())
    y[rng.permutation(n_samples)[:n_classes]] = np.arange(n_classes)
    return y


def _codes(y: Any) -> Any:
    return np.unique(np.asarray(y, dtype=str), return_inverse=True)[1]
