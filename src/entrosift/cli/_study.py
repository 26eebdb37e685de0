"""The matrix and labels that a command works on."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrosift import examples, io
from entrosift._input import Input
from entrosift._sources import Source
from entrosift._sources.subset import RowSubset
from entrosift.io._errors import quoted, some
from entrosift.io._read import is_hdf5
from entrosift.io._spelling import refuse_near_twins


class Study(NamedTuple):
    X: Source
    y: NDArray[Any]
    classes: list[Any]  # in the order of --classes, or else sorted
    annotations: Any
    gene_annotations: Any

    def annotation(self, name: str | None) -> NDArray[Any] | None:
        if name is not None and name not in self.annotations:
            known = some(self.annotations.columns, 40)
            raise ValueError(f"no annotation is {quoted(name)}; choose from {known}")
        return None if name is None else self.annotations[name].to_numpy()

    def summary(self) -> str:
        sizes = [f"{label} {np.count_nonzero(self.y == label):,}" for label in self.classes[:12]]
        more = f" and {len(self.classes) - 12:,} more" if len(self.classes) > 12 else ""
        return f"{len(self.y):,} samples ({', '.join(sizes)}{more}) x {self.X.shape[1]:,} genes"


def load_study(arguments: Namespace) -> Study:
    if arguments.example:
        data = examples.golub()
    else:
        data = io.read(
            arguments.file,
            labels=arguments.labels,
            label_column=arguments.label_column,
            samples_in=arguments.samples_in,
            layer=arguments.layer,
            backed=is_hdf5(arguments.file),
        )
    source, labels = Input(data).source, data._annotation()
    refuse_near_twins(labels, arguments.classes or ())
    y, keep = labels.to_numpy(dtype=object, copy=True), labels.notna().to_numpy(copy=True)
    classes = _named_classes(y[keep], arguments.classes or [])
    if len(classes) > 1:
        keep &= labels.isin(classes).to_numpy()
    elif not (keep.all() or arguments.drop_unlabelled):
        raise ValueError(
            f"{np.count_nonzero(~keep)} of {len(y)} samples have no label "
            f"({some(data.samples[~keep])}); add --drop-unlabelled to leave them out"
        )
    y = y[keep]
    if len(classes) == 1:
        classes.append(f"not {classes[0]}")
        y[y != classes[0]] = classes[1]
    if not keep.all():
        source = RowSubset(source, np.flatnonzero(keep))
    found = Input(source).labels(y).classes.tolist()
    return Study(source, y, classes or found, data.annotations[keep], data.gene_annotations)


def _named_classes(labels: NDArray[Any], names: list[str]) -> list[Any]:
    # Whole numbers become floats in a column with gaps, but are typed as they were written.
    known = {
        str(int(label) if isinstance(label, float) and label.is_integer() else label): label
        for label in dict.fromkeys(labels.tolist() if names else [])
    }
    for name in names:
        if name not in known:
            raise ValueError(f"no class is {quoted(name)}; choose --classes from {some(known, 40)}")
    return [known[name] for name in dict.fromkeys(names)]
