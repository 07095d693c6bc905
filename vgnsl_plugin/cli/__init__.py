"""The `vgnsl` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`; the first line of
its docstring is its help. Heavy imports go inside `run`, so that `--help` is instant.
"""

import argparse
import gc
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from vgnsl_plugin import __version__
from vgnsl_plugin.files import InputError
from vgnsl_plugin.trees.layout import visible

_DESCRIPTION = """To learn what captions say, use objects, phrases, graphs, grade and ground.
The other commands serve parsers, such as VG-NSL, which learns from images and their captions."""
_SUBCOMMANDS = [
    name
    for _, name, _ in pkgutil.iter_modules(__path__)
    if hasattr(import_module(f"{__name__}.{name}"), "add_arguments")
]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake gets a message, no traceback."""
    if argv is None:  # imports and batches make many objects, and little cyclic garbage
        gc.set_threshold(100_000)
    parser = argparse.ArgumentParser(prog="vgnsl", description=_DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _SUBCOMMANDS:
        module = import_module(f"{__name__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run, owns_process=argv is None)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it is in a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            arguments.run(arguments)
    except BrokenPipeError:
        # The reader has left, as `head` does; keep Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not _is_users_mistake(error):
            raise
        _report("error", str(error) or "there is not enough memory")
        return 1
    return 0


def _is_users_mistake(error: Exception) -> bool:
    """Bad input, or a bad config. AllenNLP and Jsonnet are too slow to import for their errors."""
    is_jsonnet = str(error).startswith(("STATIC ERROR", "RUNTIME ERROR"))
    is_config = is_jsonnet or type(error).__name__ == "ConfigurationError"
    return is_config or isinstance(error, InputError | OSError | MemoryError)


def _report(kind: str, message: object) -> None:
    lines = map(visible, str(message).expandtabs().split("\n"))
    print(f"vgnsl: {kind}:", "\n".join(lines), file=sys.stderr)
