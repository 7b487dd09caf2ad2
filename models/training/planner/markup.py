"""Reads the example frames, and draws labelled questions from them.

A frame is one line of a file in examples/:

    = value latest              the field and the reduction of the frames below, and maybe a unit
    == value latest             the same, for frames that are about the record however they read
    = told                      or, for frames that make no plan, one of PURPOSES, or `either`
    $name                       any item of that list in fillers.txt
    (this|that|)                any one choice
    [piano lesson]              the topic; [slot:words] gives any other slot of SLOTS
    @I &my ~softly #dog_barking the speaker, the owner, a delivery and a sound
    ^today +tomorrow *in_May    when it was said, when it was about, and either
    {a ...} {b ...}             the two sides of a comparison
    {before ...} {after ...}    an anchor
    <where> is it, <the key>    the words that the reader is asked; without any, all of them
    !place                      the kind of value

Where slots nest, the outer one holds.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

EXAMPLES = Path(__file__).parent / "examples"
HELD_TURNS = EXAMPLES / "held-turns.txt"

# These three lists are in the order of the enums in server/recall/planner/reading.h.
PURPOSES = ["told", "record", "unknowable", "follow", "both", "fact", "other"]
# A question that the household or the world might answer. It is taught as these chances, at which
# it is no query, and `Ask` still tries it.
EITHER = {"told": 0.4, "other": 0.6}
SLOTS = [
    *("none", "topic", "speaker", "owner", "visitor", "assistant", "media", "delivery", "sound"),
    *("silent", "said", "about", "either", "first", "last", "previous"),
]
PARTS = ["main", "a", "b", "before", "after"]
SIGILS = {
    "@": "speaker",
    "&": "owner",
    "~": "delivery",
    "#": "sound",
    "^": "said",
    "+": "about",
    "*": "either",
}
# The same as in server/recall/planner/reading.cc.
WORD = r"'(?:s|d|m|t|re|ve|ll)\b|[^\W_]+(?:[-:][^\W_]+)*|[,.?!;:]"
TOKEN = re.compile(rf"\[(?:[a-z]+:)?|\{{[a-z]+|![a-z]+|[\]}}<>]|{WORD}")
CHOICE = re.compile(r"\(([^()]*)\)")
FILLER = re.compile(r"\$([A-Za-z]+)")

# What recognisers and hasty typists write in a word's place.
SLIPS = {
    "whose": "who's",
    "which": "witch",
    "hear": "here",
    "heard": "herd",
    "where": "were",
    "were": "where",
    "our": "are",
    "for": "four",
    "or": "are",
    "than": "then",
    "as": "is",
    "and": "in",
    "in": "and",
    "the": "a",
    "a": "the",
    "has": "is",
    "did": "do",
    "was": "is",
    "times": "time",
    "to": "two",
    "one": "won",
    "of": "have",
}
FILLED_PAUSES = ["um", "uh", "like", "er", "actually", "just", "even"]

# What makes a drawn question one about the record: see `purpose_of`.
HEARD_SLOTS = {"delivery", "sound", "silent", "media"}
OF_TALK = re.compile(
    r"\b(mention|talk|discuss|sp[eo]ak|spoke|voice|conversation|chat|session|rais|br\w+ up"
    r"|c[oa]mes? up"
    r"|crop|hear|log|record|report|note|entr|update|message|remark|comment|request|question|remind"
    r"|complain|announc|moan|grip|grumbl|going on|(went|go) on|surfac|topic|news|confess|admit"
    r"|own\w* up|describ|explain"
    r"|(tell\w*|told|g[ai]ve\w*|had|got|made|at|to|with|let|fill\w*|reach) you\b"
    r"|memo|about|apologi|vent|flag|check\w* (in|on)|check-in|passed on|noting|dictat|whose|saga"
    r"|newer|older|f[au]rther back|from (you|anna|peter|susan|david))"
)
OF_SAYING = re.compile(
    r"\b(sa(y|id)|ask|told|claim|reckon|warn|advis|wonder|curious|suggest|propos|float|idea|word"
    r"|some(one|body)|which of|one of|different|distinct|separate|insist|enquir|name)"
)
OF_ORDER = re.compile(
    r"\b(time|last|next|just|right|immediately|directly|straight|one|preceding)\b"
)


@dataclass(frozen=True)
class Frame:
    text: str
    field: str
    reduction: str = ""
    unit: str = "exchange"
    of_record: bool = False


@dataclass(frozen=True)
class Word:
    text: str
    slot: str = "none"
    part: str = "main"
    read: bool = False


@dataclass(frozen=True)
class Example:
    frame: Frame
    words: list[Word]
    purpose: str
    value_type: str = "thing"
    # Whether the words have their slots and parts.
    tagged: bool = False

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def lines_of(path: Path) -> Iterator[str]:
    return (line for line in path.read_text().splitlines() if line and not line.startswith("//"))


def bracket_sigils(text: str) -> str:
    """Writes `@I` as `[speaker:I]`."""
    out, depth = "", -1
    for char in text + " ":
        if depth == 0 and char in " |)]}>,.?":
            out, depth = out + "]", -1
        if depth < 0 and char in SIGILS:
            out, depth = f"{out}[{SIGILS[char]}:", 0
            continue
        if depth >= 0:
            depth += (char == "(") - (char == ")")
        out += char
    return out.strip()


def read_fillers() -> dict[str, list[str]]:
    fillers: dict[str, list[str]] = {}
    items: list[str] = []
    for line in lines_of(EXAMPLES / "fillers.txt"):
        if line.startswith("$"):
            name, line = line[1:].split(" =", 1)
            items = fillers[name] = []
        items += [bracket_sigils(item) for item in line.split(";")]
    return fillers


def frames_of(path: Path) -> Iterator[Frame]:
    heading = Frame("", "")
    for line in lines_of(path):
        if line.startswith("="):
            mark, field, *rest = line.split()
            reduction, unit = [*rest, *[Frame.reduction, Frame.unit][len(rest) :]]
            heading = Frame("", field, reduction, unit, of_record=mark == "==")
        else:
            yield replace(heading, text=bracket_sigils(line))


def read_frames() -> list[Frame]:
    paths = sorted(set(EXAMPLES.glob("*.txt")) - {EXAMPLES / "fillers.txt", HELD_TURNS})
    return [frame for path in paths for frame in frames_of(path)]


def expand(text: str, fillers: dict[str, list[str]], rng: random.Random) -> str:
    while CHOICE.search(text):
        text = CHOICE.sub(lambda match: rng.choice(match[1].split("|")), text)
    return FILLER.sub(lambda match: expand(rng.choice(fillers[match[1]]), fillers, rng), text)


def parse(text: str) -> tuple[list[Word], str]:
    """The words of an expanded frame, and its kind of value."""
    words, value_type = [], "thing"
    slots: list[str] = []
    part, read = "main", "<" not in text
    for token in TOKEN.findall(text.lower()):
        if token[0] == "[":
            slots.append(token[1:-1] or "topic")
        elif token == "]":
            slots.pop()
        elif token[0] in "{}":
            part = token[1:] or "main"
        elif token in "<>":
            read = token == "<"
        elif token[0] == "!":
            value_type = token[1:]
        else:
            words.append(Word(token, slots[0] if slots else "none", part, read))
    if slots or part != "main":
        raise ValueError(f"a bracket is left open in: {text}")
    return words, value_type


def roughen(words: list[Word], strays: list[str], rng: random.Random) -> list[Word]:
    """Makes the faults of a transcript: lost stops, lost and misheard words, and filled pauses."""
    stops = rng.choices([",.?", ",?", "?", ""], [65, 10, 10, 15])[0]
    rate = rng.choice([0, 0, 0.04])
    out = []
    for word in words:
        if word.text in ",.?":
            if word.text in stops:
                out.append(word)
            elif word.text == "." and stops == ",?":
                out.append(replace(word, text=","))
        elif word.text in SLIPS and rng.random() < 2 * rate:
            out += [replace(word, text=text) for text in re.findall(WORD, SLIPS[word.text])]
        elif word.slot == "topic" and rng.random() < 0.08:
            out.append(replace(word, text=rng.choice(strays)))
        elif word.slot == "none" and len(word.text) <= 3 and rng.random() < rate:
            out += rng.choice([[], [Word(rng.choice(FILLED_PAUSES), part=word.part), word]])
        else:
            out.append(word)
    return out or words


def purpose_of(frame: Frame, words: list[Word]) -> str:
    """Whether a question is about the record, or about what was told.

    One frame gives both: `where was it?` is told, and `where was it when I whispered?` is not.
    """
    field, reduction = frame.field, frame.reduction
    if not reduction:
        return field
    if frame.of_record or (field, reduction) == ("speaker", "distinct"):
        return "record"
    if field in ("delivery", "sound") or any(word.slot in HEARD_SLOTS for word in words):
        return "record"
    wording = " ".join(word.text for word in words if word.slot in ("none", "speaker"))
    sides = [word for word in words if word.part in ("a", "b")]
    if any(word.part in ("before", "after") for word in words):
        record = field not in ("value", "doer") or bool(OF_ORDER.search(wording))
    elif field in ("value", "doer", "date"):
        record = {
            "different": bool(sides),
            "most": "most" in wording,
        }.get(reduction, reduction not in ("one", "all", "first", "latest", "previous"))
        record &= reduction not in ("earlier", "later")
    elif any(word.slot == "assistant" for word in words):
        record = reduction == "count"
    elif field == "words" and reduction in ("all", "first", "latest"):
        slots = {word.slot for word in words}
        record = "speaker" in slots and "topic" not in slots
    elif reduction in ("same", "different", "sequence", "more", "less") or any(
        word.slot == "speaker" for word in sides
    ):
        record = True
    else:
        record = bool(OF_TALK.search(wording) or (reduction != "any" and OF_SAYING.search(wording)))
    return "record" if record else "told"


def draw(
    frame: Frame, fillers: dict[str, list[str]], strays: list[str], rng: random.Random
) -> Example:
    """One text of the frame. `strays` are words that any topic might hold."""

    def aside(text: str) -> list[Word]:
        return [Word(word.text) for word in parse(expand(text, fillers, rng))[0]]

    words, value_type = parse(expand(frame.text, fillers, rng))
    purpose = purpose_of(frame, words)
    asks = purpose not in ("follow", "fact", "other", "either")
    if rng.random() < 0.15:
        words = aside("$lead" if asks else "$opener,") + words
    if asks and rng.random() < 0.06:
        words = words[:-1] + aside(", $tail") + words[-1:]
    tagged = bool(frame.reduction) or purpose in ("unknowable", "follow")
    return Example(frame, roughen(words, strays, rng), purpose, value_type, tagged)
