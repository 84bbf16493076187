"""The service's requests a second with 16 clients, beside an empty FastAPI route's.

The clients are bare sockets in one event loop, so that they take little from the server.
"""

import asyncio
import itertools
import json
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ufo_fast as uf
from servers import service_command, serving
from timing import spread

CLIENTS, SECONDS, TURNS = 16, 2.0, 5
EMPTY = """
import fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/")
async def empty():
    return {}
uvicorn.run(app, host="127.0.0.1", port=0, access_log=False)
"""
ids = itertools.count()


def nothing():
    return itertools.repeat(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")


def predictions_and_labels():
    """Every request writes to the disk."""
    head = b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    rows = np.random.default_rng(next(ids)).normal(size=(100, 10)).tolist()
    for id, row in zip(ids, itertools.cycle(rows)):
        for route, fields in (b"/predict", {"row": row}), (b"/label", {"y": sum(row)}):
            body = json.dumps({"id": id} | fields).encode()
            yield head % route + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


async def client(port, requests, times):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    end = time.perf_counter() + SECONDS
    for request in requests:
        if (start := time.perf_counter()) > end:
            break
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        times.append(time.perf_counter() - start)
    writer.close()


async def load(port, requests):
    times = []
    await asyncio.gather(*(client(port, requests(), times) for _ in range(CLIENTS)))
    return times


def main(folder):
    uf.Regressor(10).save(folder / "model.ufo")
    ours = service_command(folder / "live.db", "--model", folder / "model.ufo")
    with serving([sys.executable, "-c", EMPTY]) as (_, empty), serving(ours) as (_, port):
        contenders = {"empty route": (empty, nothing), "service": (port, predictions_and_labels)}
        turns = [[asyncio.run(load(*each)) for each in contenders.values()] for _ in range(TURNS)]
    rates = np.array([[len(times) / SECONDS for times in turn] for turn in turns]).T
    for name, rate, times in zip(contenders, rates, zip(*turns, strict=True), strict=True):
        median, tail = np.quantile(np.concatenate(times), [0.5, 0.99]) * 1e3
        print(
            f"{name:12} {np.median(rate):6.0f} a second, median {median:.1f} ms, 99% {tail:.1f} ms"
        )
    print(f"service over empty {spread(rates[1] / rates[0])}   at least 0.33")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
