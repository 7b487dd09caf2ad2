"""Reads the model-written, model-labelled histories in tests/eval/histories.

A file holds, one to a line:

    = ZONE NOW NAME...                          the time zone, when questions are asked, the people
    @ MM-DDTHH:MM                               the start of a session
    SPEAKER | WORDS | TAGS | CUES               a turn; A is the assistant and - is nobody
    T WORDING; WORDING > TAGS                   topics, and the turns that are about them
    Q KIND STEP | ASKER | QUESTION | TYPE | VALUE; VALUE | TAGS      a question and its support

The tag ~ marks a turn that continues the one before, and ?TAG marks turns that could go either way.

As a command, it writes each history as a household's script.json under the folder given.
"""

import argparse
import json
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

FOLDER = Path(__file__).parent / "histories"
DELIVERY = {"whispering", "shouting", "fast", "slow", "hesitant"}


@dataclass
class Turn:
    id: str
    speaker: str
    text: str
    tags: set[str]
    # The tags of the turn that it continues.
    inherited: set[str]
    cues: list[str]


@dataclass
class Topic:
    text: str
    tags: set[str]
    doubtful: set[str]

    def label(self, turn: Turn) -> bool | None:
        """Whether the turn is about the topic, or None where either answer would do."""
        if turn.tags & self.tags:
            return True
        either = turn.tags & self.doubtful or turn.inherited & (self.tags | self.doubtful)
        return None if either else False


@dataclass
class History:
    name: str
    zone: str = "UTC"
    now: datetime = datetime.min
    people: list[str] = field(default_factory=list)
    sessions: list[tuple[datetime, list[Turn]]] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    questions: list[list[str]] = field(default_factory=list)

    def turns(self) -> list[Turn]:
        return [turn for _, turns in self.sessions for turn in turns]

    def add_turn(self, line: str) -> None:
        speaker, text, tags, cues = (part.strip() for part in [*line.split("|"), "", ""][:4])
        turns = self.sessions[-1][1]
        inherited: set[str] = set()
        if speaker == "A" or "~" in tags:
            inherited = turns[-1].tags | turns[-1].inherited
        turn_id = f"s{len(self.sessions)}.{len(turns) + 1}"
        turns.append(
            Turn(turn_id, speaker, text, set(tags.split()) - {"~"}, inherited, cues.split())
        )

    def add_topics(self, line: str) -> None:
        wordings, tags = line.split(">")
        sure = {tag for tag in tags.split() if tag[0] != "?"}
        doubtful = {tag[1:] for tag in tags.split() if tag[0] == "?"}
        self.topics += [Topic(text.strip(), sure, doubtful) for text in wordings.split(";")]

    def script(self) -> dict[str, Any]:
        def spoken(turn: Turn) -> dict[str, str]:
            speaker = "assistant" if turn.speaker == "A" else turn.speaker
            words = {"speaker": speaker, "text": turn.text} if turn.text else {}
            return words | {"delivery" if cue in DELIVERY else "sound": cue for cue in turn.cues}

        def asked(number: int, parts: list[str]) -> dict[str, Any]:
            cell, asker, text, kind, values, tags = parts
            support = [t.id for t in self.turns() if (t.tags | t.inherited) & set(tags.split())]
            spellings = [[value.strip()] for value in values.split(";") if value]
            return {
                "id": f"q{number + 1}",
                "evidence": cell.split()[0],
                "operation": cell.split()[1],
                "asker": asker,
                "text": text,
                "answer": {"type": kind, "values": spellings},
                "support": support,
            }

        return {
            "household": self.name,
            "timezone": self.zone,
            "now": self.now.isoformat(),
            "people": [{"name": name, "enrolled": True} for name in self.people],
            "sessions": [
                {"id": f"s{number + 1}", "at": at.isoformat(), "turns": [spoken(t) for t in turns]}
                for number, (at, turns) in enumerate(self.sessions)
            ],
            "questions": [asked(number, parts) for number, parts in enumerate(self.questions)],
        }


def read(path: Path) -> History:
    history = History(path.stem)
    for line in filter(None, path.read_text().splitlines()):
        mark, rest = line.split(" ", 1)
        if mark == "=":
            history.zone, now, *history.people = rest.split()
            history.now = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo(history.zone))
        elif mark == "@":
            start = datetime.fromisoformat(f"{history.now.year}-{rest}")
            history.sessions.append((start.replace(tzinfo=history.now.tzinfo), []))
        elif mark == "T":
            history.add_topics(rest)
        elif mark == "Q":
            history.questions.append([part.strip() for part in rest.split("|")])
        else:
            history.add_turn(line)
    return history


def read_all() -> list[History]:
    return [read(path) for path in sorted(FOLDER.glob("*.txt"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for history in read_all():
        (folder / history.name).mkdir(parents=True, exist_ok=True)
        (folder / history.name / "script.json").write_text(json.dumps(history.script()))


if __name__ == "__main__":
    main()
