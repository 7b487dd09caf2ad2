"""Measures Search and Ask on LoCoMo's long text conversations (Maharana et al. 2024).

Search: the share of a question's evidence turns among its first 5 and 10 hits, averaged over the
questions of categories 1 to 4. Ask: how often it abstains on category 5, which has no answer, and
on the others.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from json import loads
from statistics import mean

from tests.eval import harness
from tests.eval.harness import Daemon, Json

UNANSWERABLE = 5
TURN_SPACING = timedelta(seconds=15)


def turns_of(conversation: Json) -> Iterator[Json]:
    for session, turns in conversation.items():
        if not isinstance(turns, list):
            continue
        start = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for position, turn in enumerate(turns):
            at = start.replace(tzinfo=UTC) + position * TURN_SPACING
            # A shared photo is known by its caption.
            text = " ".join(filter(None, [turn["text"], turn.get("blip_caption")]))
            line = {"id": turn["dia_id"], "session": session, "at": at.isoformat()}
            yield line | {"speaker": turn["speaker"], "text": text}


def found(daemon: Daemon, space: str, question: Json, *flags: str) -> tuple[float, float]:
    """Returns the share of the evidence in the top 5 and in the top 10."""
    hits = daemon.call(space, "search", "--limit", "10", *flags, "--", question["question"])["hits"]
    ids = [hit["record"]["external_id"] for hit in hits]
    evidence = evidence_of(question)
    return len(evidence & set(ids[:5])) / len(evidence), len(evidence & set(ids)) / len(evidence)


def evidence_of(question: Json) -> set[str]:
    return set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=("search", "rerank", "ask"), help="take one measure")
    options = parser.parse_args()
    samples = loads((options.data / "corpora/locomo/locomo.json").read_text())
    with Daemon(options) as daemon:
        asked: list[tuple[str, str, Json]] = []
        for sample in samples:
            turns = list(turns_of(sample["conversation"]))
            daemon.add_turns(sample["sample_id"], turns)
            now = max(turn["at"] for turn in turns)
            asked += [(sample["sample_id"], now, qa) for qa in sample["qa"][:: options.every]]
        searched = [
            (s, qa) for s, _, qa in asked if qa["category"] != UNANSWERABLE and evidence_of(qa)
        ]
        for measure, flags in (("search", []), ("rerank", ["--rerank"])):
            if options.only not in (None, measure):
                continue
            start = daemon.cpu_seconds()
            shares = [found(daemon, space, question, *flags) for space, question in searched]
            cost = 1000 * (daemon.cpu_seconds() - start) / len(shares)
            top5, top10 = (mean(column) for column in zip(*shares, strict=True))
            print(
                f"{measure}: {top5:.3f} in the top 5, {top10:.3f} in the top 10, "
                f"{cost:.0f} ms of CPU a call ({len(shares)} questions)",
                flush=True,
            )
        if options.only in (None, "ask"):
            abstained: dict[bool, list[bool]] = {True: [], False: []}
            for space, now, question in asked:
                reply = daemon.call(space, "ask", "--now", now, "--", question["question"])
                abstained[question["category"] == UNANSWERABLE].append("abstention" in reply)
            print(f"Ask abstains on {harness.percent(abstained[True])} of category 5")
            print(f"Ask abstains on {harness.percent(abstained[False])} of the others")


if __name__ == "__main__":
    main()
