"""Turns the reader's histories into turns to import, and judges replies by their labels."""

import re
from collections import Counter
from typing import Literal

from models.training.reader.histories import PAIRED, History, Part, Question
from tests.eval.harness import Json

Verdict = Literal["right", "wrong", "declined"]

FILLERS = {"a", "an", "the", "in", "on", "at", "to", "of", "my", "our", "his", "her", "s"}
# Values with these words are given as dates.
RELATIVE = re.compile(
    r"\b(today|tonight|tomorrow|yesterday|last|this|next|ago|in \w+ \w+s)\b", re.I
)
DAYS_IN = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "night": 1, "week": 7}
DAYS_IN |= {"month": 30.4, "year": 365}


def turns_of(history: History) -> list[Json]:
    """As `earwitness import` takes them. A turn's id is its number."""
    return [
        {
            "id": str(turn.number),
            "session": f"s{turn.session}",
            "at": f"{turn.at.isoformat()}Z",
            "text": turn.text,
            "delivery": [label for label in turn.labels if label.islower()],
            "sounds": [label for label in turn.labels if not label.islower()],
        }
        | ({"role": "assistant"} if turn.speaker == "A" else {"speaker": turn.speaker})
        for turn in history.turns
    ]


def _words(text: str) -> Counter[str]:
    return Counter(word for word in re.findall(r"[^\W_]+", text.lower()) if word not in FILLERS)


def _alike(given: str, wanted: str) -> bool:
    """Whether it holds every number wanted, and the two share half of their words."""
    have, want = _words(given), _words(wanted)
    if any(word.isdigit() and word not in have for word in want):
        return False
    return 4 * (have & want).total() >= have.total() + want.total() or (
        bool(want) and want <= have and have.total() <= want.total() + 8
    )


def _days(text: str) -> tuple[float, float]:
    """A length of time, and how far off it may be for having been rounded."""
    found = re.findall(rf"([\d.]+) ({'|'.join(DAYS_IN)})", text)
    total = sum(float(count) * DAYS_IN[unit] for count, unit in found)
    return total, min((DAYS_IN[unit] for _, unit in found), default=0) * 0.7


def _gives(value: Json, part: Part, history: History) -> bool:
    text, day = value["text"], re.fullmatch(r"\d{4}-\d\d-\d\d", value.get("normalized", ""))
    if part.operation == "between":
        (have, slack), (want, more_slack) = _days(text), _days(part.result)
        return abs(have - want) <= max(slack, more_slack)
    if part.operation in PAIRED:
        return _alike(text, part.result)
    if part.operation:
        wanted = re.search(r"\d+(\.\d+)?", part.result.replace(",", ""))
        given = re.fullmatch(r"\d+(\.\d+)?", value.get("normalized", ""))
        return bool(wanted and given and abs(float(given[0]) - float(wanted[0])) < 0.06)
    first = part.values[0]
    if first.text in ("yes", "no", "cancelled", "nothing"):
        return bool(text == first.text)
    label = " ".join(piece.text for piece in part.values)
    if first.text == "said" or RELATIVE.search(label):
        source = history.turns[first.turn - 1]
        if day and value.get("time", "").startswith(source.at.isoformat()):
            return True
    return _alike(text, "assistant" if label == "A" else label)


def judge(question: Question, history: History, reply: Json) -> Verdict:
    """An answer is right if it gives every part of the label, and little else."""
    if "abstention" in reply:
        return "declined" if question.parts else "right"
    values = reply["values"]
    quoted = [v.turn for part in question.parts for v in part.values if v.text == "quote"]
    if quoted:
        texts = [history.turns[number - 1].text for number in quoted]
        found = sum(any(value["text"][:40] in text for value in values) for text in texts)
        right = 2 * found >= len(quoted) and len(values) <= 2 * len(quoted) + 1
    else:
        right = 0 < len(values) <= len(question.parts) and all(
            any(_gives(value, part, history) for value in values) for part in question.parts
        )
    return "right" if right else "wrong"
