"""Fast, exact entropy-based feature selection for gene matrices."""

from entrosift._config import show_config
from entrosift.ranking import rank
from entrosift.results import Ranking

__version__ = "0.1.0"

__all__ = ["Ranking", "rank", "show_config"]
