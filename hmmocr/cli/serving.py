"""Starting a page for the browser."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from hmmocr.errors import HmmocrError
from hmmocr.progress import log

if TYPE_CHECKING:
    from fastapi import FastAPI


@contextmanager
def web_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise HmmocrError(f"This page needs {error.name}. Install hmmocr with the extra web.") from None


def serve_until_interrupted(app: "FastAPI", port: int, host: str | None = None) -> None:
    from hmmocr.web.server import serve

    if host:
        log.info("Anyone who reaches this address can search the index and see its scans. Ctrl-C stops it.")
    else:
        log.info("Open this address, and press Ctrl-C here when you are done:")
    with suppress(KeyboardInterrupt):
        serve(app, port, lambda address: print(address, flush=True), host)
