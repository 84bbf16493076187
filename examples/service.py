"""A web service around one learner, which survives restarts.

    python examples/service.py --state learner.ufo --dim 3

It needs `fastapi` and `uvicorn`, and listens on loopback. See docs/service.md.
"""

import argparse
import logging
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict

import ufo_fast as uf

log = logging.getLogger("uvicorn.error")


class Feedback(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    gradient: list[float]
    rounds: int | None = None  # as served with the action; if given, a late gradient is refused


def resume(path: Path, dim: int) -> uf.Learner:
    """The saved learner, or a new one. A damaged file is an error, never a fresh start."""
    try:
        learner = uf.load(path)
    except FileNotFoundError:
        learner = uf.AutoUFO(uf.Ball(dim))
        learner.save(path)  # A path that cannot be written should fail now.
    if not isinstance(learner, uf.Learner) or learner.dim != dim:
        raise ValueError(f"expected a learner of dimension {dim}, found {learner!r}")
    return learner


@contextmanager
def checkpoints(learner: uf.Learner, path: Path, seconds: float) -> Iterator[None]:
    """Save every so many seconds, and on the way out."""
    stopping = threading.Event()
    saved_rounds = learner.rounds

    def save_if_changed() -> None:
        nonlocal saved_rounds
        if (rounds := learner.rounds) != saved_rounds:
            learner.save(path)
            saved_rounds = rounds

    def save_periodically() -> None:
        while not stopping.wait(seconds):
            try:
                save_if_changed()
            except OSError as error:
                log.error("The checkpoint failed, and will be tried again: %s", error)

    saver = threading.Thread(target=save_periodically, daemon=True)
    saver.start()
    try:
        yield
    finally:
        stopping.set()
        saver.join()  # Otherwise an older state could replace the last one.
        save_if_changed()


def create_app(learner: uf.Learner, path: Path, seconds: float) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # On SIGTERM, uvicorn finishes the open requests before it leaves this block.
        with checkpoints(learner, path, seconds):
            yield

    app = FastAPI(title="ufo-fast", lifespan=lifespan)

    # These handlers never await, so no other request comes between their calls on the learner.
    @app.get("/action")
    async def serve_action() -> dict[str, object]:
        return {"action": learner.predict().tolist(), "rounds": learner.rounds}

    @app.post("/gradient")
    async def take_gradient(feedback: Feedback) -> dict[str, object]:
        if feedback.rounds not in (None, learner.rounds):
            raise HTTPException(409, f"rounds is now {learner.rounds}, got {feedback.rounds}")
        learner.update(feedback.gradient)
        return {"rounds": learner.rounds}

    @app.get("/certificate")
    async def report_certificate(strong_convexity: float = 0.0) -> dict[str, object]:
        return {"regret_bound": learner.regret_bound(strong_convexity), "rounds": learner.rounds}

    @app.exception_handler(ValueError)
    @app.exception_handler(OverflowError)
    async def explain_refusal(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    async def explain_bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer echoes the input, and so fails on a NaN.
        first = error.errors()[0]
        return JSONResponse({"detail": f"{list(first['loc'])}: {first['msg']}"}, 422)

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve one AutoUFO learner on the unit ball.")
    parser.add_argument("--state", type=Path, default="learner.ufo", help="the checkpoint file")
    parser.add_argument("--dim", type=int, default=3)
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one")
    parser.add_argument("--checkpoint-seconds", type=float, default=5.0)
    options = parser.parse_args()
    if not 0 < options.checkpoint_seconds <= threading.TIMEOUT_MAX:
        parser.error("--checkpoint-seconds must be positive and finite")
    try:
        learner = resume(options.state, options.dim)
    except (OSError, ValueError) as error:
        parser.exit(1, f"Cannot start from {options.state}: {error}\n")
    app = create_app(learner, options.state, options.checkpoint_seconds)
    uvicorn.run(
        app, host="127.0.0.1", port=options.port, access_log=False, timeout_graceful_shutdown=5
    )


if __name__ == "__main__":
    main()
