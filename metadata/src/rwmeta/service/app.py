"""The HTTP application: routes, error replies, the size limit and Prometheus metrics."""

import base64
import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Annotated, Any

import prometheus_client as prometheus
import sqlalchemy as sa
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rwmeta import limits
from rwmeta.api import LAST_ERASURE, PAGE_HEADERS, Identity
from rwmeta.errors import RwmetaError
from rwmeta.fields import explain
from rwmeta.service import tokens
from rwmeta.service.backend import Backend
from rwmeta.service.calls import Caller, last_erasure
from rwmeta.service.routes import API, PAGES, Route, routes_under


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


def _password(request: Request) -> str:
    """A browser gives a token as the password of any name. It does so unasked, so the API does not take that."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and request.scope["path"].startswith(f"{PAGES}/"):
        with suppress(ValueError):
            return base64.b64decode(encoded).decode().partition(":")[2]
    return ""


def _caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    backend = request.app.state.backend
    backend.catch_up()
    identity = request.app.state.identify(bearer.credentials if bearer else _password(request))
    request.state.last_erasure = last_erasure(backend.database)
    outside = backend.outside if "x-forwarded-proto" in request.headers else None
    return Caller(backend.database, outside or backend.store, identity.team, identity.name, owns_all=False)


def _endpoint(route: Route) -> Callable[..., Any]:
    """Return the route's function as FastAPI needs it: with the caller as a dependency."""

    @wraps(route.function)
    def endpoint(**arguments: Any) -> Any:
        answer = route.function(**arguments)
        if route.path.startswith(PAGES):
            return HTMLResponse(answer, headers=PAGE_HEADERS)
        return Response(answer, media_type="application/json") if route.reply else answer

    signature = inspect.signature(route.function)
    call, *others = signature.parameters.values()
    call = call.replace(annotation=Annotated[Caller, Depends(_caller)])
    returned = route.reply or signature.return_annotation
    vars(endpoint)["__signature__"] = signature.replace(parameters=[call, *others], return_annotation=returned)
    return endpoint


def create_app(backend: Backend, identify: Callable[[str], Identity] | None = None) -> FastAPI:
    # The pages that FastAPI would serve load their scripts from the internet.
    app = FastAPI(title="Rackwright metadata service", version="1", docs_url=None, redoc_url=None)
    app.state.backend = backend
    app.state.identify = identify or partial(tokens.identify, backend.database)
    for route in routes_under(API):
        app.add_api_route(route.path, _endpoint(route), methods=[route.method], tags=[route.tag])
    for route in routes_under(PAGES):
        app.add_api_route(route.path, _endpoint(route), include_in_schema=False)
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    seconds = prometheus.Histogram("rwmeta_request_seconds", "Time to answer", ["route", "status"], registry=registry)
    app.add_middleware(_Gate, seconds=seconds)

    @app.exception_handler(RwmetaError)
    def refuse(request: Request, error: RwmetaError) -> Response:
        if error.http_status == 401 and request.scope["path"].startswith(PAGES):
            asking = {"WWW-Authenticate": 'Basic realm="rackwright"'}
            return PlainTextResponse("Give any name, and your token as the password.", 401, asking)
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
