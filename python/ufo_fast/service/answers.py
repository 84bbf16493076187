"""JSON answers, and the short ones that say why a request failed."""

import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from ufo_fast.journal.rows import dump

LONGEST_DETAIL = 400
log = logging.getLogger("uvicorn.error")


def answer(**fields: Any) -> Response:
    return Response(dump(fields), media_type="application/json")


def refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    if len(cause) > LONGEST_DETAIL:
        cause = f"{cause[: LONGEST_DETAIL // 2]} ... {cause[-LONGEST_DETAIL // 2 + 5 :]}"
    return Response(dump({"detail": cause}), status, headers, "application/json")


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(ValueError)
    @app.exception_handler(TypeError)
    @app.exception_handler(OverflowError)
    async def refused(_: Request, error: Exception) -> Response:
        return refusal(422, str(error))

    @app.exception_handler(KeyError)
    async def unknown(_: Request, error: KeyError) -> Response:
        return refusal(404, str(error.args[0]))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer echoes the input, and so fails on a NaN.
        if isinstance(error.body, bytes):
            return refusal(415, "the body must be JSON, with the Content-Type application/json")
        first = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")

    @app.exception_handler(OSError)
    async def not_stored(_: Request, error: OSError) -> Response:
        log.error("%s", error)
        return refusal(503, str(error.strerror), {"Retry-After": "1"})
