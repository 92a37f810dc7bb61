"""Arguments that commands share, and the options that mirror `Settings`."""

from collections.abc import Callable
from dataclasses import fields
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

import hmmocr
from hmmocr.settings import Settings

Data = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA", help="Images, PDF, ALTO, PAGE, manifests, corpora, or folders and ZIP files of these."
    ),
]
OneModel = Annotated[str | None, typer.Option("--model", "-m", metavar="MODEL", help="Default: the shipped model.")]
Language = Annotated[
    str, typer.Option(metavar="CODE", help="Which of a model's LMs to use, such as fr. Auto picks one for each page.")
]
Port = Annotated[int, typer.Option(metavar="N", help="Default: any free one.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", metavar="N", help="Cores to use. Default: all, up to 8.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Let a Dask cluster do the work, such as tcp://node1:8786.")
]
Sample = Annotated[
    int | None, typer.Option(metavar="N", help="Only try N random pages, and estimate time, disk and quality.")
]
Device = Annotated[str, typer.Option(metavar="cpu|cuda", help="Where the network runs.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Lm = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE", help="An ARPA n-gram of characters or of words, one of each, or a model to take them from."
    ),
]
Out = Annotated[
    str | None, typer.Option("--out", "-o", metavar="OUT", help="A file or a folder. Default: standard output.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Let the output replace input files.")]
Kind = Annotated[str, typer.Option(metavar="auto|page|line|word", help="What an image with no layout file shows.")]
Regions = Annotated[
    list[str] | None, typer.Option(metavar="TYPE,...", help="Only zones of these types, such as MainZone.")
]
Lexicon = Annotated[str | None, typer.Option(metavar="FILE", help="Read only these entries, one on each line.")]
LmWeight = Annotated[float | None, typer.Option(metavar="N", help="Default: the model's.")]
InsertionBonus = Annotated[float | None, typer.Option(metavar="N", help="For each character. Default: the model's.")]
Symbols = Annotated[str | None, typer.Option(metavar="FILE", help="Names the columns of CTC posteriors.")]
Text = Annotated[
    str | None,
    typer.Option(metavar="FILE_OR_FOLDER", help="An edition as text, TEI or DOCX: one file, or one for each page."),
]
Reject = Annotated[bool, typer.Option(help="Leave out words that are not in the lexicon, and ink that is no writing.")]


def with_symbols(model: str | None, symbols: str | None) -> Any:
    from hmmocr.formats.posteriors import are_posteriors

    return hmmocr.load_posteriors(model, symbols) if model and symbols and are_posteriors(model) else model


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `**settings` one option for each. An option that is not given is None."""
    own = [each for each in signature(command).parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
    for setting in fields(Settings):
        rule, default = setting.metadata, setting.default
        shown = ",".join(default) if isinstance(default, tuple) else default
        option = typer.Option(
            metavar="|".join(rule.get("choices", ())) or ("N" if "kind" in rule else "STEPS"),
            help=rule["about"] if default is None else f"{rule['about']} Default: {shown}.",
        )
        annotation: Any = Annotated[rule.get("kind", str) | None, option]
        own.append(Parameter(setting.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = signature(command).replace(parameters=own)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in own}
    return command
