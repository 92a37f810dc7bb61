"""The `hmmocr` command, and what its failures look like."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from hmmocr import __version__
from hmmocr.cli import bench_commands, commands, page_commands, search_commands, synth_command, truth_commands
from hmmocr.errors import HmmocrError, UsageError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(commands.train, commands.recognize, bench_commands.evaluate, bench_commands.experiment),
    *(page_commands.segment, page_commands.convert, page_commands.check),
    *(truth_commands.align, truth_commands.review),
    *(search_commands.index, search_commands.spot, search_commands.serve),
    *(search_commands.merge, search_commands.export),
    *(synth_command.synth, commands.lm, commands.info),
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hmmocr {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Read handwriting with hidden Markov models."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads are never used, and spin at start-up
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts of files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="hmmocr")
        finally:
            sys.stdout.flush()
    except HmmocrError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:  # such as a full disk behind standard output
        if not isinstance(error, BrokenPipeError):
            print(f"{error.filename or 'The output'} cannot be used: {error.strerror or error}.", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        sys.exit(1)
