import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import tomc

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test works in a folder of its own, and keeps out of the user's caches."""
    monkeypatch.chdir(tmp_path)
    for name in ["XDG_CACHE_HOME", "XDG_DATA_HOME", "HF_HOME"]:
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture(scope="session")
def rules():
    return tomc.Rules()


@pytest.fixture(scope="session")
def pets():
    return tomc.Rules(REPOSITORY / "tests/fixtures/pets.tom")


@pytest.fixture
def command():
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "tomc", *map(str, arguments)], check=False, capture_output=True, text=True
        )

    return run


@pytest.fixture
def serve():
    """Starts `tomc serve`, and gives its base URL."""
    with ExitStack() as servers:

        def start(*arguments):
            command = [sys.executable, "-m", "tomc", "serve", "--listen", "127.0.0.1:0", *arguments]
            server = servers.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            servers.callback(server.kill)
            return server.stderr.readline().removeprefix("listening on ").strip() + "/v1"

        yield start


@pytest.fixture
def target():
    """A chat server on loopback. Set its `reply` to a function of the prompt, or its `status` to an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.requests.append(request)
            message = {"role": "assistant", "content": server.reply(request["messages"][-1]["content"])}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            body = json.dumps({"id": "1", "model": "small", "choices": [choice]}).encode()
            self.send_response(server.status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.reply = [], 200, lambda prompt: "A"
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
