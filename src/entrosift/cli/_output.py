"""Where a command's result goes: a terminal, a pipe, a table file or a figure."""

import os
import shutil
import sys
from argparse import Namespace
from io import BytesIO, TextIOWrapper
from typing import Any

from entrosift import io
from entrosift._extras import needing
from entrosift.cli._commands import Report
from entrosift.cli._study import Study
from entrosift.io._errors import naming
from entrosift.io._write import DELIMITERS, extension, replace_file

_DESCRIPTIONS = ("description", "gene_name", "gene_symbol", "symbol", "gene symbol", "name")
_NOT_ON_TERMINAL = ["column", "log10_p"]


def printable(text: str) -> str:
    """One line, in which nothing from a file can steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def check_outputs(arguments: Namespace) -> None:
    """Refuse, before any work, files that could not be written or would destroy the input."""
    if arguments.output is not None:
        _check_target(arguments.output, [*DELIMITERS, ".rnk"], arguments)
        several_lists = arguments.command == "markers" and len(set(arguments.classes or ())) != 1
        if several_lists and extension(arguments.output) == ".rnk":
            raise ValueError("a .rnk file holds one ranked list; choose its class with --classes")
    if arguments.plot is not None:
        with needing("--plot", "plot", "matplotlib"):
            import matplotlib
            from matplotlib.backend_bases import FigureCanvasBase

        matplotlib.use("agg")
        endings = [f".{ending}" for ending in FigureCanvasBase.get_supported_filetypes()]
        _check_target(arguments.plot, endings, arguments)


def _check_target(path: str, endings: list[str], arguments: Namespace) -> None:
    with naming(path):
        if extension(path) not in endings:
            raise ValueError(f"cannot tell the format; end the name with {', '.join(endings)}")
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise ValueError("its folder does not exist")
        for source in filter(None, (arguments.file, arguments.labels)):
            if os.path.exists(path) and os.path.exists(source) and os.path.samefile(path, source):
                raise ValueError("is an input of this command; choose another name")


def deliver(report: Report, study: Study, arguments: Namespace) -> None:
    table = report.table
    described = [name for name in study.gene_annotations if name.lower() in _DESCRIPTIONS]
    for name in described:
        table[name] = study.gene_annotations[name].to_numpy()[table["column"]]
    # The figure comes first, since a pipe that closes early ends the command.
    if arguments.plot is not None:
        picture = BytesIO()
        _figure(report, study, arguments).savefig(
            picture, format=extension(arguments.plot)[1:], dpi=150
        )
        with naming(arguments.plot):
            replace_file(arguments.plot, picture.getvalue())
    if arguments.output is not None and extension(arguments.output) == ".rnk":
        io.write_rnk(table["gene"], report.rnk_score, arguments.output)
    elif arguments.output is not None:
        io.write_table(table, arguments.output)
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe gets UTF-8, as a file does
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    if sys.stdout.isatty():
        _show(report, study, arguments)
    elif arguments.output is None:
        io.write_tsv(table, sys.stdout)


def _figure(report: Report, study: Study, arguments: Namespace) -> Any:
    from entrosift import plot

    if arguments.plot_kind == "p-values":
        return plot.p_values(report.genes)
    if arguments.plot_kind != "accuracy":
        draw = {"genes": plot.top_genes, "heatmap": plot.heatmap, "curve": plot.info_curve}
        return draw[arguments.plot_kind](study.X, study.y, report.genes)  # type: ignore[operator]
    from entrosift.sklearn import accuracy_curve

    most = vars(arguments).get("k") or 50
    curve = accuracy_curve(
        study.X,
        study.y,
        [k for k in (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, most) if k <= most],
        method=report.method,
        groups=study.annotation(arguments.groups),
        random_state=arguments.seed,
        n_jobs=arguments.threads,
        **report.options or {},
    )
    return plot.accuracy(curve)


def _show(report: Report, study: Study, arguments: Namespace) -> None:
    table, most = report.table, arguments.top or report.rows_shown
    shown = table[table["rank"] <= most] if "label" in table else table.head(most).reset_index()
    lines = [study.summary(), report.heading, ""]
    if len(shown):
        lines += _aligned(shown.drop(columns=_NOT_ON_TERMINAL, errors="ignore"))
    if arguments.output is not None:
        lines += ["", f"{len(table):,} rows are in {arguments.output}"]
    elif len(shown) < len(table):
        lines += ["", f"{len(table) - len(shown):,} more rows: use --top N, -o FILE or a pipe"]
    print("\n".join(map(printable, lines)))


def _aligned(frame: Any) -> list[str]:
    columns = []
    for name, values in frame.items():
        style = "{:.4g}" if values.dtype.kind == "f" else "{}"
        cells = [name, *(printable(style.format(value)) for value in values)]
        for row in values.isna().to_numpy().nonzero()[0]:
            cells[row + 1] = ""
        width = max(map(len, cells))
        pad = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([pad(cell, width) for cell in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if frame.columns[-1].lower() not in _DESCRIPTIONS:
        return lines
    # Only a description is cut to fit, never a number.
    numbers = sum(len(column[0]) + 2 for column in columns[:-1])
    room = max(shutil.get_terminal_size().columns, numbers + 20)
    return [line if len(line) <= room else line[: room - 3] + "..." for line in lines]
