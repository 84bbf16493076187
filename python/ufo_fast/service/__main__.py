"""The command line."""

import argparse
import ipaddress
import os
import signal
import sys
from pathlib import Path

import uvicorn

import ufo_fast as uf
from ufo_fast.journal import Journal
from ufo_fast.service.app import LOOPBACK_HOSTS, TOKEN_VARIABLE, create_app


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m ufo_fast.service", description="Serve a model, a learner or a fleet durably."
    )
    add = parser.add_argument
    add("--journal", type=Path, required=True, help="the SQLite database; it is made if need be")
    add("--model", type=Path, help="the saved state that starts a new journal (Regressor())")
    add("--port", type=int, default=8000, help="0 picks a free one (8000)")
    add("--host", default="127.0.0.1", help=f"any but loopback needs a token in {TOKEN_VARIABLE}")
    add("--allow-host", action="append", default=[], help="another name for the Host header")
    add("--max-pending", type=int, default=1_000_000, help="rows that may wait (1000000)")
    add("--max-body-size", type=int, help="in bytes (1 MiB, and more for a long gradient)")
    options = parser.parse_args(arguments)
    if not 0 <= options.port < 2**16:
        parser.error(f"--port must be from 0 to 65535, got {options.port}")
    if not is_loopback(options.host) and not os.environ.get(TOKEN_VARIABLE, "").strip():
        parser.error(f"{options.host!r} is not loopback, so set a bearer token in {TOKEN_VARIABLE}")
    return options


def allowed_hosts(host: str, others: list[str]) -> list[str]:
    """Beyond loopback nobody knows the machine's names, and the token keeps web pages out."""
    if not is_loopback(host) and not others:
        return ["*"]
    return [*LOOPBACK_HOSTS, f"[{host}]" if ":" in host else host, *others]


def open_journal(path: Path, model_path: Path | None, max_pending: int) -> Journal:
    """A restart does not need the model's file."""
    try:
        return Journal(path, max_pending=max_pending)
    except FileNotFoundError:
        model = uf.load(model_path) if model_path else uf.Regressor()
    return Journal(path, model, max_pending=max_pending)


def main() -> None:
    options = parse_options()
    try:
        journal = open_journal(options.journal, options.model, options.max_pending)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot start: {error}")
    # uvicorn raises the signal again once it has stopped. This lets the journal close first.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with journal:
        hosts = allowed_hosts(options.host, options.allow_host)
        uvicorn.run(
            create_app(journal, hosts=hosts, max_body_size=options.max_body_size),
            host=options.host,
            port=options.port,
            workers=1,  # Otherwise WEB_CONCURRENCY decides.
            access_log=False,
            timeout_graceful_shutdown=5,
        )


if __name__ == "__main__":
    main()
