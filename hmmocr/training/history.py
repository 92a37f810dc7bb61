"""The log of a run: a TSV file with the loss and the validation CER after each stage."""

import time
from collections.abc import Callable
from pathlib import Path

from hmmocr.errors import HmmocrError
from hmmocr.files import PathLike
from hmmocr.training.job import OpticalModel, Report

HEADER = "seconds\tstage\tloss\tvalid_cer\n"


def history_writer(path: PathLike | None, validate: Callable[[OpticalModel], float | None]) -> Report:
    """Rows are appended, so a resumed run keeps the rows of its first part."""
    started = time.monotonic()

    def report(stage: str, loss: float, model: Callable[[], OpticalModel]) -> None:
        if path is None:
            return
        cer = validate(model())
        row = f"{time.monotonic() - started:.1f}\t{stage}\t{loss:.4f}\t{'' if cer is None else f'{cer:.2f}'}\n"
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with open(path, "a", encoding="utf-8") as file:
                file.write(row if file.seekable() and file.tell() else HEADER + row)
        except OSError as error:
            raise HmmocrError(f"{path} cannot be written: {error.strerror}.") from None

    return report
