"""Prints what the daemon takes held-out questions, facts and other talk for.

The turns are model-written and model-labelled, and the planner was not trained on them.
"""

import json
import socket
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Iterator

from models.training.planner import markup
from models.training.reader import histories
from tests.eval import harness

ROWS = {
    "told": ("Questions to the memory", "query"),
    "fact": ("Facts", "fact"),
    "other": ("Other talk", "other"),
}


def turns() -> Iterator[tuple[str, str, str]]:
    """Each as its row of the table, its kind and its words."""
    for frame in markup.frames_of(markup.HELD_TURNS):
        yield *ROWS[frame.field], frame.text
    for history in histories.read_all("held-test-*.txt"):
        cited = {v.turn for q in history.questions for part in q.parts for v in part.values}
        for question in history.questions:
            yield "The histories' questions", "query", question.text
        for turn in history.turns:
            if turn.number in cited and turn.speaker != "A":
                yield "The turns that answer them", "fact", turn.text


def classify(address: str, text: str) -> str:
    request = urllib.request.Request(
        f"http://{address}/earwitness.v1.MemoryService/ClassifyTurn",
        json.dumps({"text": text}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return str(json.load(reply)["kind"]).removeprefix("TURN_KIND_").lower()


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--misses", action="store_true", help="print each turn that is misjudged")
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    table: dict[str, Counter[str]] = defaultdict(Counter)
    with harness.Daemon(options, "--http-listen", address):
        for row, kind, text in turns():
            judged = classify(address, text)
            table[row][judged] += 1
            if options.misses and judged != kind:
                print(f"{judged}, not {kind}: {text}")
    kinds = [kind for _, kind in ROWS.values()]
    print(f"{'Taken for':28}" + "".join(f"{kind:>7}" for kind in kinds))
    for row, counts in table.items():
        print(f"{row:28}" + "".join(f"{counts[kind]:7}" for kind in kinds))


if __name__ == "__main__":
    main()
