"""The `edutree` command."""

import argparse
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..core.settings import read_settings
from .folder import master_lessons, write_course


def main(argv: list[str] | None = None) -> None:
    """Run the command with these arguments, or with those of the process."""
    ours, for_jupyter = _split_arguments(sys.argv[1:] if argv is None else argv)
    arguments = _parser().parse_args(ours)
    folder = Path(os.path.expanduser(arguments.folder)).absolute()
    if arguments.command == "lab" and find_spec("jupyterlab") is None:
        sys.exit(
            "edutree: this Python has no JupyterLab. Install edutree's `course` extra, or run\n"
            f"    {sys.executable} -m pip install jupyterlab"
        )
    try:
        written = write_course(folder)
    except OSError as error:
        sys.exit(f"edutree: cannot write the course to {folder}: {error.strerror or error}.")
    except ValueError as error:
        sys.exit(f"edutree: {error}")
    print(read_settings().title)
    print(f"{folder}: {len(written)} notebooks written, and no existing file changed.", flush=True)
    if arguments.command == "lab":
        _open_lab(folder, for_jupyter)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edutree", description=read_settings().title)
    parser.add_argument("--version", action="version", version=f"edutree {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser(
        "new",
        help="write your own copy of the course",
        description="Write the lessons to DIR and their solutions to DIR/solutions. "
        "A file that is already there is left alone.",
    )
    new.add_argument("folder", metavar="DIR", help="made if it does not exist")
    lab = commands.add_parser(
        "lab",
        help="open your copy in JupyterLab, writing it first if need be",
        usage="edutree lab [-h] [DIR] [JUPYTER OPTIONS]",
        description="Write whatever DIR lacks of the course, and open it in JupyterLab. "
        "Options that follow, such as --no-browser or --port 9000, go to Jupyter.",
    )
    lab.add_argument(
        "folder", metavar="DIR", nargs="?", default="my-course", help="default: %(default)s"
    )
    return parser


def _split_arguments(argv: list[str]) -> tuple[list[str], list[str]]:
    # argparse would take the 9000 of `lab --port 9000` for the folder.
    if argv[:1] != ["lab"] or {"-h", "--help"} & set(argv):
        return argv, []
    ours = list(takewhile(lambda word: not word.startswith("-"), argv))
    return ours, argv[len(ours) :]


def _open_lab(folder: Path, options: list[str]) -> NoReturn:
    # With -P, a student's own random.py or json.py cannot shadow the module that Jupyter wants.
    command = [sys.executable, "-P", "-m", "jupyterlab", str(folder)]
    command.append(f"--LabApp.default_url=/lab/tree/{master_lessons()[0].name}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    command += options
    if os.name == "posix":
        os.execv(sys.executable, command)
    # Windows cannot replace a process. Wait for Jupyter, and leave Ctrl-C to it.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))
