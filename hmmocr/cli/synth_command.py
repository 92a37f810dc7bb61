"""The command that makes training lines from text."""

from typing import Annotated

from typer import Argument, Option

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.cli.options import Jobs
from hmmocr.progress import log


def synth(
    text: Annotated[list[str], Argument(metavar="TEXT", help="Plain text, or transcribed DATA.")],
    out: Annotated[str, Option("--out", "-o", metavar="FOLDER", help="Gets the images and lines.tsv.")],
    font: Annotated[
        list[str] | None, Option(metavar="FILE_OR_FOLDER", help="Fonts to use. Default: hmmocr's own.")
    ] = None,
    lines: Annotated[int | None, Option(metavar="N", help="Cut the text short, or repeat it. Default: once.")] = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the lines of an earlier run.")] = False,
    jobs: Jobs = None,
) -> None:
    """Write a text in handwriting fonts, as lines to train on."""
    with Console("Lines that could not be written") as console:
        manifest = hmmocr.synth(
            text, out, fonts=font, lines=lines, seed=seed, overwrite=overwrite, jobs=jobs, on_error=console.report,
            progress=console.progress,
        )  # fmt: skip
        log.info(f"Wrote {manifest}.")
