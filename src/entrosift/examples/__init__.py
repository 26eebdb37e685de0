"""Example data that ships with the package."""

from importlib.resources import files

import numpy as np

from entrosift.io._dataset import Dataset, make_dataset

__all__ = ["golub"]


def golub() -> Dataset:
    """Leukemia microarrays: 38 samples (27 ALL, 11 AML) x 3,051 genes, with descriptions.

    The training set of Golub et al. 1999, Science 286:531, as preprocessed by Dudoit et al. 2002.
    It is copied from Bioconductor's multtest 2.54.0, whose licence is the LGPL.
    """
    with (files(__name__) / "golub.npz").open("rb") as file, np.load(file) as stored:
        return make_dataset(
            stored["X"],
            samples=range(1, len(stored["y"]) + 1),
            genes=stored["genes"],
            annotations={"class": stored["y"]},
            gene_annotations={"description": stored["description"]},
            label_name="class",
        )
