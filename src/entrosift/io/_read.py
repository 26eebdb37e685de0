"""Choose the reader for a file, then give its samples their labels."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ._arff import is_arff, read_arff
from ._dataset import Dataset, choose_annotation
from ._delimited import read_delimited
from ._errors import FilePath, naming
from ._gct import is_gct, read_gct
from ._geo import is_geo, read_geo
from ._h5ad import read_h5ad
from ._labels import Labels, attach_labels, load_labels, move_to_annotations
from ._names import is_class_heading
from ._parquet import read_parquet
from ._spelling import respelled
from ._table import Axis, Table, find_samples
from ._text import read_lines

if TYPE_CHECKING:
    import pandas as pd

_LABEL_FILE_ENDINGS = (".cls", ".csv", ".tsv", ".txt", ".tab", ".gz", ".xls", ".xlsx")


def read(
    path: FilePath,
    *,
    labels: FilePath | pd.Series | pd.DataFrame | None = None,
    label_column: str | None = None,
    samples_in: Axis | None = None,
    layer: str | None = None,
    backed: bool = False,
) -> Dataset:
    """Read a gene matrix as samples x genes.

    Parameters
    ----------
    path
        CSV, TSV, GEO series matrix, GCT, featureCounts or ARFF (plain or gzipped), Parquet or h5ad.
    labels
        A CLS file, a table of sample ids and labels, a Series or DataFrame indexed by sample id,
        or the name of an annotation, row or column in the file itself.
    label_column
        The annotation that holds the classes, where there are several.
    samples_in
        ``"rows"`` or ``"columns"``, for a plain table that does not show which way round it is.
    layer
        For h5ad: the layer to read in place of ``X``, or ``"raw"``.
    backed
        For h5ad: leave the matrix on disk, and the file open for as long as ``X`` is in use.
    """
    if samples_in not in (None, "rows", "columns"):
        raise ValueError(f"samples_in (--samples-in) is 'rows' or 'columns', not {samples_in!r}")
    given, name = _resolve_labels(labels, label_column)
    own_name = name if given is None else None
    with naming(path):
        found, fixed_axis = _read_file(path, given, own_name, layer, backed)
        if given is not None:
            given = given.spelled_as(_possible_ids(found))
        elif name is not None:
            name = own_name = respelled([name], _possible_headings(found))[0]
        if isinstance(found, Table):
            dataset = found.to_dataset(samples_in or find_samples(found, given, own_name))
        elif samples_in in (None, fixed_axis):
            dataset = found
        else:
            raise ValueError(
                f"this format has its samples in {fixed_axis}; leave out samples_in (--samples-in)"
            )
        dataset = _take_labels_from_genes(dataset, own_name)
        if given is not None:
            return attach_labels(dataset, given, name)
        if name is None:
            classes = [column for column in dataset.annotations if is_class_heading(column)]
            name = dataset.label_name or (classes[0] if len(classes) == 1 else None)
        else:
            choose_annotation(dataset.annotations, name)
        return replace(dataset, label_name=name)


def _possible_ids(found: Dataset | Table) -> list[str]:
    if isinstance(found, Table):
        return [*found.ids("rows"), *found.column_ids]
    return found.samples.tolist()


def _possible_headings(found: Dataset | Table) -> list[str]:
    if isinstance(found, Table):
        return [*found.row_notes, *found.column_notes, *_possible_ids(found)]
    return [*found.annotations, *found.genes.tolist()]


def _resolve_labels(
    labels: FilePath | pd.Series | pd.DataFrame | None, label_column: str | None
) -> tuple[Labels | None, str | None]:
    """Labels from outside the file, if any, and the name of the column of classes."""
    if labels is None:
        return None, label_column
    if isinstance(labels, str) and not _is_label_file(labels):
        if label_column not in (None, labels):
            raise ValueError(
                f"labels (--labels) {labels!r} is not a file, so label_column (--label-column) "
                "has nothing to choose from; correct the path, or give only one of them"
            )
        return None, labels
    given = load_labels(labels)
    return given, given.column(label_column)


def _is_label_file(text: str) -> bool:
    exists = os.path.exists(text) and not os.path.isdir(text)
    return exists or text.lower().endswith(_LABEL_FILE_ENDINGS)


def _signature(path: FilePath) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe can be read only once
        return b""
    with open(path, "rb") as file:
        return file.read(4)


def is_hdf5(path: FilePath) -> bool:
    return _signature(path) == b"\x89HDF"


def _read_file(
    path: FilePath, given: Labels | None, label_name: str | None, layer: str | None, backed: bool
) -> tuple[Dataset | Table, Axis | None]:
    """The contents, and where the format puts its samples if it says so."""
    file_name = os.fspath(path).lower().removesuffix(".gz")
    if is_hdf5(path):
        return read_h5ad(path, layer, backed), "rows"
    if layer is not None or backed:
        raise ValueError("is not an h5ad file; leave out layer (--layer) and backed")
    if _signature(path) == b"PAR1":
        return read_parquet(path, label_name), None
    if file_name.endswith((".h5ad", ".parquet")):
        raise ValueError("does not start as its format does; unpack it, or download it again")
    if file_name.endswith(".cls"):
        raise ValueError("a CLS file holds only labels; give it as labels (--labels) of a matrix")
    lines = read_lines(path)
    if is_geo(lines):
        return read_geo(lines), "columns"
    if is_gct(lines) or file_name.endswith(".gct"):
        return read_gct(lines), "columns"
    if is_arff(lines) or file_name.endswith(".arff"):
        return read_arff(lines), "rows"
    label_ids = set() if given is None or given.by_position else set(given.frame.index)
    return read_delimited(lines, label_name, label_ids), None


def _take_labels_from_genes(dataset: Dataset, label_name: str | None) -> Dataset:
    if isinstance(dataset.X, np.ndarray):
        outer_genes = map(str, dataset.genes[[0, -1]])
        for name in dict.fromkeys([label_name, *filter(is_class_heading, outer_genes)]):
            if name is not None and name not in dataset.annotations and name in dataset.genes:
                dataset = move_to_annotations(dataset, name)
    return dataset
