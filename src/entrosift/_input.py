"""The one place where a user's matrix and labels are checked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrosift._labels import Labels, encode_labels, factorize, per_sample
from entrosift._sources import Source, as_source, is_frame, is_instance


class Input:
    """A matrix, and the means to line per-sample values up with its rows."""

    def __init__(
        self,
        X: Any,
        y: Any = None,
        layer: str | None = None,
        text: bool = False,
        other_columns: tuple[Any, ...] = (),
    ) -> None:
        """Columns of a frame that `y` or `other_columns` name are not genes."""
        named = [name for name in (y, *other_columns) if isinstance(name, str)]
        self._annotations: Any = None
        self._file = X if is_instance(X, "entrosift.io", "Dataset") else None
        genes = samples = None
        if is_instance(X, "anndata", "AnnData"):
            self._annotations, samples = X.obs, X.obs_names
            X, genes = _anndata_matrix(X, layer)
        elif layer is not None:
            raise ValueError("layer applies only where X is an AnnData object")
        elif self._file is not None:
            X, genes, samples, self._annotations = X.X, X.genes, X.samples, X.annotations
        elif named and is_frame(X):
            for name in named:
                if name not in X.columns:
                    raise ValueError(f"X has no column named {name!r}")
            self._annotations = {name: X[name] for name in named}
            X = X.drop(columns=named) if hasattr(X, "iloc") else X.drop(list(self._annotations))
        self.source = as_source(X, text)
        if genes is not None:
            self.source.genes, self.source.samples = genes, samples

    def per_sample(self, values: Any, name: str) -> NDArray[Any]:
        """`values`, or the annotation that it names, in the order of the rows."""
        if isinstance(values, str):
            known = [] if self._annotations is None else list(self._annotations)
            if values not in known:
                cure = f"Choose from: {', '.join(map(str, known))}" if known else _PASS_LABELS
                raise ValueError(f"{name}={values!r} is not a column or annotation of X. {cure}")
            values = self._file.labels(values) if self._file else self._annotations[values]
        source = self.source
        return per_sample(values, name, source.shape, source.samples, source.genes)

    def labels(self, y: Any) -> Labels:
        return encode_labels(self.per_sample(y, "y"))

    def categories(self, values: Any, name: str) -> NDArray[np.intp]:
        """A code from 0 for each sample's value."""
        return factorize(self.per_sample(values, name), name)[1]


_PASS_LABELS = "Pass one label per sample"


def prepare(X: Any, y: Any, layer: str | None = None, text: bool = False) -> tuple[Source, Labels]:
    given = Input(X, y, layer, text)
    return given.source, given.labels(y)


def _anndata_matrix(adata: Any, layer: str | None) -> tuple[Any, Any]:
    if layer is not None and layer in adata.layers:
        return adata.layers[layer], adata.var_names
    if layer == "raw" and adata.raw is not None:
        return adata.raw.X, adata.raw.var_names
    if layer is None and (matrix := adata.X) is not None:
        return matrix, adata.var_names
    layers = [name for name in adata.layers if name] + ["raw"] * (adata.raw is not None)
    problem = "X" if layer is None else f"layer {layer!r}"
    raise ValueError(f"the AnnData object has no {problem}. Layers: {', '.join(layers) or 'none'}")
