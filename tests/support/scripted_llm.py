"""An OpenAI-compatible chat endpoint on loopback, which replies as a script says."""

import contextlib
import json
import re
import select
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

PATIENCE_SECONDS = 120
QUOTED = r'"[^"]*"'
TURN = re.compile(rf"(\d+) ({QUOTED})(?: (\[{QUOTED}(?:,{QUOTED})*\]))? ({QUOTED})")


@dataclass(frozen=True)
class Turn:
    number: int
    heading: datetime
    speaker: str
    labels: list[str]
    text: str


@dataclass
class Request:
    path: str
    headers: Message
    body: dict[str, Any]
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def prompt(self) -> str:
        return str(self.body["messages"][-1]["content"])

    @property
    def turns(self) -> list[Turn]:
        """Raises an error if a line is neither a time nor a wholly quoted turn."""
        turns, heading = [], datetime.min
        lines = self.prompt.splitlines()
        for line in lines[lines.index("<turns>") + 1 : lines.index("</turns>")]:
            if match := TURN.fullmatch(line):
                speaker, labels, text = (json.loads(part or "[]") for part in match.groups()[1:])
                turns.append(Turn(int(match[1]), heading, speaker, labels, text))
            else:
                heading = datetime.strptime(line, "%a %d %b %Y %H:%M")
        return turns

    def number_of(self, words: str) -> int:
        return next(turn.number for turn in self.turns if words in turn.text)


@dataclass(frozen=True)
class Reply:
    body: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def completion(content: str | None, finish: str = "stop", refusal: str | None = None) -> Reply:
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return Reply(json.dumps({"choices": [{"message": message, "finish_reason": finish}]}))


ABSTENTION = completion('{"sentence": "The turns do not say.", "values": []}')
# None: say nothing until the daemon hangs up.
Script = Callable[[Request], Reply | None]


class _Handler(BaseHTTPRequestHandler):
    server: "ScriptedLlm"

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request, script = Request(self.path, self.headers, body), self.server.script
        with self.server.arrived:
            self.server.requests.append(request)
            self.server.arrived.notify_all()
        reply = script(request)
        if reply is None:
            if select.select([self.connection], [], [], PATIENCE_SECONDS)[0]:
                request.hung_up.set()
            return
        data = reply.body.encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


class ScriptedLlm(ThreadingHTTPServer):
    """Serves for the length of a `with` block. It abstains until `script` is set."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/v1"
        self.script: Script = lambda _: ABSTENTION
        self.requests: list[Request] = []
        self.arrived = threading.Condition()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def await_requests(self, count: int) -> None:
        with self.arrived:
            if not self.arrived.wait_for(lambda: len(self.requests) >= count, PATIENCE_SECONDS):
                raise TimeoutError(f"{len(self.requests)} of {count} requests came")
