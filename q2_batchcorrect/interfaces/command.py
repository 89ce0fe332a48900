"""The `batchcorrect` command, for plain files. It imports the engine only to run it."""

import argparse
import atexit
import gc
import logging
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from q2_batchcorrect.errors import DesignWarning, InputError
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import Action
from q2_batchcorrect.spec.version import __version__

_TABLE_FORMATS = "TSV, CSV (either may be gzipped), Excel, BIOM or .qza, with samples in rows or in columns."
_FILE_FORMATS = {
    **dict.fromkeys(("counts", "abundances", "any_abundances", "any_table", "values", "correctable"), _TABLE_FORMATS),
    **dict.fromkeys(("betas", "methylated", "coverage"), "TSV, CSV (either may be gzipped) or Excel."),
    "distance_matrix": "A square table with sample IDs, as QIIME 2 exports it; or, with --metric, a table of features.",
    "model": "Its folder.",
    "metadata": "TSV, CSV or Excel, with a row for each sample; QIIME 2 metadata works as it is.",
    "phylogeny": "Newick.",
    "taxonomy": "A table of feature IDs and their lineages, as QIIME 2 exports it.",
    "distances": "Square tables with sample IDs, as QIIME 2 exports them.",
}
_METAVARS = {int: "N", float: "N"}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments and arguments[0] in ACTIONS:
        arguments[0] = ACTIONS[arguments[0]].command
    parser, commands = build_parsers()
    if arguments and arguments[0] in commands:  # Only a parser without subcommands takes files among the options.
        given = vars(commands[arguments[0]].parse_intermixed_args(arguments[1:]))
    else:
        given = vars(parser.parse_args(arguments))
    action = given.pop("action")
    folder = given.pop("output_dir")
    overwrite = given.pop("overwrite")
    paths = {port.name: path for port in action.inputs if (path := given.pop(port.name, None))}

    def job() -> str:
        from q2_batchcorrect.interfaces.job import run_job

        return run_job(action, paths, given, folder, overwrite)

    return run_for_user(job)


def run_for_user(job: Callable[[], str]) -> int:
    """Print what the job returns, or why it failed, without a traceback. Returns the exit status."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("q2_batchcorrect").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a cancelled job cleans up too.
    gc.set_threshold(100_000)  # Imports and figures make many objects and little garbage.
    atexit.register(gc.freeze)  # Python would search them all for garbage on its way out.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DesignWarning)  # They are among the notes.
            print(job())
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename or 'Stopped'}: {error.strerror or error}. Nothing was written.")
    except KeyboardInterrupt:
        return _fail("Interrupted. Nothing was written.", status=130)
    return 0


def build_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The program's, and each command's own."""
    parser = argparse.ArgumentParser(
        prog="batchcorrect",
        description="Remove batch effects (sequencing run, plate, study) from a table, and see whether it worked.",
        epilog="For an action's options: batchcorrect ACTION --help",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for action in ACTIONS.values():
        heading = action.title if action.title.endswith("?") else f"{action.title}."
        command = commands.add_parser(
            action.command,
            help=_escaped(action.title),
            description=f"{heading} {action.description}",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        _add_arguments(command, action)
    return parser, commands.choices


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_arguments(command: argparse.ArgumentParser, action: Action) -> None:
    command.set_defaults(action=action, overwrite=False)
    for port in action.inputs:
        settings: dict[str, Any] = {"type": Path, "help": _escaped(f"{port.help} {_FILE_FORMATS[port.kind]}")}
        if port.is_list:
            settings["nargs"] = "+"
        if port is action.inputs[0] and any(other.kind == "coverage" for other in action.inputs):
            settings["help"] += " Or a folder of Bismark coverage files, one for each sample."
        if port.kind == "coverage" and not port.optional:  # Such a folder holds it.
            settings |= {"nargs": "?", "default": None}
        if port.optional:
            command.add_argument(flag(port.name), metavar="FILE", **settings)
        else:
            command.add_argument(port.name, **settings)
    for option in describe(action.options):
        command.add_argument(flag(option.name), required=option.required, **_option_settings(option))
    command.add_argument("--output-dir", type=Path, required=True, metavar="FOLDER", help="Where to write the results.")
    command.add_argument(
        "--overwrite",
        action="store_true",
        default=False,
        help="Replace an earlier run there. No other file is touched.",
    )


def _option_settings(option: Option) -> dict[str, Any]:
    if option.kind is bool:
        switch = argparse.BooleanOptionalAction if option.default else "store_true"
        return {"action": switch, "help": _escaped(option.help)}
    help = option.help
    if option.choices:
        help += f" Choices: {', '.join(option.choices)}."
    if not option.required and option.default is not None:
        help += f" Default: {option.default}."
    metavar = "COLUMN" if option.names_columns else _METAVARS.get(option.kind, "NAME")
    parsing = {"nargs": "+", "action": "extend"} if option.kind is list else {"type": option.kind}
    return {"help": _escaped(help), "metavar": metavar, **parsing}


def _escaped(help: str) -> str:
    return help.replace("%", "%%")


def _fail(message: str, status: int = 1) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
