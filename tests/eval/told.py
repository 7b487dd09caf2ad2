"""Scores `ask` on the reader's held-out histories, which it was neither trained nor tuned on.

They are model-written and model-labelled: see models/training/reader/histories/README.md.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from models.training.reader import histories
from models.training.reader.histories import History, Question
from tests.eval import harness
from tests.eval.harness import Daemon, Json, percent
from tests.eval.told_labels import Verdict, judge, turns_of


@dataclass(frozen=True)
class Result:
    question: Question
    reply: Json
    verdict: Verdict

    @property
    def answered(self) -> bool:
        return "abstention" not in self.reply


def _ask(daemon: Daemon, space: str, question: Question, replies: dict[Question, Json]) -> Json:
    if question not in replies:
        words = ["ask", "--as", question.asker, "--now", f"{question.now.isoformat()}Z"]
        if question.follows:
            earlier = _ask(daemon, space, question.follows, replies)
            (daemon.scratch / "reply.json").write_text(json.dumps(earlier))
            words += ["--follows", str(daemon.scratch / "reply.json")]
        replies[question] = daemon.call(space, *words, "--", question.text)
    return replies[question]


def examine(options: argparse.Namespace, chosen: list[History]) -> Iterator[Result]:
    """Asks a seeded one in `options.every` of the questions."""
    rng = random.Random(0)
    with Daemon(options) as daemon:
        for number, history in enumerate(chosen):
            questions = [q for q in history.questions if rng.randrange(options.every) == 0]
            if questions:
                daemon.add_turns(f"h{number}", turns_of(history))
            replies: dict[Question, Json] = {}
            for question in questions:
                reply = _ask(daemon, f"h{number}", question, replies)
                yield Result(question, reply, judge(question, history, reply))


def figures(results: list[Result]) -> dict[str, list[bool]]:
    def right(chosen: Iterator[Result]) -> list[bool]:
        return [result.verdict == "right" for result in chosen]

    verdicts = [r for r in results if r.question.kind == "yes-no"]
    return {
        "answerable questions answered rightly": right(r for r in results if r.question.parts),
        "answers given that are right": right(r for r in results if r.answered),
        "unanswerable questions declined": right(r for r in results if not r.question.parts),
        "yes-or-no questions given the opposite answer": [
            r.verdict == "wrong" and r.reply["values"][0]["text"] in ("yes", "no") for r in verdicts
        ],
    }


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--histories", default="held-test-*.txt", help="a pattern of file names")
    parser.add_argument("--misses", action="store_true", help="print what was not right")
    options = parser.parse_args()
    results = list(examine(options, histories.read_all(options.histories)))
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        kinds[result.question.kind][result.verdict] += 1
        if options.misses and result.verdict != "right":
            print(f"{result.verdict}: {result.question.text}\n  {result.reply['text']}")
    for kind, counts in sorted(kinds.items()):
        print(f"{kind:>14}", *(f"{counts[v]:4} {v}" for v in ("right", "wrong", "declined")))
    for name, flags in figures(results).items():
        print(f"{name}: {percent(flags)}")


if __name__ == "__main__":
    main()
