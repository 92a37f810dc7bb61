"""The commands that make ground truth."""

from typing import Annotated

from typer import Option

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.cli.options import (
    Data,
    Device,
    Jobs,
    Kind,
    OneModel,
    Out,
    Overwrite,
    Port,
    Regions,
    Sample,
    Scheduler,
    Symbols,
    Text,
    with_symbols,
)
from hmmocr.cli.running import run_or_sample
from hmmocr.cli.serving import serve_until_interrupted, web_extra
from hmmocr.progress import log


def align(
    data: Data,
    model: OneModel = None,
    out: Out = None,
    format: Annotated[
        str | None,
        Option(
            metavar="tsv|jsonl|alto|page|hocr|pdf|svg|text|kraken|pylaia", help="Default: by OUT's extension, or TSV."
        ),
    ] = None,
    text: Text = None,
    min_confidence: Annotated[
        float | None, Option(metavar="P", help="Write only what is this sure. Default: 0.5 for line sets, else all.")
    ] = None,
    unit: Annotated[str, Option(metavar="lines|words", help="What is kept or left out, and gets an image.")] = "lines",
    spelling: Annotated[str, Option(metavar="page|edition", help="Whose spelling the lines are written in.")] = "page",
    symbols: Symbols = None,
    kind: Kind = "auto",
    regions: Regions = None,
    overwrite: Overwrite = False,
    device: Device = "cpu",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    sample: Sample = None,
) -> None:
    """Tie texts to their images, word by word."""
    run_or_sample(
        "align", data, out, sample, format=format, model=with_symbols(model, symbols), text=text,
        min_confidence=min_confidence, unit=unit, spelling=spelling, kind=kind, regions=regions or (),
        overwrite=overwrite, inputs=[model, symbols], device=device, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip


def review(
    data: Data,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL|none", help="To align and read with. Default: the shipped.")
    ] = None,
    out: Annotated[
        str | None, Option("--out", "-o", metavar="FILE", help="Keeps the edits. Default: DATA.review.")
    ] = None,
    text: Text = None,
    kind: Kind = "auto",
    regions: Regions = None,
    port: Port = 0,
    jobs: Jobs = None,
) -> None:
    """Correct and accept lines in a browser, the least sure first."""
    with web_extra():
        from hmmocr.web.review import review_app
    from hmmocr.review.task import open_review

    with Console() as console:
        session = open_review(
            data, None if model == "none" else hmmocr.load(model), out=out, text=text, kind=kind,
            regions=regions or (), jobs=jobs, on_error=console.report, progress=console.progress,
        )  # fmt: skip
        log.info(f"Edits are saved to {session.file.path}.")
        serve_until_interrupted(review_app(session), port)
