"""The commands that search a collection."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.cli.options import (
    Data,
    Device,
    Jobs,
    Kind,
    Language,
    OneModel,
    Port,
    Regions,
    Sample,
    Scheduler,
    Symbols,
    with_symbols,
)
from hmmocr.cli.running import run_or_sample
from hmmocr.cli.serving import serve_until_interrupted, web_extra
from hmmocr.errors import UsageError
from hmmocr.files import check_output
from hmmocr.progress import log
from hmmocr.settings import EXPORT_THRESHOLD, TOP_HITS

Index = Annotated[str, Argument(metavar="INDEX", help="A file from `hmmocr index`.")]
Indexes = Annotated[list[str], Argument(metavar="INDEX", help="Files from `hmmocr index`, or folders of them.")]
Catalogue = Annotated[
    str | None, Option("--catalogue", metavar="FILE.csv", help="Has the columns image, shelfmark and link.")
]


def index(
    data: Data,
    out: Annotated[str, Option("--out", "-o", metavar="INDEX", help="The index to make, or to add to.")],
    model: OneModel = None,
    language: Language = "auto",
    symbols: Symbols = None,
    kind: Kind = "auto",
    regions: Regions = None,
    device: Device = "cpu",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    sample: Sample = None,
) -> None:
    """Make pages searchable. Those that the index has are skipped, unless they have changed."""
    run_or_sample(
        "index", data, out, sample, model=with_symbols(model, symbols), language=language, kind=kind,
        regions=regions or (), device=device, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip


def spot(
    index: Annotated[str, Argument(metavar="INDEX", help="A file from `hmmocr index`, or a folder of them.")],
    words: Annotated[
        list[str] | None, Argument(metavar="WORD", help="Words, or phrases in quotes. * is any letters, and ? is one.")
    ] = None,
    queries: Annotated[str | None, Option(metavar="FILE", help="A query on each line.")] = None,
    like: Annotated[list[str] | None, Option(metavar="IMAGE", help="The image of a word to look for.")] = None,
    top: Annotated[int, Option(metavar="N", help="Hits for each query; 0 for all.")] = TOP_HITS,
    threshold: Annotated[float, Option(metavar="P", help="The least score of a hit.")] = 0.0,
    ignore_case: Annotated[bool, Option("--ignore-case", "-i")] = False,
    ignore_accents: Annotated[bool, Option("--ignore-accents", help="Also takes ſ for s.")] = False,
    fuzzy: Annotated[bool, Option("--fuzzy", help="Also find other spellings, such as Maier for Meyer.")] = False,
    within: Annotated[
        list[str] | None, Option("--in", metavar="FOLDER", help="Only this folder, file or group.")
    ] = None,
    catalogue: Catalogue = None,
    method: Annotated[
        str, Option(metavar="index|filler", help="The filler is the classical baseline. It takes DATA for INDEX.")
    ] = "index",
    model: Annotated[str | None, Option("--model", "-m", metavar="MODEL", help="For --like and the filler.")] = None,
    out: Annotated[str | None, Option("--out", "-o", metavar="OUT", help="A .tsv, .jsonl or .html file.")] = None,
    format: Annotated[str | None, Option(metavar="tsv|jsonl|html", help="Default: by OUT's extension.")] = None,
    jobs: Jobs = None,
) -> None:
    """Find words in an index."""
    from hmmocr.spotting.hits import hits_format
    from hmmocr.spotting.task import read_queries

    if not (words or queries or like):
        raise UsageError("Give a word to find, a file of --queries, or an image to look --like.")
    form = hits_format(out, format)
    if out is not None:
        check_output(out, [index, queries, model, catalogue, *(like or ())])
    with Console("Queries that were not answered") as console:
        hits = hmmocr.spot(
            index, [*(words or ()), *(read_queries(queries) if queries else ())], like=like or (), top=top,
            threshold=threshold, ignore_case=ignore_case, ignore_accents=ignore_accents, fuzzy=fuzzy, within=within,
            catalogue=catalogue, method=method, model=model, jobs=jobs, on_error=console.report,
        )  # fmt: skip
        if hits or not console.n_errors:
            hmmocr.write_hits(hits, out, format=form)


def merge(
    indexes: Indexes,
    out: Annotated[str, Option("--out", "-o", metavar="INDEX", help="The index to make, or to add to.")],
) -> None:
    """Join indexes that were made apart."""
    with Console() as console:
        counts = hmmocr.merge(indexes, out, progress=console.progress)
        log.info(f"Wrote {out}. Images: {counts['pages']}. Lines: {counts['lines']}.")


def export(
    indexes: Indexes,
    out: Annotated[str | None, Option("--out", "-o", metavar="FILE.jsonl", help="Default: standard output.")] = None,
    threshold: Annotated[float, Option(metavar="P", help="The least probability of a word.")] = EXPORT_THRESHOLD,
    catalogue: Catalogue = None,
) -> None:
    """Write the words of an index as JSON Lines, for another search engine."""
    with Console():
        hmmocr.export_index(indexes, out, threshold=threshold, catalogue=catalogue)


def serve(
    index: Index,
    catalogue: Catalogue = None,
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="Answer anyone who reaches this address, such as 0.0.0.0.")
    ] = None,
    port: Port = 0,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Its public address, behind a proxy.")] = None,
) -> None:
    """Search an index in a browser, or from a IIIF viewer."""
    with web_extra():
        from hmmocr.web.search import search_app
    from hmmocr.formats.catalogue import Catalogue as Records
    from hmmocr.spotting.service import Service

    if url is not None and not (host and url.startswith(("http://", "https://"))):
        raise UsageError("--url begins with https:// or http://, and needs --host.")
    with Console():
        service = Service(Path(index), None if catalogue is None else Records(catalogue), is_public=bool(host))
        serve_until_interrupted(search_app(service, url), port, host)
