"""The commands that compare systems."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.cli.options import (
    Data,
    Device,
    InsertionBonus,
    Jobs,
    Json,
    Kind,
    Language,
    Lexicon,
    Lm,
    LmWeight,
    Regions,
    Reject,
    Symbols,
    with_symbols,
)
from hmmocr.errors import UsageError
from hmmocr.files import check_output, output_file

FORMATS = {".txt": "table", ".json": "json", ".jsonl": "json", ".md": "markdown", ".tex": "latex"}


def evaluate(
    data: Data,
    model: Annotated[
        list[str] | None, Option("--model", "-m", metavar="MODEL", help="Models or CTC posteriors to read with.")
    ] = None,
    hypotheses: Annotated[
        list[str] | None, Option(metavar="OUT", help="Readings as TSV, ALTO, PAGE, text files or a PyLaia table.")
    ] = None,
    combine: Annotated[bool, Option("--combine", help="Also score the vote of all models.")] = False,
    keywords: Annotated[
        str | None, Option(metavar="FILE", help="Score the spotting of these. Hypotheses are then indexes or hits.")
    ] = None,
    ignore_case: Annotated[bool, Option("--ignore-case")] = False,
    ignore_punctuation: Annotated[bool, Option("--ignore-punctuation")] = False,
    unicode: Annotated[str, Option(metavar="NFC|NFD|NFKC|NFKD", help="The form in which texts are compared.")] = "NFC",
    vocabulary: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Whose words count as known. Default: the first model's.")
    ] = None,
    details: Annotated[bool, Option("--details", help="Add errors by group, by vocabulary and by character.")] = False,
    out: Annotated[str | None, Option("--out", "-o", metavar="FILE", help="Default: standard output.")] = None,
    format: Annotated[
        str | None, Option(metavar="table|json|markdown|latex", help="Default: by FILE's extension.")
    ] = None,
    as_json: Json = False,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a page with plots and lines.")] = None,
    language: Language = "auto",
    lm: Lm = None,
    lexicon: Lexicon = None,
    lm_weight: LmWeight = None,
    insertion_bonus: InsertionBonus = None,
    symbols: Symbols = None,
    reject: Reject = True,
    kind: Kind = "auto",
    regions: Regions = None,
    device: Device = "cpu",
    jobs: Jobs = None,
) -> None:
    """Measure error rates, or how well keywords are found."""
    from hmmocr.evaluation import tables
    from hmmocr.evaluation.keywords import spotting_table

    form = format or ("json" if as_json else FORMATS.get(Path(out or "-.txt").suffix.lower(), ""))
    if form not in FORMATS.values():
        raise UsageError(
            f"Give a format (table, json, markdown or latex), or a file that ends in {', '.join(FORMATS)}."
        )
    if combine and (keywords or len(model or ()) < 2):
        raise UsageError("--combine needs several models, and no keywords.")
    if keywords and (lm or lexicon or ignore_case or ignore_punctuation or lm_weight or insertion_bonus):
        raise UsageError("--keywords scores an index with its defaults. Give other hits as --hypotheses.")
    for path in filter(None, (out, report)):
        check_output(
            path, [*data, *(model or ()), *(hypotheses or ()), *(lm or ()), *(vocabulary or ()), lexicon, keywords]
        )
    models: dict[str, Any] = {name: with_symbols(name, symbols) for name in model or ()}
    models |= {"combined": list(models.values())} if combine else {} if model or hypotheses else {"shipped model": None}
    with Console() as console:
        shared: dict[str, Any] = {"language": language, "kind": kind, "regions": regions or (), "device": device}
        shared |= {"jobs": jobs, "on_error": console.report}
        if keywords:
            sources = [{"model": own, "name": name} for name, own in models.items()]
            sources += [{"hits": own} for own in hypotheses or ()]
            results = [hmmocr.evaluate_spotting(data, keywords, **own, **shared) for own in sources]
            plain, listed = lambda: [own.plain() for own in results], lambda: [spotting_table(results)]
        else:
            comparison = hmmocr.compare(
                data, models=models, hypotheses=hypotheses or (), ignore_case=ignore_case,
                ignore_punctuation=ignore_punctuation, unicode=unicode, vocabulary=vocabulary or (), lm=lm,
                lexicon=lexicon, lm_weight=lm_weight, insertion_bonus=insertion_bonus, reject=reject,
                progress=console.progress, **shared,
            )  # fmt: skip
            plain, listed = (
                lambda: list(map(comparison.plain, comparison.systems)),
                lambda: [tables.summary(comparison), *(tables.details(comparison) if details else ())],
            )
        console.clear()
        with output_file(out) as file:
            file.write(tables.json_lines(plain()) if form == "json" else tables.spelled(listed(), form))
        if report is not None:
            from hmmocr.evaluation.report import write_comparison, write_spotting

            write_spotting(results, report) if keywords else write_comparison(comparison, report)


def experiment(
    file: Annotated[str, Argument(metavar="FILE.toml", help="The data, the folds and the systems.")],
    out: Annotated[str | None, Option("--out", "-o", metavar="FOLDER", help="Default: FILE-results.")] = None,
    device: Device = "cpu",
    jobs: Jobs = None,
) -> None:
    """Train and score a grid of systems over folds and seeds. Finished runs are used again."""
    from hmmocr.evaluation.tables import summary

    with Console() as console:
        comparison = hmmocr.experiment(file, out, device=device, jobs=jobs, progress=console.progress)
    print(summary(comparison).spelled("table"), end="")
