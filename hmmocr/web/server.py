"""Serving an app to this machine's own browser, and to no one else."""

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

HOST = "127.0.0.1"
MAX_BODY_BYTES = 1_000_000
MAX_SIDE = 5000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Number = Annotated[int, Path(ge=0, lt=2**31)]


def new_app(start_page: str) -> FastAPI:
    """With the static files, and with errors as messages."""
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(packages=[("hmmocr.web", "static")]))

    @app.get("/", response_class=HTMLResponse)
    def start() -> str:
        return files("hmmocr.web").joinpath("static", start_page).read_text(encoding="utf-8")

    @app.exception_handler(HmmocrError)
    def explain(request: Request, error: HmmocrError) -> Response:
        status = 409 if isinstance(error, Conflict) else 400 if isinstance(error, UsageError) else 500
        return JSONResponse({"detail": str(error)}, status)

    return app


def page_response(scan: Image.Image) -> Response:
    return image_response(jpeg(scan.reduce(-(-max(scan.size) // MAX_SIDE)), 92))


def image_response(content: bytes) -> Response:
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def serve(app: FastAPI, port: int, announce: Callable[[str], None]) -> None:
    """Until interrupted. The address holds a secret, without which nothing is answered. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise HmmocrError(f"Port {port} cannot be used: {error}. Choose another with --port.") from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    hosts, outer = {f"{HOST}:{port}", f"localhost:{port}"}, FastAPI(openapi_url=None)
    outer.mount(f"/{token}", app)

    @outer.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host, given = request.headers.get("host"), f"{request.scope['path']}/".split("/")[1]
        is_ours = host in hosts and request.headers.get("origin", f"http://{host}") == f"http://{host}"
        size = request.headers.get("content-length", "0" if request.method == "GET" else "")
        if not (is_ours and secrets.compare_digest(given.encode(errors="replace"), token.encode())):
            response: Response = JSONResponse({"detail": "Use the address that hmmocr printed."}, 403)
        elif not size.isdecimal() or int(size) > MAX_BODY_BYTES:
            response = JSONResponse({"detail": "That request is too large."}, 413)
        else:
            response = await answer(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    announce(f"http://{HOST}:{port}/{token}/")
    with listener:
        uvicorn.Server(uvicorn.Config(outer, log_level="error", proxy_headers=False)).run([listener])
