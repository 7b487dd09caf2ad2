"""The real daemon with an LLM and a short history, as the tests of this folder use it."""

import json
import re
import subprocess
import urllib.request
from collections import Counter
from typing import Self

from tests.eval import harness
from tests.eval.harness import Daemon, Json
from tests.support.scripted_llm import Reply, Request, Script, completion
from tests.support.small_llm import free_address

NOW = "2025-01-03T12:00:00Z"
WHERE = "Where is the ladder?"
HISTORY: list[Json] = [
    {"speaker": "Anna", "text": "The ladder is in the garage."},
    {"speaker": "Ben", "text": "I moved the ladder. It’s behind Dov’s shed now."},  # noqa: RUF001
    {"speaker": "Anna", "text": "The plumber wants forty-two pounds for the tap."},
    {"speaker": "Anna", "text": "The paint was £15.", "delivery": ["angry"], "sounds": ["Dog"]},
    {"speaker": "Ben", "text": "I haven't paid the plumber yet."},
    {"speaker": "Ben", "text": "The boiler is being serviced tomorrow."},
]


class House(Daemon):
    def __init__(self, url: str, *flags: str, model: str = "scripted") -> None:
        self._metrics = free_address()
        flags += ("--metrics-listen", self._metrics, "--log-level", "debug")
        options = harness.parser(None).parse_args([])
        super().__init__(options, "--llm-url", url, "--llm-model", model, *flags)

    def __enter__(self) -> Self:
        super().__enter__()
        self.add_turns("home", HISTORY)
        return self

    def log(self) -> str:
        return (self.scratch / "daemon.log").read_text()

    def text(self, *words: str, space: str = "home") -> str:
        return subprocess.check_output([*self.command(space), *words], text=True)

    def metrics(self) -> str:
        with urllib.request.urlopen(f"http://{self._metrics}/metrics") as page:
            return str(page.read().decode())

    def outcomes(self) -> Counter[str]:
        found = re.findall(r'earwitness_llm_questions_total{outcome="(\w+)"} (\d+)', self.metrics())
        return Counter({outcome: int(count) for outcome, count in found})

    def ask(self, *words: str, space: str = "home") -> tuple[Json, str]:
        """Returns the reply, and the outcome that was counted for it, if any."""
        before = self.outcomes()
        reply = self.call(space, "ask", "--now", NOW, *words)
        return reply, " ".join((self.outcomes() - before).elements())

    def start_asking(self, *words: str) -> subprocess.Popen[bytes]:
        command = [*self.command("home"), "--json", "ask", "--now", NOW, *words]
        return subprocess.Popen(command, stdout=subprocess.PIPE)


def values(reply: Json) -> list[str]:
    return [value["text"] for value in reply.get("values", [])]


def answer(*parts: tuple[str, list[tuple[str | int, str]]], around: str = "{}") -> Script:
    """Each part is a kind and its sources. A source's turn is a number, or words that it holds."""

    def script(request: Request) -> Reply:
        def source(turn: str | int, words: str) -> Json:
            number = request.number_of(turn) if isinstance(turn, str) else turn
            return {"turn": number, "words": words}

        given = [{"kind": kind, "sources": [source(*s) for s in cited]} for kind, cited in parts]
        return completion(around.format(json.dumps({"sentence": "Unchecked.", "values": given})))

    return script


BEHIND_THE_SHED = answer(("words", [("moved", "behind Dov's shed")]))
