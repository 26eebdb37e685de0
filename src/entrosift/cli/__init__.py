"""The `entrosift` command."""

import os
import sys
import warnings
from collections.abc import Sequence

from entrosift.cli._arguments import parse
from entrosift.cli._commands import COMMANDS
from entrosift.cli._output import check_outputs, deliver, printable
from entrosift.cli._study import load_study


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    arguments = parse(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            check_outputs(arguments)
            study = load_study(arguments)
            deliver(COMMANDS[arguments.command](study, arguments), study, arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python flushes once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except (ValueError, ImportError) as error:
        _say(f"error: {error}")
        return 1
    except MemoryError as error:
        _say(f"error: out of memory. {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _say(message: str) -> None:
    print(f"entrosift: {printable(message)}", file=sys.stderr)
