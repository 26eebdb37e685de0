"""The options of the command line, and its help."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

import entrosift
from entrosift import _cuts, selection
from entrosift.cli._output import printable

MDL_MEASURES = ("info_gain", "gain_ratio", "symmetrical_uncertainty")

_EXAMPLES = {
    "rank": """\
  entrosift rank --example golub
  entrosift rank GSE19161_series_matrix.txt.gz --labels "event indicator" --p-values
  entrosift rank leukemia.gct --labels leukemia.cls --method forest -o importances.csv
  entrosift rank counts.csv --labels samples.csv --label-column type --classes A B -o A_B.rnk
""",
    "markers": """\
  entrosift markers cells.h5ad --labels cell_type -o markers.tsv --plot markers.png
""",
    "select": """\
  entrosift select --example golub -k 10
  entrosift select leukemia.gct --labels leukemia.cls -k 20 --method mrmr --plot panel.pdf
""",
}
_PLOTS = {
    "rank": ("genes", "heatmap", "curve", "p-values", "accuracy"),
    "markers": ("heatmap", "genes"),
    "select": ("heatmap", "genes", "accuracy"),
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"entrosift: error: {printable(message)} (see {self.prog} --help)\n")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="entrosift",
        description="Find the genes that separate the classes of a gene matrix.",
        epilog="examples:\n" + "".join(_EXAMPLES.values()),
    )
    parser.add_argument("--version", action="version", version=entrosift.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    rank = _command(commands, "rank", "score every gene, with its best threshold")
    markers = _command(commands, "markers", "rank the genes for each class against the rest")
    select = _command(commands, "select", "pick the few genes that together suffice")

    rank.add_argument(
        "--method",
        choices=("info", *MDL_MEASURES, "forest"),
        default="info",
        metavar="NAME",
        help=f"info (default); {', '.join(MDL_MEASURES)} over MDL bins; or forest",
    )
    rank.add_argument("--ties", choices=("distinct", "published"), help="the cuts that info tries")
    for group in rank, markers:
        group.add_argument("--p-values", action="store_true", help="add p-values and q-values")
    rank.add_argument(
        "--permutations", type=_count, metavar="N", help="add family-wise adjusted p-values"
    )
    rank.add_argument("--strata", metavar="NAME", help="permute within this annotation's values")
    for group in rank, select:
        group.add_argument(
            "--groups",
            metavar="NAME",
            help="an annotation whose groups are permuted or held out whole",
        )
    rank.add_argument("--trees", type=_count, metavar="N", help="the forest's size (default 500)")
    select.add_argument("-k", type=_count, help="the most genes (default: the method's own end)")
    select.add_argument(
        "--method",
        choices=selection.METHODS,
        default="rmsme",
        metavar="NAME",
        help=f"{', '.join(selection.METHODS)} (default rmsme)",
    )
    select.add_argument(
        "--bins",
        choices=(*_cuts.METHODS, "none"),
        default="best_cut",
        metavar="NAME",
        help=f"{', '.join(_cuts.METHODS)}, or none for categories (default best_cut)",
    )
    select.add_argument("--n-bins", type=_count, default=3, metavar="N", help="for quantile, width")
    select.add_argument("--alpha", type=float, default=0.95, help="rmsme's weight of entropy")
    select.add_argument("--radius", type=float, default=0.15, help="the reach of a neighborhood")
    for group in rank, select:
        group.add_argument("--seed", type=int, default=0, help="for random steps (default 0)")

    arguments = parser.parse_args(argv)
    if problem := _conflict(arguments):
        commands.choices[arguments.command].error(problem)
    arguments.plot_kind = arguments.plot_kind or _PLOTS[arguments.command][0]
    return arguments


def _command(commands: Any, name: str, summary: str) -> Any:
    """Add a command with the options that all share, and return the group for its own."""
    parser = commands.add_parser(
        name, help=summary, description=summary, epilog=f"examples:\n{_EXAMPLES[name]}"
    )
    add = parser.add_argument_group("input").add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="CSV, TSV, GEO series matrix, GCT, featureCounts, ARFF, Parquet or h5ad",
    )
    add("--example", choices=["golub"], help="use bundled data instead")
    add(
        "--labels",
        metavar="FILE_OR_ANNOTATION",
        help="a CLS file, a table of sample ids and labels, or an annotation in FILE",
    )
    add("--label-column", metavar="NAME", help="the column of the labels file to use")
    add(
        "--classes",
        nargs="+",
        metavar="CLASS",
        help="keep these; one alone is set against the rest",
    )
    add("--drop-unlabelled", action="store_true", help="leave out samples without a label")
    add("--samples-in", choices=("rows", "columns"), help="for a table that does not show it")
    add("--layer", metavar="NAME", help="the h5ad layer to use, or raw")
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="OUT", help="write a .tsv, .csv or GSEA .rnk file")
    add("--top", type=_count, metavar="N", help="keep only the first N genes")
    add("--plot", metavar="FILE", help="save a figure, such as a .png, .pdf or .svg")
    add("--plot-kind", choices=_PLOTS[name], help=f"default {_PLOTS[name][0]}")
    own = parser.add_argument_group("method")
    own.add_argument("--threads", type=_count, metavar="N", help="default: every available core")
    return own


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _conflict(arguments: argparse.Namespace) -> str | None:
    """An option that would be ignored is an error, so that nobody trusts it did something."""
    given = vars(arguments).get
    if (given("file") is None) == (given("example") is None):
        return "give either a FILE or --example golub"
    info, kind = given("method", "info") == "info", given("plot_kind")
    needs = {
        "layer": (given("file"), "a FILE"),
        "samples_in": (given("file"), "a FILE"),
        "labels": (given("file"), "a FILE"),
        "label_column": (given("file"), "a FILE"),
        "plot_kind": (given("plot"), "--plot FILE"),
        "ties": (info, "--method info"),
        "p_values": (info, "--method info"),
        "permutations": (info and given("ties") != "published", "--method info and distinct ties"),
        "strata": (given("permutations"), "--permutations"),
        "groups": (
            given("permutations") or kind == "accuracy",
            "--permutations or an accuracy plot",
        ),
        "trees": (given("method") == "forest", "--method forest"),
    }
    for option, (met, need) in needs.items():
        if given(option) and not met:
            return f"--{option.replace('_', '-')} needs {need}"
    if kind == "p-values" and not given("p_values"):
        return "--plot-kind p-values needs --p-values"
    if kind == "accuracy" and given("method") == "forest":
        return "--plot-kind accuracy does not work with --method forest"
    return None
