"""Turns a question and its evidence into the reader's tokens, and its label into the short form.

server/recall/read/passage.cc writes the same prompt in the daemon.
"""

import random
import re
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import sentencepiece

from models.pack.reader import PIECES, SYMBOLS, VOCABULARY
from models.training.reader.histories import JUDGEMENTS, History, Part, Question, Turn, Value

SYMBOL = {name: VOCABULARY + index for index, name in enumerate(SYMBOLS)}
CLOSERS = {SYMBOL[name] for name in ("end", "next", "operand", "replaced", "join")}
OPENERS = set(SYMBOL.values()) - CLOSERS
END_OF_TEXT = 1
# Turns further apart than this each get the day and the part of the day.
LONGEST_PAUSE = timedelta(minutes=10)
# What a replaced value counts for in the loss.
REPLACED_WEIGHT = 0.4
# Questions with these words depend on who asks.
FIRST_PERSON = re.compile(r"\b(i|im|ive|my|me|mine|we|our|us|mum|mom|dad)\b", re.IGNORECASE)

_pieces = sentencepiece.SentencePieceProcessor(model_file=str(PIECES.fetch()))


@dataclass
class Example:
    tokens: list[int] = field(default_factory=list)
    # The runs of tokens that a value may be copied from.
    runs: list[list[int]] = field(default_factory=list)
    # For each turn: its range of tokens, whether it is cited, and whether it is needed at all.
    turns: list[tuple[int, int, bool, bool]] = field(default_factory=list)
    target: list[int] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)

    def add(self, text: str, copyable: bool = False) -> list[int]:
        ids: list[int] = _pieces.encode(text)
        self.tokens += ids
        if copyable:
            self.runs.append(ids)
        return ids

    def choices(self) -> list[set[int]]:
        """The tokens that the daemon would allow at each step of the target."""
        steps, value, opening = [], list[int](), True
        for token in self.target:
            copied = {
                run[at + len(value)]
                for run in self.runs
                for at in range(len(run) - len(value))
                if run[at : at + len(value)] == value
            }
            steps.append(OPENERS | copied if opening else CLOSERS | (copied if value else set()))
            value = [*value, token] if token < VOCABULARY else []
            opening = token in CLOSERS or token >= SYMBOL["sum"]
        return steps

    def is_sound(self) -> bool:
        """Whether the daemon could write the target."""
        return all(token in step for token, step in zip(self.target, self.choices(), strict=True))


def _day(at: datetime, now: datetime) -> str:
    near = {0: "Today", 1: "Yesterday"}.get((now.date() - at.date()).days)
    return near or f"{at:%A} {at.day} {at:%B}" + (f" {at.year}" if at.year != now.year else "")


def _part_of_day(at: datetime) -> str:
    if 4 <= at.hour < 21:
        return "morning" if at.hour < 12 else "afternoon" if at.hour < 17 else "evening"
    return "night"


def _tokens_of(words: str, text: str) -> list[int]:
    """The tokens of `text` that hold `words`."""
    found = re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE)
    if not found:
        return []
    pieces = _pieces.encode(text, out_type="immutable_proto").pieces
    # A lone space is a token too, and belongs to the word after it.
    return [
        piece.id
        for piece in pieces
        if piece.begin < found.end() and piece.end + (piece.piece == "▁") > found.start()
    ]


def _spoken_answer(question: Question) -> str:
    return ", ".join(p.result or " ".join(v.text for v in p.values) for p in question.parts)


def encode(question: Question, turns: list[Turn]) -> Example:
    """`turns` are oldest first, and hold all that the question's label cites."""
    example = Example()
    cited = {value.turn for part in question.parts for value in part.values}
    for before, turn in zip([None, *turns], turns, strict=False):
        if before is None or turn.at - before.at > LONGEST_PAUSE:
            example.add("[")
            example.add(_day(turn.at, question.now), copyable=True)
            near = (question.now.date() - turn.at.date()).days in (0, 1)
            example.add(f"{turn.at:%A} " * near + _part_of_day(turn.at) + "]")
        start = len(example.tokens)
        example.add("Assistant" if turn.speaker == "A" else turn.speaker, copyable=True)
        if turn.speaker == question.asker:
            example.add("(me)")
        for label in turn.labels:
            example.add(label.lower(), copyable=True)
        example.add("said:")
        example.add(turn.text, copyable=True)
        needed = turn.number in question.support
        example.turns.append((start, len(example.tokens), turn.number in cited, needed))
    now = question.now
    example.add(f"Today is {now:%A} {now.day} {now:%B}.")
    if earlier := question.follows:
        answer = _spoken_answer(earlier) or "unknown"
        example.add(f"Earlier question: {earlier.text} Answer: {answer}.")
    example.add(f"Question from {question.asker or 'someone'}: {question.text}")
    example.tokens.append(END_OF_TEXT)
    _write_target(example, question, {turn.number: turn for turn in turns})
    return example


def _write_target(example: Example, question: Question, turns: dict[int, Turn]) -> None:
    def write(ids: list[int], weight: float = 1) -> None:
        example.target += ids
        example.weights += [weight] * len(ids)

    def ids_of(value: Value) -> list[int]:
        if value.text in ("yes", "no", "cancelled", "nothing", "quote", "now"):
            return [SYMBOL[value.text]]
        turn = turns[value.turn]
        if value.text == "said":
            return list(_pieces.encode(_day(turn.at, question.now)))
        if value.text in turn.labels:
            return list(_pieces.encode(value.text.lower()))
        name = "Assistant" if value.text == "A" else value.text
        return _tokens_of(value.text, turn.text) or list(_pieces.encode(name))

    parts = question.parts
    # Which turns to read out is for the head that marks them.
    if any(value.text == "quote" for part in parts for value in part.values):
        parts = (Part((Value("quote", 0),)),)
    for index, part in enumerate(parts):
        write([SYMBOL["next"]] * (index > 0))
        write([SYMBOL[part.operation]] if part.operation else [])
        for place, value in enumerate(part.values):
            write([SYMBOL["operand" if part.operation else "join"]] * (place > 0))
            write(ids_of(value))
        earlier = part.replaced
        if earlier and earlier.turn in turns and ids_of(earlier)[0] < VOCABULARY:
            write([SYMBOL["replaced"]])
            write(ids_of(earlier), REPLACED_WEIGHT)
    write([] if parts else [SYMBOL["none"]])
    write([SYMBOL["end"]])


def _carelessly(text: str) -> str:
    """As a hasty typist or a plain recogniser would write it."""
    return re.sub(r"[,.?!;:](?= |$)", "", text).lower()


def _without_evidence(question: Question, history: History) -> tuple[Question, set[int]] | None:
    """The question as it stands if its answer is not found, and the turns that must then be out."""
    (part,) = question.parts
    value = part.values[0]
    if part.operation or part.replaced or len(value.text) < 4 or value.text in JUDGEMENTS:
        return None
    source = history.turns[value.turn - 1]
    if value.text == source.speaker or question.kind in ("change", "tone", "sound"):
        return None
    key = max(value.text.lower().split(), key=len)
    out = {t.number for t in history.turns if t.session == source.session or key in t.text.lower()}
    return replace(question, parts=(), context=()), out


def draw(question: Question, history: History, ranking: list[int], rng: random.Random) -> Example:
    """An example whose other turns are those that retrieval ranks first, best first."""
    out: set[int] = set()
    if len(question.parts) == 1 and len(history.turns) > 20 and rng.random() < 0.08:
        question, out = _without_evidence(question, history) or (question, out)
    chosen = set(question.support)
    chosen |= {p.replaced.turn for p in question.parts if p.replaced and rng.random() < 0.85}
    # Short passages teach more for their cost, and a few long ones keep the reader used to them.
    bytes_left = rng.choice([400, 500, 600, 600, 700, 800, 1100])
    bytes_left -= sum(len(history.turns[number - 1].text) + 30 for number in chosen)
    others = [number for number in ranking if number not in chosen | out]
    for place, number in enumerate(others):
        if place > 0 and bytes_left <= 0:
            break
        chosen.add(number)
        bytes_left -= len(history.turns[number - 1].text) + 30
    turns = [turn for turn in history.turns if turn.number in chosen]
    # Clients pass on the question before, whether or not this one needs it.
    if not question.follows and rng.random() < 0.05:
        other = rng.choice(history.questions)
        if not other.follows and not other.support & question.support:
            question = replace(question, follows=other)
    return roughen(question, turns, rng)


def roughen(question: Question, turns: list[Turn], rng: random.Random) -> Example:
    """An example that now and then has no asker, no capitals or no punctuation."""
    if not FIRST_PERSON.search(question.text) and rng.random() < 0.1:
        question = replace(question, asker="")
    if rng.random() < 0.1:
        question = replace(question, text=_carelessly(question.text))
    if rng.random() < 0.06:
        plain = [replace(turn, text=_carelessly(turn.text)) for turn in turns]
        if (example := encode(question, plain)).is_sound():
            return example
    return encode(question, turns)
