"""Fast, exact entropy-based feature selection for gene matrices."""

__version__ = "0.1.0"
