"""Measures for how many questions the prompt of an operator's LLM holds every supporting turn.

A scripted endpoint takes the LLM's place. A follow-up gets the built-in reader's reply before it.
A long turn counts as held if any of it was sent.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from models.training.reader import histories
from tests.eval import harness
from tests.eval.harness import Daemon, Json, percent
from tests.eval.told_labels import turns_of
from tests.support import small_llm
from tests.support.scripted_llm import Request, ScriptedLlm

# The turns under one heading were said within this of it.
HEADING_SPAN = timedelta(minutes=11)
FORMAT = """JSON files to use instead, each a history or a list of them. A history has a "timezone",
"turns" as `earwitness import` takes them, and "questions". Each of those has "text", "now", "as",
"support" (turn ids), and "follows" if it follows the one before."""


@dataclass(frozen=True)
class Result:
    question: Json
    # None if the question was not sent.
    request: Request | None
    missing: list[Json]


def as_json(history: histories.History) -> Json:
    questions = [
        {"text": q.text, "as": q.asker, "now": f"{q.now.isoformat()}Z", "follows": q.follows}
        | {"support": [str(number) for number in q.support] if q.parts else []}
        for q in history.questions
    ]
    return {"turns": turns_of(history), "questions": questions}


def holds(request: Request, turn: Json, zone: str) -> bool:
    at = datetime.fromisoformat(turn["at"]).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
    whole = " ".join(turn["text"].split())
    for sent in request.turns:
        text = " ".join(sent.text.split())
        excerpt = len(whole.encode()) > 640 and text.split("…")[0].strip() in whole
        if (text == whole or excerpt) and sent.heading <= at < sent.heading + HEADING_SPAN:
            return True
    return False


def examine(daemon: Daemon, llm: ScriptedLlm, space: str, history: Json) -> Iterator[Result]:
    zone, questions = history.get("timezone", "UTC"), history["questions"]
    file = daemon.scratch / "turns.jsonl"
    file.write_text("".join(json.dumps(turn) + "\n" for turn in history["turns"]))
    daemon.call(space, "import", file, zone=zone)
    turns = {turn["id"]: turn for turn in history["turns"]}

    def ask(index: int, *flags: str) -> Json:
        question = questions[index]
        words = ["ask", "--now", question["now"], *flags]
        if question.get("as"):
            words += ["--as", question["as"]]
        if question.get("follows") is not None:
            words += ["--follows", json.dumps(ask(index - 1, "--decline-llm"))]
        return daemon.call(space, *words, "--", question["text"], zone=zone)

    for index, question in enumerate(questions):
        if not question.get("support") or question.get("answers") == []:
            continue
        llm.requests.clear()
        ask(index)
        request = llm.requests[0] if llm.requests else None
        support = [turns[id] for id in question["support"]]
        yield Result(
            question, request, [t for t in support if not (request and holds(request, t, zone))]
        )


def load(options: argparse.Namespace) -> list[Json]:
    if not options.files:
        return [as_json(history) for history in histories.read_all(options.histories)]
    loaded = [json.loads(path.read_text(encoding="utf-8-sig")) for path in options.files]
    return [history for item in loaded for history in (item if isinstance(item, list) else [item])]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=FORMAT)
    parser.add_argument("--histories", default="held-test-*.txt", help="a pattern of file names")
    parser.add_argument("--misses", action="store_true", help="print the turns that were left out")
    options = parser.parse_args()
    with ScriptedLlm() as llm, Daemon(options, "--llm-url", llm.url, "--llm-model", "m") as daemon:
        results = [
            result
            for number, history in enumerate(load(options)[:: options.every])
            for result in examine(daemon, llm, f"h{number}", history)
        ]
    for result in results:
        if options.misses and result.missing:
            left_out = [turn["text"] for turn in result.missing] if result.request else ["not sent"]
            print(result.question["text"], *left_out, sep="\n  ")
    print("answerable questions sent to the LLM:", percent(bool(r.request) for r in results))
    print(
        "of those, with every supporting turn:",
        percent(not r.missing for r in results if r.request),
    )
    print("of all, with every supporting turn:", percent(not r.missing for r in results))
    path = hf_hub_download(small_llm.REPOSITORY, "tokenizer.json", revision=small_llm.REVISION)
    tokenizer = Tokenizer.from_file(path)
    sizes = [
        sum(len(tokenizer.encode(message["content"])) for message in r.request.body["messages"])
        for r in results
        if r.request
    ]
    print("the longest prompt, in SmolLM2's tokens:", max(sizes, default=0))


if __name__ == "__main__":
    main()
