"""Real servers on loopback, on ports that the system picks, and a plain client for them."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import contextmanager

PATIENCE = 120  # seconds; only a hang takes this long


def service_command(journal, *options):
    return [sys.executable, "-m", "ufo_fast.service", "--journal", journal, "--port=0", *options]


@contextmanager
def serving(command):
    """Start a uvicorn server, and give its process and its port."""
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (address := re.search(r"http://127\.0\.0\.1:(\d+)", log)):
                line = process.stderr.readline()
                assert line, log
                log += line
            yield process, int(address[1])
        finally:
            process.kill()


class Client:
    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)

    def __call__(self, route, **body):
        """The status and the answer of a POST, or of a GET if there is no body."""
        request = ("POST", route, json.dumps(body).encode()) if body else ("GET", route)
        self.connection.request(*request, headers={"Content-Type": "application/json"})
        answer = self.connection.getresponse()
        return answer.status, json.loads(answer.read())

    def close(self):
        self.connection.close()
