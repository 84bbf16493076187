"""The routes."""

import os
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, ConfigDict, FailFast
from starlette.middleware.trustedhost import TrustedHostMiddleware

from ufo_fast import _core
from ufo_fast.fleet.data import Key
from ufo_fast.journal import Journal
from ufo_fast.service.answers import answer, explain_errors, refusal
from ufo_fast.service.commits import GroupCommit
from ufo_fast.service.middleware import Measure, Metrics, RequireToken

TOKEN_VARIABLE = "UFO_FAST_TOKEN"
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


class Body(BaseModel):
    """What is `Any` here is left to the journal, whose refusals say more."""

    model_config = ConfigDict(strict=True, extra="forbid")


class Question(Body):
    row: Any = None
    id: Any = None
    key: Any = None


class Label(Body):
    id: Any
    y: Any
    weight: float = 1.0


class Gradient(Body):
    gradient: Annotated[list[float], FailFast()]
    rounds: int  # As served with the action. It makes a retry safe, and keeps the certificate true.
    key: str | None = None
    key_number: int | None = None


def create_app(
    journal: Journal,
    *,
    token: str | None = None,
    hosts: Sequence[str] = LOOPBACK_HOSTS,
    max_body_size: int | None = None,
) -> FastAPI:
    """The app that serves an open journal. Its caller closes the journal.

    Every request needs the bearer `token`, or else that in `UFO_FAST_TOKEN`, if there is one. Its
    Host header must be one of `hosts`. A body may have 1 MiB, and more for a long gradient.
    """
    template = journal._members.template
    is_learner = isinstance(template, _core.Learner)
    if max_body_size is None:
        max_body_size = 2**20 + (32 * template.dim if is_learner else 0)
    app = FastAPI(
        title="ufo-fast",
        version=_core.__version__,
        max_body_size=max_body_size,
        docs_url=None,  # These two pages load scripts from elsewhere.
        redoc_url=None,
    )
    commit, metrics = GroupCommit(journal), Metrics(journal)
    explain_errors(app)
    if token := token or os.environ.get(TOKEN_VARIABLE):
        app.add_middleware(RequireToken, token=token.encode())
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    app.add_middleware(Measure, requests=metrics.requests, seconds=metrics.seconds)

    @app.post("/predict")
    async def predict(body: Question) -> Response:
        served = await commit(lambda: journal.predict(body.row, id=body.id, key=body.key))
        return answer(prediction=served)

    @app.post("/label")
    async def label(body: Label) -> Response:
        if not hasattr(template, "predict_proba") and _has_boolean(body.y):
            raise TypeError("y must hold numbers, got a boolean")
        learnt = await commit(lambda: journal.label(body.id, body.y, weight=body.weight))
        return answer(learnt=learnt)

    @app.post("/predict_proba")
    async def predict_proba(body: Question) -> Response:
        def serve() -> Response:
            served = journal.predict_proba(body.row, id=body.id, key=body.key)
            with journal._viewing(body.key) as model:
                if model.classes is None:
                    return answer(prediction=served)
                # A repeated id's answer comes from before any later class.
                return answer(prediction=served, classes=model.classes[: served.shape[-1]])

        return await commit(serve)

    def learners_key(text: str | None, number: int | None) -> Key | None:
        """A query has no types, so a key that is a number has a field of its own."""
        if not is_learner:
            raise HTTPException(404, "this route is for a learner; use /predict and /label")
        if text is not None and number is not None:
            raise ValueError("give key or key_number, not both")
        return number if text is None else text

    @app.get("/action")
    async def action(key: str | None = None, key_number: int | None = None) -> Response:
        def serve() -> Response:
            with journal._viewing(learners_key(key, key_number)) as learner:
                return answer(action=learner.predict(), rounds=learner.rounds)

        return await commit(serve)

    @app.post("/gradient")
    async def gradient(body: Gradient) -> Response:
        def learn() -> Response:
            with journal._viewing(key := learners_key(body.key, body.key_number)) as learner:
                rounds = learner.rounds
            if body.rounds != rounds:
                return refusal(409, f"rounds is now {rounds}, got {body.rounds}")
            journal.update(body.gradient, key=key)
            return answer(rounds=rounds + 1)

        return await commit(learn)

    @app.get("/certificate")
    async def certificate(
        strong_convexity: float = 0.0,
        radius: float | None = None,
        key: str | None = None,
        key_number: int | None = None,
    ) -> Response:
        def serve() -> Response:
            with journal._viewing(learners_key(key, key_number)) as learner:
                bound = learner.regret_bound(strong_convexity, radius)
                return answer(regret_bound=bound, rounds=learner.rounds)

        return await commit(serve)

    @app.get("/health")
    async def health() -> Response:
        try:
            return answer(status="ok", pending=journal.pending)
        except (ValueError, RuntimeError) as error:  # It is closed, damaged or in a forked child.
            return refusal(503, str(error))

    @app.get("/metrics")
    async def report_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def _has_boolean(y: Any) -> bool:
    return bool in map(type, y if isinstance(y, list) else [y])
