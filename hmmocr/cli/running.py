"""What the commands that run over a collection share."""

from typing import Any

import hmmocr
from hmmocr.cli.console import Console
from hmmocr.progress import log


def run_or_sample(command: str, data: list[str], out: str | None, sample: int | None, **options: Any) -> None:
    with Console() as console:
        options |= {"on_error": console.report, "progress": console.progress}
        if sample is not None:
            estimate = hmmocr.sample(command, data, sample, out, **options)
            console.clear()
            print(estimate)
            return
        done, unchanged, _ = hmmocr.run(command, data, out, **options)
        if unchanged or command == "index":
            log.info(f"Wrote {out}. Images read: {done}. Unchanged: {unchanged}.")
