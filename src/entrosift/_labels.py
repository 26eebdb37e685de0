"""Class labels: checked, matched to the samples, and encoded once."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrosift._fixed_point import FixedPoint
from entrosift._limits import MAX_CLASSES

# Fractional labels pass as classes only if they look like doses: few, and each repeated.
_MOST_FRACTIONAL_CLASSES = 10
# Beyond this many samples, a different label for each is a column of ids or measurements.
_MOST_SINGLETON_CLASSES = 20


class Labels:
    """Each sample's class as a code from 0, with what the kernels need to know of the classes."""

    def __init__(self, codes: NDArray[np.integer], classes: NDArray[Any]) -> None:
        self.codes = codes.astype(np.int32)
        self.classes = classes
        self.counts = np.bincount(codes, minlength=len(classes)).astype(np.int64, copy=False)
        narrow = codes.astype(np.uint16)  # which NumPy sorts by radix
        self.by_class = narrow.argsort(kind="stable").astype(np.int32)
        self.class_start = np.zeros(len(classes) + 1, dtype=np.int64)
        self.counts.cumsum(out=self.class_start[1:])
        self.fixed = FixedPoint(len(codes))
        self.entropy = self.fixed.entropy(self.counts)

    def bits(self, fixed: NDArray[np.int64]) -> NDArray[np.float64]:
        """Convert fixed-point shares of the labels' entropy, which rounding may not lift."""
        bits = self.fixed.bits(fixed)
        ceiling = math.log2(len(self.classes))
        return np.minimum(bits, ceiling) if self.fixed.bits(self.entropy) > ceiling else bits


def encode_labels(values: NDArray[Any]) -> Labels:
    """Encode one label per sample, refusing what cannot be a set of classes."""
    classes, codes = factorize(values, "y")
    if classes.dtype.kind in "fcO":
        _refuse_measurements(classes, codes)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class ({classes.tolist()[0]!r}): at least two are needed to "
            "separate. Check the label column and any filter on the samples"
        )
    if len(classes) == len(codes) > _MOST_SINGLETON_CLASSES:
        raise ValueError(
            f"y has a different value for each of its {len(codes)} samples, like ids or a "
            "continuous measurement, but class labels are needed. Pass the column of classes"
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}")
    return Labels(codes, classes)


def _refuse_measurements(classes: NDArray[Any], codes: NDArray[np.intp]) -> None:
    if not any(isinstance(c, float | np.inexact) and c != np.round(c) for c in classes):
        return
    if len(classes) > _MOST_FRACTIONAL_CLASSES or np.bincount(codes).min() < 2:
        raise ValueError(
            f"y looks continuous ({len(classes)} different values, not all whole numbers), but "
            "class labels are needed. Bin it, as in y > np.median(y), or pass y.astype(str) "
            "if each value is a class"
        )


def factorize(values: NDArray[Any], name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values, sorted where they can be, and each sample's position among them."""
    if values.dtype.kind in "OT":
        distinct, codes = _factorize_objects(values.tolist(), name)
        missing = np.array([_is_missing(value) for value in distinct])
    else:
        distinct = np.unique(values)
        codes = distinct.searchsorted(values)
        missing = distinct != distinct
    if missing.any():
        raise ValueError(
            f"{name} has {missing[codes].sum()} missing of {len(codes)} labels. Drop those samples "
            f"first: keep = pandas.notna({name}), then pass X[keep] and {name}[keep]"
        )
    return distinct, codes


def _factorize_objects(values: list[Any], name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise TypeError(f"{name} must hold one text or number per sample: {error}") from None
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    position = {value: code for code, value in enumerate(distinct)}
    codes = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
    return np.fromiter(distinct, object, len(distinct)), codes


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or value != value


def per_sample(
    values: Any, name: str, shape: tuple[int, int], samples: Any, genes: Any
) -> NDArray[Any]:
    """One value per row of X: matched by id if both sides have ids, else by position."""
    if values is None:
        raise ValueError(f"{name} is None: pass one label per sample")
    if isinstance(values, Mapping):
        import pandas as pd

        values = pd.Series(values)
    if samples is not None and hasattr(values, "iloc"):
        values = _match_by_id(values, name, samples, genes)
    if isinstance(values, list | tuple | range):
        # NumPy would turn NaN among text into the class "nan".
        array = np.array(values, dtype=object)
    elif isinstance(values, np.ma.MaskedArray):
        array = np.array(values.tolist(), dtype=object)
    else:
        array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"{name} must hold one label per sample, but has shape {array.shape}. "
            "Pass a single column"
        )
    if len(array) != shape[0]:
        cure = _TRANSPOSE if len(array) == shape[1] else "Each row of X needs exactly one label"
        raise ValueError(
            f"X has {shape[0]} rows and {shape[1]} columns, but {name} has {len(array)} labels. "
            + cure
        )
    return array


_TRANSPOSE = "X seems to be genes x samples: pass its transpose, X.T"


def _match_by_id(values: Any, name: str, samples: Any, genes: Any) -> Any:
    import pandas as pd

    ids, samples = values.index, pd.Index(samples)
    if ids.equals(samples):
        return values
    unlabelled, unknown = samples[~samples.isin(ids)], ids[~ids.isin(samples)]
    if len(unlabelled) or len(unknown):
        if genes is not None and len(ids) == len(genes) and ids.isin(genes).all():
            cure = _TRANSPOSE
        elif len(unlabelled):
            cure = f"Give both the same ids, or pass {name}.to_numpy() to match by position"
        else:
            cure = f"Pass only the labels of X's samples, as in {name}.loc[X.index]"
        raise ValueError(
            f"X and {name} have different sample ids. Only in X: {_some(unlabelled)}. "
            f"Only in {name}: {_some(unknown)}. {cure}"
        )
    if not (ids.is_unique and samples.is_unique):
        repeated = ids[ids.duplicated()].append(samples[samples.duplicated()]).unique()
        raise ValueError(
            f"X and {name} list their samples in different orders and repeat some ids "
            f"({_some(repeated)}), so they cannot be matched. Make the ids unique"
        )
    return values.iloc[ids.get_indexer(samples)]


def _some(ids: Any) -> str:
    shown = ", ".join(map(repr, ids[:3].tolist())) or "none"
    return shown + (f" and {len(ids) - 3} more" if len(ids) > 3 else "")
