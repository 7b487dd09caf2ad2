"""Measures what forgetting a topic takes, on the labelled topics of tests/eval/histories."""

from datetime import timedelta

from tests.eval import harness, own_histories
from tests.eval.harness import Daemon, Json
from tests.eval.own_histories import History


def turns_of(history: History) -> list[Json]:
    lines = []
    for number, (start, turns) in enumerate(history.sessions):
        for position, turn in enumerate(turns):
            at = (start + timedelta(seconds=15 * position)).isoformat()
            line = {"id": turn.id, "session": str(number), "at": at, "text": turn.text}
            if turn.speaker == "A":
                line["role"] = "assistant"
            elif turn.speaker in history.people:
                line["speaker"] = turn.speaker
            if turn.text:
                lines.append(line)
    return lines


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    found, rightly = [], []
    with Daemon(options) as daemon:
        for history in own_histories.read_all():
            daemon.add_turns(history.name, turns_of(history))
            for topic in history.topics[:: options.every]:
                preview = daemon.call(history.name, "forget", "--topic", topic.text)
                taken = {record["external_id"] for record in preview.get("records", [])}
                for turn in history.turns():
                    about = topic.label(turn)
                    if about is None or turn.speaker == "A" or not turn.text:
                        continue
                    if about:
                        found.append(turn.id in taken)
                    if turn.id in taken:
                        rightly.append(about)
    print("People's turns on the topic that were taken:", harness.percent(found))
    print("People's turns taken that were on the topic:", harness.percent(rightly))


if __name__ == "__main__":
    main()
