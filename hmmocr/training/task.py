"""From transcribed lines to a tuned model."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from hmmocr.errors import UsageError
from hmmocr.files import PathLike, Paths, check_output, paths_of
from hmmocr.formats.inputs import Data, sources_of
from hmmocr.model import Model, load
from hmmocr.nn.devices import open_device
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, part, silent
from hmmocr.settings import Settings, chosen_settings
from hmmocr.text.tokens import SPACE
from hmmocr.training.builder import ModelBuilder
from hmmocr.training.corpus import LeftOut
from hmmocr.training.history import history_writer
from hmmocr.training.inputs import InputCheck, read_inputs
from hmmocr.training.job import Job
from hmmocr.training.retuning import retune, retuned_settings
from hmmocr.training.time_limit import TimeLimit


def train(
    data: Data = (),
    out: PathLike | None = None,
    *,
    valid: Data | None = None,
    start: Model | PathLike | None = None,
    lm_text: Paths = (),
    lm: Paths = (),
    config: PathLike | None = None,
    skip_bad: bool = False,
    kind: str = "auto",
    regions: Collection[str] = (),
    time_limit: float | str | None = None,
    log: PathLike | None = None,
    device: str = "cpu",
    jobs: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Train a model on `data`, which is anything that `hmmocr.read` takes, and save it to `out` if given.

    The keywords are the options of `hmmocr train`; `settings` are the fields of `Settings`.
    With `out`, a network's training keeps a checkpoint beside it, and the same call resumes from there.
    With a model to `start` from and no `data`, only its LMs, weights and confidences are made anew.
    """
    choices, limit = chosen_settings(config, **settings), TimeLimit.starting_now(time_limit)
    data, valid = list(sources_of(data)), None if valid is None else list(sources_of(valid))
    texts, lms = paths_of(lm_text), paths_of(lm)
    model = None if start is None or start == "scratch" else load(start)
    if model is not None and (data or limit or log):
        raise UsageError("A trained model can take new text, LMs and validation lines, but cannot be trained further.")
    if model is None and not data:
        raise UsageError("Give lines to train on, or a model to start from.")
    chosen = Settings(**choices) if model is None else retuned_settings(model, choices)
    if chosen.emissions == "gmm" and (limit or device != "cpu"):
        raise UsageError(f"{'A time limit' if limit else f'The device {device}'} needs cnn or tandem emissions.")
    open_device(device)
    for path in filter(None, (out, log)):
        check_output(path, [*data, *(valid or ()), *texts, *lms, config])
    checkpoint = None if out is None or model is not None else Path(f"{out}.checkpoint")
    left_out, share = LeftOut(), 0.1 if chosen.emissions == "gmm" else 0.005
    with Workers(jobs) as workers:
        check = InputCheck(chosen, workers, left_out, skip_bad=skip_bad, kind=kind, regions=regions)
        if model is not None:
            model = retune(replace(model, settings=chosen), valid, texts, lms, check, device, progress)
        else:
            inputs = read_inputs(data, valid, texts, lms, check, part(progress, 0, share))
            builder = ModelBuilder(
                limit.affordable(inputs, workers.jobs) if limit else inputs, check.settings, workers, device
            )
            job = Job(
                samples=builder.samples(left_out),
                widths=builder.widths,
                space_unit=builder.units.of_token.get(SPACE),
                settings=builder.settings,
                workers=workers,
                left_out=left_out,
                report=history_writer(log, builder.validate),
                device=device,
                deadline=limit.network_deadline(chosen) if limit else None,
                checkpoint=checkpoint,
            )
            model = builder.build(job, part(progress, share, 1), tuning_share=2 * share)
    if out is not None:
        model.save(out)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    return model
