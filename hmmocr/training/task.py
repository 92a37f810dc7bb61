"""From transcribed lines to a tuned model."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from hmmocr.emissions.scorer import needs_cpu
from hmmocr.errors import UsageError
from hmmocr.files import PathLike, Paths, check_output, paths_of
from hmmocr.formats.inputs import Data, sources_of
from hmmocr.model import Model
from hmmocr.nn.devices import open_device
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, silent
from hmmocr.settings import Settings, chosen_settings
from hmmocr.training.corpus import LeftOut
from hmmocr.training.fitting import Fitting
from hmmocr.training.inputs import InputCheck
from hmmocr.training.retuning import retune, retuned_settings
from hmmocr.training.self_training import self_train
from hmmocr.training.start import inherited_settings, starting_model
from hmmocr.training.time_limit import TimeLimit


def train(
    data: Data = (),
    out: PathLike | None = None,
    *,
    valid: Data | None = None,
    start: Model | PathLike | None = None,
    text: PathLike | None = None,
    adapt: bool = False,
    language: str = "auto",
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

    The keywords are the options of `hmmocr train`; `settings` are the fields of `Settings`. Training starts from
    the shipped model, unless `start` is another or "scratch". With no `data`, only its LMs, weights and confidences
    are made anew. With `out`, a network's training keeps a checkpoint beside it, and the same call resumes from there.
    """
    choices, limit = chosen_settings(config, **settings), TimeLimit.starting_now(time_limit)
    data, valid = list(sources_of(data)), None if valid is None else list(sources_of(valid))
    texts, lms, labels_itself = paths_of(lm_text), paths_of(lm), adapt or text is not None
    model = starting_model(start, choices)
    if not data and (model is None or limit or log or labels_itself or not (start or valid or texts or lms)):
        raise UsageError("Give lines to train on, or only new text, LMs or validation lines for a model.")
    if (labels_itself or language != "auto") and (model is None or (adapt and text is not None)):
        raise UsageError(
            "--text, --adapt and --language need a network to start from, and the first two exclude each other."
        )
    chosen = (
        Settings(**choices) if model is None else (inherited_settings if data else retuned_settings)(model, choices)
    )
    if chosen.emissions == "gmm" and limit:
        raise UsageError("A time limit needs a network, and a GMM trains in seconds.")
    if chosen.emissions in ("gmm", "mlp"):
        needs_cpu(device)
    open_device(device)
    for path in filter(None, (out, log)):
        check_output(path, [*data, *(valid or ()), *texts, *lms, config, text])
    checkpoint = None if out is None or not data else Path(f"{out}.checkpoint")
    with Workers(jobs) as workers:
        check = InputCheck(chosen, workers, LeftOut(), skip_bad=skip_bad, kind=kind, regions=regions)
        fitting = Fitting(
            check, choices, start is not None, language, valid, texts, lms, limit, log, device, checkpoint
        )
        if model is not None and not data:
            trained = retune(replace(model, settings=chosen), fitting, progress)
        elif model is not None and labels_itself:
            trained = self_train(model, check.pages(data), text, fitting, progress)
        else:
            trained = fitting.fit(model, check.pages(data), progress)
    if out is not None:
        trained.save(out)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    return trained
