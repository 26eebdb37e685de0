"""Fast, exact entropy-based feature selection for gene matrices."""

from entrosift import rough
from entrosift._config import show_config
from entrosift.discretization import Bins, discretize, rank_mdl
from entrosift.ranking import rank
from entrosift.results import Ranking, Selection
from entrosift.selection import select

__version__ = "0.1.0"

__all__ = ["Bins", "Ranking", "Selection", "discretize", "rank", "rank_mdl", "rough", "select", "show_config"]
