"""The commands. Each reaches the library through the lazy `hmmocr`, so that `--help` loads none of it."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any

from typer import Argument, Option

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.cli.options import Data, Device, Jobs, Json, Lm, with_settings
from hmmocr.errors import InputError, UsageError
from hmmocr.files import check_output
from hmmocr.progress import log as messages


@with_settings
def train(
    data: Data,
    out: Annotated[str, Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    valid: Annotated[
        list[str] | None, Option(metavar="DATA", help="Lines to tune on. Default: a tenth of the training lines.")
    ] = None,
    start: Annotated[str, Option("--from", metavar="scratch", help="What to start from.")] = "scratch",
    lm_text: Annotated[list[str] | None, Option(metavar="FILE", help="More plain text for the LM.")] = None,
    lm: Lm = None,
    config: Annotated[str | None, Option(metavar="FILE", help="A TOML file of settings. Options override it.")] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Name the bad lines, and train without them.")] = False,
    time_limit: Annotated[str | None, Option(metavar="TIME", help="Finish within this: 90s, 10m, 2h.")] = None,
    log: Annotated[str | None, Option(metavar="FILE", help="Record loss and validation CER as TSV.")] = None,
    device: Device = "cpu",
    jobs: Jobs = None,
    **settings: Any,
) -> None:
    """Train a model on transcribed lines."""
    if start != "scratch":
        raise UsageError("Training can only start from scratch.")
    with Console() as console:
        model = hmmocr.train(
            data, out, valid=valid or None, lm_text=lm_text or (), lm=lm, config=config, skip_bad=skip_bad,
            time_limit=time_limit, log=log, device=device, jobs=jobs, progress=console.progress, **settings,
        )  # fmt: skip
        facts = model.provenance
        messages.info(f"Wrote {out}. Lines: {facts['lines']}. Left out, wholly or in part: {facts['lines_left_out']}.")
        if tuning := facts["tuning"]:
            messages.info(f"On {tuning['lines']} {facts['tuned_on']}: CER {tuning['cer']}%, WER {tuning['wer']}%.")


def recognize(
    data: Data,
    model: Annotated[list[str], Option("--model", "-m", metavar="MODEL", help="A model from `hmmocr train`.")],
    out: Annotated[
        str | None, Option("--out", "-o", metavar="OUT", help="A file or a folder. Default: standard output.")
    ] = None,
    format: Annotated[str | None, Option(metavar="text|tsv|jsonl", help="Default: by OUT's extension.")] = None,
    lm: Lm = None,
    device: Device = "cpu",
    jobs: Jobs = None,
) -> None:
    """Read lines of handwriting."""
    from hmmocr.formats.inputs import iter_pages
    from hmmocr.formats.outputs import check_results_path

    if len(model) > 1:
        raise UsageError("Give one model.")
    check_results_path(out, format, [*data, *model, *filter(None, [lm])])
    n_pages = cache(lambda: sum(1 for _ in iter_pages(data, lambda error: None)))
    with Console() as console:
        pages = hmmocr.recognize_lazily(data, model[0], lm=lm, device=device, jobs=jobs, on_error=console.report)

        def watched() -> Iterator["hmmocr.Page"]:
            done = 0
            for done, page in enumerate(pages, 1):
                if console.is_due:
                    console.progress("Reading", done / max(done, n_pages()))
                yield page
            if not done:  # and earlier results in OUT stay
                raise InputError("No line was read.")

        hmmocr.write(watched(), out, format=format)


def evaluate(
    data: Data,
    model: Annotated[list[str] | None, Option("--model", "-m", metavar="MODEL", help="A model to read with.")] = None,
    hypotheses: Annotated[list[str] | None, Option(metavar="OUT", help="A TSV file of readings.")] = None,
    as_json: Json = False,
    device: Device = "cpu",
    jobs: Jobs = None,
) -> None:
    """Measure character and word error rates."""
    systems = [*(("model", name) for name in model or ()), *(("hypotheses", name) for name in hypotheses or ())]
    if not systems:
        raise UsageError("Give a model (-m) or a file of readings (--hypotheses) to evaluate.")
    for kind, name in systems:
        system: dict[str, Any] = {kind: name}
        with Console() as console:
            rates = hmmocr.evaluate(
                data, **system, device=device, jobs=jobs, on_error=console.report, progress=console.progress
            )
            console.clear()
            counts = f"{rates.lines} lines, {rates.characters} characters, {rates.missing} lines missing"
            plain = f"{name}: CER {rates.cer:.2f}%, WER {rates.wer:.2f}% ({counts})"
            print(json.dumps({"system": name, **vars(rates)}) if as_json else plain)


def info(
    model: Annotated[str, Argument(metavar="MODEL")],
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
    description["alphabet"] = "".join(description["alphabet"])
    description["states"] = sum(description["states"].values())
    for name, value in description.items():
        if isinstance(value, dict):
            print(f"{name}:", *(f"  {key}: {json.dumps(own)}" for key, own in value.items()), sep="\n")
        else:
            print(f"{name}: {value}")
