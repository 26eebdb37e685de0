"""Extremely randomised trees, which credit genes that matter only together."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from entrosift._blocks import BadGene, Block, SparseBlock
from entrosift._cuts import refuse_infinite
from entrosift._input import Input, prepare
from entrosift._kernels import trees
from entrosift._kernels.columns import Columns
from entrosift._limits import MAX_REPEATS, as_generator, check_choice, check_count
from entrosift._scheduler import Job, map_blocks
from entrosift._threads import Progress, checkpoint, run_tasks, thread_count
from entrosift.results import Ranking

if TYPE_CHECKING:
    import pandas as pd

_VALUES_BETWEEN_CHECKPOINTS = 1 << 24
# Samples times trees in one task of prediction.
_VOTES_PER_TASK = 1 << 17
# Smaller trees take less time to grow than threads take to hand over the interpreter.
_FEWEST_VALUES_FOR_THREADS = 2000


class Tree:
    """One tree's nodes, as arrays. Node 0 is the root.

    Attributes
    ----------
    gene, threshold : samples with `x[gene] <= threshold` go left; -1 and NaN in a leaf
    left, right : the children; -1 in a leaf
    missing_left : whether NaN goes left
    counts : nodes x classes, the training samples in the node
    drop : the impurity drop of the node's split, in bits
    """

    def __init__(self, nodes: NDArray[Any], tallies: NDArray[Any], forest: "Forest") -> None:
        self.gene = nodes["gene"].copy()
        self.threshold = nodes["threshold"].copy()
        self.drop = nodes["drop"].copy()
        self.left = nodes["left"].copy()
        self.right = np.where(self.gene < 0, -1, self.left + 1)
        self.missing_left = nodes["missing_left"].astype(bool)
        running = np.zeros((len(tallies) + 1, len(forest.classes)), dtype=np.int64)
        running[np.arange(1, len(running)), tallies["label"]] = tallies["count"]
        running.cumsum(axis=0, out=running)
        self.counts = running[nodes["stop_tally"]] - running[nodes["first_tally"]]
        self._forest = forest

    def to_frame(self) -> "pd.DataFrame":
        """One row per node, with a column `n_<class>` for each class."""
        import pandas as pd

        names = np.where(self.gene < 0, None, self._forest.names[self.gene].astype(object))
        table = {"gene": names, "column": self.gene}
        for name in ("threshold", "left", "right", "missing_left", "drop"):
            table[name] = getattr(self, name)
        for label, counts in zip(self._forest.classes, self.counts.T, strict=True):
            table[f"n_{label}"] = counts
        return pd.DataFrame(table).rename_axis("node")

    def __repr__(self) -> str:
        return f"Tree of {len(self.gene)} nodes\n{self.to_frame()}"


class Forest:
    """Grown trees. `len(forest)` counts them and `forest[i]` is a `Tree`.

    Attributes
    ----------
    classes : the labels, in the order of `predict_proba`'s columns
    importances : each gene's drops weighted by node size, scaled to add up to 1 in each tree
        and averaged
    """

    def __init__(
        self, grown: list[tuple[Any, Any]], classes: NDArray[Any], n_genes: int, names: Any
    ) -> None:
        # Pickles hold these attributes, so a change to them needs a migration.
        self.classes = classes
        self._n_genes = n_genes
        self._names = None if names is None else np.asarray(names)
        self._node_start = np.cumsum([0, *(len(nodes) for nodes, _ in grown)], dtype=np.int64)
        self._tally_start = np.cumsum([0, *(len(tallies) for _, tallies in grown)], dtype=np.int64)
        self._nodes = np.empty(self._node_start[-1], dtype=trees.NODE)
        self._tallies = np.empty(self._tally_start[-1], dtype=trees.TALLY)
        while grown:
            nodes, tallies = self._stored(len(grown) - 1)
            nodes[:], tallies[:] = grown.pop()

    def _stored(self, tree: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return (
            self._nodes[slice(*self._node_start[tree : tree + 2])],
            self._tallies[slice(*self._tally_start[tree : tree + 2])],
        )

    def __len__(self) -> int:
        return len(self._node_start) - 1

    def __getitem__(self, tree: int) -> Tree:
        return Tree(*self._stored(range(len(self))[tree]), self)

    def __repr__(self) -> str:
        return (
            f"Forest of {len(self)} trees on {self._n_genes:,} genes, {len(self.classes)} classes"
        )

    @property
    def names(self) -> NDArray[Any]:
        """The genes' names, or their column numbers if X had none."""
        return np.arange(self._n_genes) if self._names is None else self._names

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        weighted = self._nodes["drop"] * self._nodes["size"]
        per_tree = np.add.reduceat(weighted, self._node_start[:-1])
        weighted /= np.repeat(np.where(per_tree > 0, per_tree, 1), np.diff(self._node_start))
        total = np.bincount(self._nodes["gene"] + 1, weighted, self._n_genes + 1)[1:]
        return total / (total.sum() or 1)

    def ranking(self) -> Ranking:
        """The genes by importance."""
        return Ranking("importance", self.importances, self._names)

    def predict_proba(
        self, X: Any, *, layer: str | None = None, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Samples x classes: the class shares of the leaves reached, averaged over the trees."""
        source = Input(X, layer=layer).source
        source.check_genes(self._n_genes, self._names, "the forest has")
        columns = Columns(map_blocks(source, Job(_unchanged, 1 << 26), n_jobs))
        votes = np.zeros((source.shape[0], len(self.classes)))
        batch = max(1, _VOTES_PER_TASK // len(self))
        stored = (self._nodes, self._tallies, self._node_start, self._tally_start)

        def vote(task: int) -> None:
            trees.vote(columns, *stored, task * batch, votes[task * batch :][:batch])

        n_tasks = -(-len(votes) // batch)
        with Progress(n_tasks, "batches") as progress:
            run_tasks(vote, n_tasks, thread_count(n_jobs), lambda _: progress.advance())
        return votes / len(self)

    def predict(
        self, X: Any, *, layer: str | None = None, n_jobs: int | None = None
    ) -> NDArray[Any]:
        """The most probable class of each sample."""
        return self.classes[self.predict_proba(X, layer=layer, n_jobs=n_jobs).argmax(axis=1)]


def grow_forest(
    X: Any,
    y: Any,
    *,
    n_trees: int = 500,
    n_candidates: int | Literal["sqrt", "log2"] | None = "sqrt",
    subspace: int | None = None,
    random_state: Any = None,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> Forest:
    """Grow extremely randomised trees until their leaves are pure.

    `X`, `y`, `layer` and `n_jobs` are as for `rank`, but infinite values are refused.

    Parameters
    ----------
    n_candidates
        How many of the genes that vary in a node each get one random threshold there: a number,
        the "sqrt" or "log2" of the number of genes in the tree, or None for all.
    subspace
        How many genes each tree draws to work with; None for all.
    random_state
        A seed or NumPy generator. A seed gives the same forest on any number of threads.
    """
    n_trees = check_count("n_trees", n_trees, 1, MAX_REPEATS)
    source, labels = prepare(X, y, layer)
    n_samples, n_genes = source.shape
    in_tree = n_genes if subspace is None else check_count("subspace", subspace, 1, n_genes)
    if isinstance(n_candidates, str):
        check_choice("n_candidates", n_candidates, ("sqrt", "log2"))
        drawn = max(1, int({"sqrt": math.sqrt, "log2": math.log2}[n_candidates](in_tree)))
    else:
        drawn = in_tree if n_candidates is None else check_count("n_candidates", n_candidates, 1)
    seeds = as_generator(random_state).integers(2**64, size=n_trees, dtype=np.uint64).tolist()
    # Blocks this large get huge pages from NumPy, which random access to genes needs.
    columns = Columns(map_blocks(source, Job(_gene_by_gene, 1 << 23), n_jobs))
    settings = (labels.codes, labels.by_class, labels.fixed.xlogx, in_tree, min(drawn, in_tree))

    def grow(tree: int) -> tuple[Any, Any]:
        grower = trees.Grower(columns, *settings, seeds[tree])
        while (grown := grower.grow(_VALUES_BETWEEN_CHECKPOINTS)) is None:
            checkpoint()
        return grown

    n_threads = thread_count(n_jobs) if n_samples * drawn >= _FEWEST_VALUES_FOR_THREADS else 1
    with Progress(n_trees, "trees") as progress:
        grown = run_tasks(grow, n_trees, n_threads, lambda _: progress.advance())
    return Forest(grown, labels.classes, n_genes, source.genes)


def _unchanged(block: Block) -> Block:
    return block


def _gene_by_gene(block: Block) -> Block:
    """Each gene's values side by side, since a node reads few genes and many samples."""
    needer = "random thresholds need"
    if not isinstance(block, SparseBlock):
        block = np.asfortranarray(block)
        refuse_infinite(np.fmin.reduce(block), np.fmax.reduce(block), needer)
    elif len(stored := np.flatnonzero(np.isinf(block.values))):
        raise BadGene.infinite(int(block.start.searchsorted(stored[0], side="right")) - 1, needer)
    return block
