"""The docs' streaming chat client, against a stand-in for the server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from ..conftest import ROOT
from ..test_docs import code_blocks
from .by_hand import TYPED, normalize

PIECES = [None, "Dear", " PERSON", "_", "1", ", your bag is in", " PL", "ACE_1", "。"]


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in PIECES]
        for data in [*map(json.dumps, chunks), '{"choices": []}', "[DONE]"]:
            self.wfile.write(f"data: {data}\n\n".encode())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), ChatHandler) as server:
        server.requests, server.timeout = [], 30
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        yield server
        thread.join()


def test_the_server_sees_slots_and_the_user_sees_names(server, capsys):
    blocks = code_blocks(ROOT / "docs/guides/names.md", "python")
    client = {}
    exec(next(block for block in blocks if "def ask" in block), client)
    text, slots = normalize("|Nadia| is in |Lisbon|.", TYPED, ["PERSON", "PLACE"])
    doc = SimpleNamespace(_=SimpleNamespace(normalized_text=text, slots=slots))
    client["ask"](f"http://127.0.0.1:{server.server_port}/v1/chat", "any", doc)
    assert server.requests[0]["messages"][0]["content"] == "PERSON_1 is in PLACE_1."
    assert capsys.readouterr().out == "Dear Nadia, your bag is in Lisbon。"
