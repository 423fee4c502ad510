"""The HTTP application: routes, error replies, the size limit and Prometheus metrics."""

import time
from collections.abc import Callable
from functools import partial

import prometheus_client as prometheus
import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rwmeta import limits
from rwmeta.api import LAST_ERASURE, Identity
from rwmeta.errors import RwmetaError
from rwmeta.fields import explain
from rwmeta.service import builds, current, erasures, lineage, promotion, rights, stale, tokens, uploads, volumes
from rwmeta.service.backend import Backend


def _reply(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)


class _Gate:
    """Refuses a request that is too large before any of it is read. Times the others, and names the last erasure."""

    def __init__(self, app: ASGIApp, seconds: prometheus.Histogram) -> None:
        self.app, self.seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, started, status = Headers(raw=scope.get("headers", [])), time.monotonic(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if "status" in message and (erasure := scope.get("state", {}).get("last_erasure")):
                MutableHeaders(scope=message)[LAST_ERASURE] = str(erasure)
            await send(message)

        app = self.app
        if "transfer-encoding" in headers:
            app = _reply(411, "a request needs a Content-Length")
        elif int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            app = _reply(413, f"a request may have at most {limits.REQUEST_BYTES} bytes")
        try:
            await app(scope, receive, noting)
        finally:
            route = getattr(scope.get("endpoint"), "__name__", "none")
            self.seconds.labels(route, status).observe(time.monotonic() - started)


def create_app(backend: Backend, identify: Callable[[str], Identity] | None = None, private: bool = False) -> FastAPI:
    """The one caller of a ``private`` service owns its files, and so holds every right."""
    # The pages that FastAPI would serve load their scripts from the internet.
    app = FastAPI(title="Rackwright metadata service", version="1", docs_url=None, redoc_url=None)
    app.state.backend, app.state.private = backend, private
    app.state.identify = identify or partial(tokens.identify, backend.database)
    for module in (volumes, uploads, builds, current, lineage, stale, promotion, rights, erasures):
        app.include_router(module.router, prefix="/v1")
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    seconds = prometheus.Histogram("rwmeta_request_seconds", "Time to answer", ["route", "status"], registry=registry)
    app.add_middleware(_Gate, seconds=seconds)

    @app.exception_handler(RwmetaError)
    def refuse(_: Request, error: RwmetaError) -> Response:
        return _reply(error.http_status, str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
        return _reply(422, "; ".join(map(explain, error.errors()[:5])))

    @app.exception_handler(sa.exc.OperationalError)
    def ask_again(_: Request, error: sa.exc.OperationalError) -> Response:
        return _reply(503, f"the database failed: {error.orig}")

    @app.get("/healthz", tags=["service"])
    def health() -> str:
        app.state.backend.catch_up()
        return "ok"

    @app.get("/metrics", tags=["service"])
    def metrics() -> Response:
        return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)

    return app
