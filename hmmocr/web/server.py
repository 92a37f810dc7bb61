"""Serving an app to this machine's own browser, or on request to the public."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Path, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image

from hmmocr.errors import HmmocrError, UsageError
from hmmocr.formats.reports import jpeg
from hmmocr.formats.review_file import Conflict
from hmmocr.progress import log
from hmmocr.spotting.service import NotFound

HOST = "127.0.0.1"
MAX_BODY_BYTES = 1_000_000
MAX_SIDE = 5000
MAX_CONNECTIONS = 1000
STATUSES = {Conflict: 409, NotFound: 404, UsageError: 400}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Number = Annotated[int, Path(ge=0, lt=2**31)]


def new_app(start_page: str, *, is_public: bool = False) -> FastAPI:
    """With the static files, and with errors as messages."""
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(packages=[("hmmocr.web", "static")]))

    @app.get("/", response_class=HTMLResponse)
    def start() -> str:
        return files("hmmocr.web").joinpath("static", start_page).read_text(encoding="utf-8")

    @app.exception_handler(HmmocrError)
    def explain(request: Request, error: HmmocrError) -> Response:
        status = next((own for kind, own in STATUSES.items() if isinstance(error, kind)), 500)
        if is_public and status == 500:  # the message names files
            log.error(str(error))
            return JSONResponse({"detail": "The server cannot open this."}, status)
        return JSONResponse({"detail": str(error)}, status)

    return app


def page_response(scan: Image.Image) -> Response:
    return image_response(jpeg(scan.reduce(-(-max(scan.size) // MAX_SIDE)), 92))


def image_response(content: bytes) -> Response:
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def serve(app: FastAPI, port: int, announce: Callable[[str], None], host: str | None = None) -> None:
    """Until interrupted. Port 0 is any free one.

    With a `host` anyone who reaches it is answered. Without, the address is local and holds a secret.
    """
    try:
        family, *_, address = socket.getaddrinfo(host or HOST, None, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server((address[0], port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError, UnicodeError) as error:
        where = f"Port {port}" + (f" of {host}" if host else "")
        raise HmmocrError(f"{where} cannot be used: {error}. Choose another with --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a short reply waits 40 ms
    port, token = listener.getsockname()[1], "" if host else secrets.token_urlsafe(24)
    hosts, outer = {f"{HOST}:{port}", f"localhost:{port}"}, FastAPI(openapi_url=None)
    outer.mount(f"/{token}", app)

    def is_allowed(request: Request) -> bool:
        asked, given = request.headers.get("host"), f"{request.scope['path']}/".split("/")[1]
        is_ours = asked in hosts and request.headers.get("origin", f"http://{asked}") == f"http://{asked}"
        return not token or (is_ours and secrets.compare_digest(given.encode(errors="replace"), token.encode()))

    @outer.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        size = request.headers.get("content-length", "0" if request.method in ("GET", "HEAD", "OPTIONS") else "")
        if not is_allowed(request):
            response: Response = JSONResponse({"detail": "Use the address that hmmocr printed."}, 403)
        elif not size.isdecimal() or int(size) > MAX_BODY_BYTES:
            response = JSONResponse({"detail": "That request is too large."}, 413)
        else:
            response = await answer(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if host and request.scope["path"].startswith("/iiif/"):  # viewers run on other sites
            response.headers["Access-Control-Allow-Origin"] = "*"
        return response

    shown = f"[{host}]" if ":" in (host or "") else host or HOST
    announce(f"http://{shown}:{port}/{token}{'/' * bool(token)}")
    config = uvicorn.Config(
        outer, log_level="error", proxy_headers=False, limit_concurrency=MAX_CONNECTIONS, server_header=False
    )
    with listener:
        uvicorn.Server(config).run([listener])
