"""From transcribed lines to a tuned model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hmmocr.errors import UsageError
from hmmocr.files import PathLike, check_output
from hmmocr.formats.inputs import Data, sources_of
from hmmocr.model import Model
from hmmocr.nn.devices import open_device
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, part, silent
from hmmocr.settings import settings_from
from hmmocr.training.builder import ModelBuilder
from hmmocr.training.corpus import LeftOut
from hmmocr.training.history import history_writer
from hmmocr.training.inputs import read_inputs
from hmmocr.training.job import Job
from hmmocr.training.time_limit import TimeLimit


def train(
    data: Data,
    out: PathLike | None = None,
    *,
    valid: Data | None = None,
    lm_text: PathLike | Sequence[PathLike] = (),
    lm: PathLike | None = None,
    config: PathLike | None = None,
    skip_bad: bool = False,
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
    """
    chosen, limit = settings_from(config, **settings), TimeLimit.starting_now(time_limit)
    if chosen.emissions == "gmm" and (limit or device != "cpu"):
        raise UsageError(f"{'A time limit' if limit else f'The device {device}'} needs cnn or tandem emissions.")
    open_device(device)
    lm_text = [lm_text] if isinstance(lm_text, str | os.PathLike) else list(lm_text)
    if lm_text and lm is not None:
        raise UsageError("Give either text to estimate an LM from or a finished LM, not both.")
    data, valid = list(sources_of(data)), None if valid is None else list(sources_of(valid))
    sources = [*data, *(valid or ()), *lm_text, lm, config]
    for path in filter(None, (out, log)):
        check_output(path, sources)
    checkpoint = None if out is None else Path(f"{out}.checkpoint")
    left_out, share = LeftOut(), 0.1 if chosen.emissions == "gmm" else 0.005
    with Workers(jobs) as workers:
        inputs = read_inputs(
            data, valid, lm_text, lm,
            skip_bad=skip_bad, settings=chosen, workers=workers, left_out=left_out, progress=part(progress, 0, share),
        )  # fmt: skip
        if limit:
            inputs = limit.affordable(inputs, workers.jobs)
        builder = ModelBuilder(inputs, chosen, workers, device)
        job = Job(
            samples=builder.samples(left_out),
            unit_widths=builder.widths.unit_columns,
            settings=chosen,
            workers=workers,
            left_out=left_out,
            report=history_writer(log, builder.validate),
            device=device,
            deadline=limit.network_deadline(chosen) if limit else None,
            checkpoint=checkpoint,
        )
        model = builder.build(job, part(progress, share, 1), tuning_share=2 * share)
    if out is not None and checkpoint is not None:
        model.save(out)
        checkpoint.unlink(missing_ok=True)
    return model
