"""Reads and checks the histories, whose notation is in histories/README.md."""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

FOLDER = Path(__file__).parent / "histories"
KINDS = {
    *("fact", "where", "when", "who", "yes-no", "amount", "count", "list", "change", "why-how"),
    *("negation", "two-part", "catch-up", "digest", "tone", "sound", "unanswerable"),
}
DELIVERIES = {
    *("whispering", "shouting", "fast", "slow", "hesitant", "angry", "happy", "sad", "anxious")
}
# Values that stand for a judgement of their turn, and so need not be among its words.
JUDGEMENTS = {"yes", "no", "cancelled", "nothing", "said", "quote"}
OPERATIONS = {
    *("sum", "minus", "times", "divide", "mean", "percent", "count", "between"),
    *("least", "most", "earliest", "latest"),
}
PAIRED = {"least", "most", "earliest", "latest"}
TURN = re.compile(r"(\d+) ([^:(]+?)(?: \(([^)]*)\))?: (.+)")
TURN_SPACING = timedelta(seconds=12)


@dataclass(frozen=True)
class Turn:
    number: int
    session: int
    at: datetime
    speaker: str  # "A" for the assistant.
    text: str
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Value:
    text: str
    turn: int  # 0 for "now".


@dataclass(frozen=True)
class Part:
    """One value, several that a pause split, or the operands of `operation`."""

    values: tuple[Value, ...]
    operation: str = ""
    result: str = ""
    replaced: Value | None = None


@dataclass(frozen=True)
class Question:
    asker: str
    kind: str
    text: str
    now: datetime
    parts: tuple[Part, ...]
    context: tuple[int, ...]
    follows: "Question | None"

    @property
    def support(self) -> set[int]:
        """The turns without which the answer cannot be known."""
        return {v.turn for part in self.parts for v in part.values if v.turn} | set(self.context)


@dataclass
class History:
    name: str
    turns: list[Turn] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text[4:])
    if f"{time:%a}" != text[:3]:
        raise ValueError(f"{time:%F} is a {time:%A}")
    return time


def _value(text: str, turns: list[Turn]) -> Value:
    if text == "now":
        return Value(text, 0)
    match = re.fullmatch(r"(.+) @(\d+)", text)
    if not match or not 1 <= int(match[2]) <= len(turns):
        raise ValueError(f"'{text}' is not a value and its turn")
    turn = turns[int(match[2]) - 1]
    stands = re.search(rf"(?<!\w){re.escape(match[1])}(?!\w)", turn.text, re.IGNORECASE)
    if match[1] in JUDGEMENTS or match[1] in (turn.speaker, *turn.labels):
        return Value(match[1], turn.number)
    if not stands:
        raise ValueError(f"'{match[1]}' is not in turn {turn.number}: {turn.text}")
    return Value(stands[0], turn.number)


def _part(text: str, turns: list[Turn]) -> Part:
    if call := re.fullmatch(r"(\w+)\((.+)\) = (.+)", text):
        operands = re.findall(r"(now(?=,|$)|.+? @\d+)(?:, |$)", call[2])
        if call[1] not in OPERATIONS or (call[1] in PAIRED and len(operands) % 2):
            raise ValueError(f"'{text}' is no known operation, or lacks an operand")
        return Part(tuple(_value(operand, turns) for operand in operands), call[1], call[3])
    current, *earlier = text.split(" << ")
    values = tuple(_value(piece, turns) for piece in current.split(" ++ "))
    return Part(values, replaced=_value(earlier[0], turns) if earlier else None)


def _question(line: str, history: History, now: datetime) -> Question:
    asker, kind, text, answer, *rest = (column.strip() for column in line[2:].split("|"))
    if kind not in KINDS:
        raise ValueError(f"'{kind}' is no kind")
    if (answer == "none") != (kind == "unanswerable"):
        raise ValueError("the answer is 'none' just when the kind is 'unanswerable'")
    parts = () if answer == "none" else tuple(_part(p, history.turns) for p in answer.split(" ; "))
    context = tuple(int(number) for number in re.findall(r"\d+", " ".join(rest)))
    if any(not 1 <= number <= len(history.turns) for number in context):
        raise ValueError("the last column names a turn that does not exist")
    follows = history.questions[-1] if line[0] == "+" else None
    return Question(asker, kind, text, now, parts, context, follows)


def parse(lines: list[str], path: Path) -> list[History]:
    """The histories in lines from `path`. Raises ValueError, naming every line that is at fault."""
    histories: list[History] = []
    faults = []
    time, session = datetime.min, 0
    for number, line in enumerate(lines, 1):
        try:
            if line.startswith("# "):
                histories.append(History(f"{path.stem}/{len(histories)}/{line[2:]}"))
            elif line.startswith(("@ ", "= ")):
                time, session = _time(line[2:]), number
                if histories[-1].turns and time < histories[-1].turns[-1].at:
                    raise ValueError("this time is before the last turn")
            elif line.startswith(("? ", "+ ")):
                histories[-1].questions.append(_question(line, histories[-1], time))
            elif turn := TURN.fullmatch(line):
                turns = histories[-1].turns
                labels = tuple(turn[3].split(", ")) if turn[3] else ()
                turns.append(Turn(len(turns) + 1, session, time, turn[2], turn[4], labels))
                time += TURN_SPACING
                if int(turn[1]) != len(turns):
                    raise ValueError(f"this is turn {len(turns)}")
                if any(label.islower() and label not in DELIVERIES for label in labels):
                    raise ValueError(f"the deliveries are {', '.join(sorted(DELIVERIES))}")
            elif line.strip():
                raise ValueError("this is no turn, time or question")
        except (ValueError, IndexError) as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return histories


def read(path: Path) -> list[History]:
    return parse(path.read_text().splitlines(), path)


def read_all(pattern: str) -> list[History]:
    return [history for path in sorted(FOLDER.glob(pattern)) for history in read(path)]


def main() -> None:
    for name in sys.argv[1:]:
        try:
            questions = [q for history in read(Path(name)) for q in history.questions]
        except ValueError as error:
            sys.exit(str(error))
        print(name, len(questions), dict(Counter(question.kind for question in questions)))


if __name__ == "__main__":
    main()
