"""What happens around every request: the token's check, and the metrics."""

import hmac
import time
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ufo_fast.journal import Journal
from ufo_fast.service.answers import refusal

SECONDS = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5]


@dataclass
class RequireToken:
    """It comes before the body is read, which a dependency would not."""

    app: ASGIApp
    token: bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http":
            scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if not (scheme.lower() == b"bearer" and hmac.compare_digest(token, self.token)):
                cause = "the Authorization header must hold the service's bearer token"
                app = refusal(401, cause, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)


class Measure:
    """Its labels are routes and statuses, so nothing that a client wrote gets into a metric."""

    def __init__(self, app: ASGIApp, requests: Counter, seconds: Histogram) -> None:
        self.app, self.requests, self.seconds = app, requests, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        status, start = 500, time.perf_counter()

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, note_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self.requests.labels(route, status).inc()
            self.seconds.labels(route).observe(time.perf_counter() - start)


class Metrics(Collector):
    """One app's metrics. The journal's counts outlive a restart."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self.registry = journal, CollectorRegistry()
        self.registry.register(self)
        self.requests = Counter(
            "ufo_requests", "Requests answered", ["route", "status"], registry=self.registry
        )
        self.seconds = Histogram(
            "ufo_request_seconds",
            "Time to answer",
            ["route"],
            registry=self.registry,
            buckets=SECONDS,
        )

    def collect(self) -> list[Metric]:
        journal = self.journal
        return [
            GaugeMetricFamily("ufo_pending", "Rows that wait for feedback", journal.pending),
            CounterMetricFamily("ufo_learnt", "Labels learnt", journal.learnt),
            CounterMetricFamily("ufo_expired", "Rows that expired unlabelled", journal.expired),
        ]
