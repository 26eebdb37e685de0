"""What headings and ids say about the things they name."""

import re
from collections.abc import Sequence

from ._cells import looks_numeric

_ID = "(?:s|ids?|names?|symbols?|accession|barcode|number|no)?"
_GENE_HEADING = re.compile(
    "(?:(?:ensembl|entrez|hugo|hgnc|ncbi)(?:gene|transcript)?|gene|probe|probeset|transcript"
    f"|feature|protein|mirna|symbol){_ID}|idref|targetid|trackingid"
)
_SAMPLE_HEADING = re.compile(
    f"(?:sample|patient|subject|specimen|cell|cellline){_ID}|barcodes?|geoaccession"
)
# Not "ids": IDS is a gene.
_NEUTRAL_HEADING = re.compile("id|names?|index|rownames?|rowid|unnamed0|indexlevel0")
_CLASS_HEADING = re.compile("class(?:es|label)?|labels?|target|diagnosis|phenotype|condition|group")
_LOCUS_HEADING = re.compile("chr|chrom|chromosome|start|end|strand|(?:gene)?length|description")

_GENE_ID = re.compile(
    r".+_[as]t|AFFX-.+|ENS[A-Z]*[GTP]\d{6,}.*|ILMN_\d+|A_\d\d_P\d+|cg\d{8}|[NX][MR]_\d{6,}.*"
    r"|[a-z]{3}-(?:mir|let)-.+|AT[1-5CM]G\d{5}|FBgn\d+|(?:gene|probe)[ _.-]?\d+",
    re.IGNORECASE,
)
_SAMPLE_ID = re.compile(
    r"GSM\d+.*|[SED]R[RSX]\d{5,}.*|(?:TCGA|GTEX)[.-].+|.+\.(?:bam|cel)(?:\.gz)?"
    r"|[ACGT]{12,}-\d+|(?:sample|patient|subject|cell)[ _.-]?\d+",
    re.IGNORECASE,
)
_FAMILIAR_GENES = frozenset(
    {"ACTB", "GAPDH", "B2M", "TP53", "MYC", "EGFR", "BRCA1", "PTEN", "KRAS", "CD74", "HPRT1", "VIM"}
)


def _matches(pattern: re.Pattern[str], heading: str) -> bool:
    words = re.findall(r"[^\W_]+", heading.lower())
    return words[-1:] != ["s"] and pattern.fullmatch("".join(words)) is not None  # "Sample S"


def is_gene_heading(heading: str) -> bool:
    return _matches(_GENE_HEADING, heading)


def is_sample_heading(heading: str) -> bool:
    return _matches(_SAMPLE_HEADING, heading)


def is_id_heading(heading: str) -> bool:
    return any(_matches(p, heading) for p in (_GENE_HEADING, _SAMPLE_HEADING, _NEUTRAL_HEADING))


def is_class_heading(heading: str) -> bool:
    return _CLASS_HEADING.fullmatch(heading.lower()) is not None


def annotation_columns(header: Sequence[str], label: str | None) -> set[int]:
    """Columns that hold no measurements, even if they hold numbers.

    These are ids, classes and, in a table of genes such as featureCounts writes, their loci.
    """
    rows_are_genes = is_gene_heading(header[0])
    return {
        column
        for column, heading in enumerate(header)
        if heading == label
        or is_class_heading(heading)
        or (not heading[-1:].isdigit() and is_id_heading(heading))
        or (rows_are_genes and _matches(_LOCUS_HEADING, heading))
    }


def _mostly(pattern: re.Pattern[str], ids: Sequence[str]) -> bool:
    probed = ids[:: max(1, len(ids) // 100)]
    return 2 * sum(pattern.fullmatch(name) is not None for name in probed) > len(probed)


def look_like_genes(ids: Sequence[str]) -> bool:
    return _mostly(_GENE_ID, ids) or len(_FAMILIAR_GENES.intersection(map(str.upper, ids))) >= 3


def look_like_samples(ids: Sequence[str]) -> bool:
    return _mostly(_SAMPLE_ID, ids)


def are_row_numbers(cells: Sequence[str]) -> bool:
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in (0, 1))


def find_id_column(
    header: Sequence[str], first_cells: Sequence[str], label: str | None = None
) -> int | None:
    """The column that names the rows, if any, given the cells of the first column."""
    corner = header[0]
    named = (j for j, heading in enumerate(header) if heading != label and is_id_heading(heading))
    if not corner:
        return next(named, 0) if are_row_numbers(first_cells) or not any(first_cells) else 0
    if corner == label or is_class_heading(corner):
        return next(named, None)
    distinct = len(set(first_cells)) == len(first_cells)
    if 2 * sum(map(looks_numeric, first_cells)) < len(first_cells) and distinct:
        return 0
    return next(named, None)
