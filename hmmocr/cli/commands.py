"""The commands. Each reaches the library through the lazy `hmmocr`, so that `--help` loads none of it."""

import json
from dataclasses import asdict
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
    Out,
    Overwrite,
    Regions,
    Reject,
    Sample,
    Scheduler,
    Symbols,
    Text,
    with_settings,
    with_symbols,
)
from hmmocr.cli.running import run_or_sample
from hmmocr.errors import UsageError
from hmmocr.files import check_output
from hmmocr.progress import log as messages


@with_settings
def train(
    out: Annotated[str, Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    data: Annotated[
        list[str] | None, Argument(metavar="DATA", help="Transcribed pages, lines or single items.")
    ] = None,
    valid: Annotated[
        list[str] | None, Option(metavar="DATA", help="Lines to tune on. Default: a tenth of the training lines.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL|scratch", help="What to start from. Default: the shipped model.")
    ] = None,
    text: Text = None,
    adapt: Annotated[bool, Option("--adapt", help="With no text at all: learn from the surest readings.")] = False,
    language: Language = "auto",
    lm_text: Annotated[list[str] | None, Option(metavar="FILE", help="More plain text for the LM.")] = None,
    lm: Lm = None,
    config: Annotated[str | None, Option(metavar="FILE", help="A TOML file of settings. Options override it.")] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Name the bad lines, and train without them.")] = False,
    kind: Kind = "auto",
    regions: Regions = None,
    time_limit: Annotated[str | None, Option(metavar="TIME", help="Finish within this: 90s, 10m, 2h.")] = None,
    log: Annotated[str | None, Option(metavar="FILE", help="Record loss and validation CER as TSV.")] = None,
    device: Device = "cpu",
    jobs: Jobs = None,
    **settings: Any,
) -> None:
    """Train a model on transcribed lines, on an edition, or on its own readings."""
    with Console() as console:
        model = hmmocr.train(
            data or (), out, valid=valid or None, start=start, text=text, adapt=adapt, language=language,
            lm_text=lm_text, lm=lm, config=config, skip_bad=skip_bad, kind=kind, regions=regions or (),
            time_limit=time_limit, log=log, device=device, jobs=jobs, progress=console.progress, **settings,
        )  # fmt: skip
        facts = model.provenance
        messages.info(f"Wrote {out}. Lines: {facts['lines']}. Left out, wholly or in part: {facts['lines_left_out']}.")
        if tuning := facts["tuning"]:
            rates = (
                f"accuracy {tuning['accuracy']}%" if model.classifies else f"CER {tuning['cer']}%, WER {tuning['wer']}%"
            )
            messages.info(f"On {tuning['lines']} {facts['tuned_on']}: {rates}.")


def recognize(
    data: Data,
    model: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="MODEL", help="A model or CTC posteriors; several vote. Default: the shipped."),
    ] = None,
    out: Out = None,
    format: Annotated[
        str | None, Option(metavar="text|tsv|jsonl|alto|page|hocr|pdf|svg|slf", help="Default: by OUT's extension.")
    ] = None,
    language: Language = "auto",
    lm: Lm = None,
    lexicon: Lexicon = None,
    lm_weight: LmWeight = None,
    insertion_bonus: InsertionBonus = None,
    symbols: Symbols = None,
    reject: Reject = True,
    n_best: Annotated[
        int | None, Option(metavar="N", help="Write each line's N best texts, as TSV or JSON Lines.")
    ] = None,
    kind: Kind = "auto",
    regions: Regions = None,
    overwrite: Overwrite = False,
    device: Device = "cpu",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    sample: Sample = None,
) -> None:
    """Read pages, lines or single items."""
    from hmmocr.formats.posteriors import are_posteriors

    if not model and len(data) == 1 and are_posteriors(data[0]):
        data, model = [], data
    run_or_sample(
        "recognize", data, out, sample, format=format, model=[with_symbols(own, symbols) for own in model or ()],
        language=language, lm=lm, lexicon=lexicon, lm_weight=lm_weight, insertion_bonus=insertion_bonus, reject=reject,
        n_best=n_best, kind=kind, regions=regions or (), overwrite=overwrite, inputs=[*(model or ()), symbols],
        device=device, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip


def lm(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE", help="Plain text, transcribed DATA, or ARPA files to mix, prune or test.")
    ],
    out: Annotated[
        str | None, Option("--out", "-o", metavar="FILE", help="The ARPA file to write; .gz packs it.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="characters|words", help="Default: the ARPA files', else characters.")
    ] = None,
    order: Annotated[int | None, Option(metavar="N", help="Default: 6 for characters, 3 for words.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="Keep the most frequent; the rest are <unk>.")] = None,
    prune: Annotated[
        float | None, Option(metavar="SHARE", help="Drop n-grams that change the perplexity by less, such as 1e-7.")
    ] = None,
    interpolate: Annotated[bool, Option("--interpolate", help="Mix a model of each SOURCE; do not pool them.")] = False,
    valid: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Held-out text, for the weights and the perplexity.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Estimate, interpolate, prune and test n-gram language models."""
    if out is None and not valid:
        raise UsageError("Give a file to write (-o), or held-out text to test on (--valid).")
    with Console() as console:
        report = hmmocr.estimate_lm(
            sources, out, unit=unit, order=order, max_tokens=max_tokens, prune=prune, interpolate=interpolate,
            valid=valid or None, progress=console.progress,
        )  # fmt: skip
    facts = {name: value for name, value in asdict(report).items() if value is not None}
    print(json.dumps(facts) if as_json else "\n".join(f"{name}: {value}" for name, value in facts.items()))


def info(
    model: Annotated[str | None, Argument(metavar="MODEL", help="Default: the shipped model.")] = None,
    as_json: Json = False,
    arpa: Annotated[str | None, Option(metavar="FILE", help="Also write the model's LM in ARPA format.")] = None,
) -> None:
    """Describe a model."""
    loaded = hmmocr.load(model)
    if arpa is not None:
        check_output(arpa, [model])
        loaded.save_arpa(arpa)
    description = hmmocr.info(loaded)
    if as_json:
        print(json.dumps(description, ensure_ascii=False))
        return
    description["alphabet"] = (" " if loaded.script.classes else "").join(description["alphabet"])
    description["states"] = sum(description["states"].values())
    for name, value in description.items():
        if isinstance(value, dict):
            print(f"{name}:", *(f"  {key}: {json.dumps(own)}" for key, own in value.items()), sep="\n")
        else:
            print(f"{name}: {value}")
