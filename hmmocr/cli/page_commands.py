"""The commands that need no model."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.cli.options import Data, Jobs, Json, Kind, Out, Overwrite, Regions, Sample, Scheduler
from hmmocr.cli.running import run_or_sample

SUSPECT_BELOW = 0.5  # JSON has them all


def segment(
    data: Data,
    out: Out = None,
    format: Annotated[
        str | None,
        Option(metavar="alto|page|hocr|svg|jsonl", help="Default: by OUT's extension, or the input's, or ALTO."),
    ] = None,
    overlay: Annotated[str | None, Option(metavar="FOLDER", help="Also draw each result over its page.")] = None,
    kind: Kind = "auto",
    regions: Regions = None,
    right_to_left: Annotated[bool, Option("--right-to-left", help="Order columns from the right.")] = False,
    foreground: Annotated[str, Option(metavar="dog|sauvola", help="How ink is told from paper.")] = "dog",
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    sample: Sample = None,
) -> None:
    """Find the text areas and lines of pages."""
    run_or_sample(
        "segment", data, out, sample, format=format, kind=kind, regions=regions or (), right_to_left=right_to_left,
        foreground=foreground, overlay=overlay, overwrite=overwrite, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip


def convert(
    data: Data,
    out: Out = None,
    format: Annotated[
        str | None,
        Option(metavar="alto|page|hocr|pdf|svg|jsonl|tsv|text|pylaia|kraken", help="Default: as for segment."),
    ] = None,
    kind: Kind = "auto",
    regions: Regions = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
) -> None:
    """Write data in another format, or as line images with their texts."""
    with Console() as console:
        hmmocr.convert(
            data, out, format=format, kind=kind, regions=regions or (), overwrite=overwrite, jobs=jobs,
            on_error=console.report, progress=console.progress,
        )  # fmt: skip


def check(
    data: Data,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="Also rank the lines by how wrong their text seems.")
    ] = None,
    kind: Kind = "auto",
    regions: Regions = None,
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Describe a corpus and list its problems. The status is 1 if any would stop training."""
    from hmmocr.checking.alphabet import described

    with Console() as console:
        report = hmmocr.check(data, model=model, kind=kind, regions=regions or (), jobs=jobs, progress=console.progress)
    if as_json:
        print(json.dumps(asdict(report), ensure_ascii=False))
        raise Exit(int(bool(report.errors)))

    def counted(tokens: list[str]) -> str:
        return ", ".join(f"{described(token)} ×{report.alphabet[token]}" for token in tokens)

    facts = asdict(report) | {
        "regions": ", ".join(f"{name} ({count} lines)" for name, count in report.regions.items()),
        "alphabet": f"{len(report.alphabet)}: {' '.join(sorted(filter(str.isprintable, report.alphabet))).strip()}",
        "suspects": [
            f'{own.confidence:.2f} {own.line}: word {own.word_number}, "{own.word}", in: {own.text}'
            for own in report.suspects
            if own.confidence < SUSPECT_BELOW
        ]
        if model
        else None,
        "rare": counted(report.rare),
        "look_alikes": "".join(f"\n  {counted(group)}" for group in report.look_alikes),
    }
    for name, value in facts.items():
        if isinstance(value, list):
            print(f"{name}: {len(value)}", *(f"  {own}" for own in value), sep="\n")
        elif value not in (None, ""):
            print(f"{name.replace('_', ' ').replace('look ', 'look-')}: {value}")
    raise Exit(int(bool(report.errors)))
