"""The English commands that manage the memory itself. The daemon judges all other talk."""

import dataclasses
import enum
import re
from datetime import timedelta


class Verb(enum.Enum):
    YES = enum.auto()
    NO = enum.auto()
    FORGET_THAT = enum.auto()
    FORGET_TOPIC = enum.auto()
    KEEP_PRIVATE = enum.auto()
    PAUSE = enum.auto()
    RESUME = enum.auto()


@dataclasses.dataclass(frozen=True)
class Command:
    verb: Verb
    # A topic to forget, or the words that say how long to pause.
    object: str = ""


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.I | re.S)


_POLITE = (
    r"(?:(?:please|ok|okay|hey|hi|hello|oh|no|and|now|just|actually"
    r"|(?:can|could|will|would) you)\W+)*"
)
_THANKS = r"(?:\W+(?:please|thanks|thank you))*\W*"
_THAT = r"(?:that|it|this|that (?:last )?(?:one|thing|part)|what i (?:just )?(?:said|told you))"
_AGREE = r"(?:yes|yeah|yep|yup|sure|correct|confirm|ok|okay|all right|alright|go ahead|please do)"
_PRIVATE = (
    rf"(?:(?:keep|make) {_THAT} (?:private|(?:a )?secret|to yourself|between us)"
    r"|that(?:'s| is) (?:private|a secret)|don't tell (?:anyone|anybody)(?: else)?(?: that)?)"
)
_NO = (
    r"(?:no|nope|don't|do not|cancel|stop|never ?mind|keep (?:it|that|them)|leave it"
    r"|(?:don't|do not) (?:forget|delete) (?:it|that|them))"
)

# The first that matches wins.
_COMMANDS = {
    Verb.YES: _pattern(rf"{_AGREE}(?:\W+(?:{_AGREE}|please|it is|do it|that's right))*{_THANKS}"),
    Verb.NO: _pattern(rf"{_NO}(?:\W+{_NO})*{_THANKS}"),
    Verb.FORGET_THAT: _pattern(rf"{_POLITE}(?:forget(?: about)?|scratch) {_THAT}{_THANKS}"),
    Verb.FORGET_TOPIC: _pattern(
        rf"{_POLITE}forget (?:(?:(?:everything|all|anything|what) )?"
        r"(?:(?:that )?(?:i|we|you)(?:'ve| have)? (?:said|told you|know|heard) )?about |that )?"
        # One clause, since "forget Tuesday, it is on Wednesday" tells a fact.
        rf"(\w(?:[^,;.!?]|(?<!\w{{4}})\.)*?){_THANKS}"
    ),
    Verb.KEEP_PRIVATE: _pattern(rf"{_POLITE}{_PRIVATE}{_THANKS}"),
    Verb.PAUSE: _pattern(
        rf"{_POLITE}(?:(?:stop|pause) (?:listening|remembering)|don't listen)"
        rf"(?: to (?:us|me))?(?: now)?(?:\W+((?:for|until|till) .*?))?{_THANKS}"
    ),
    Verb.RESUME: _pattern(
        rf"{_POLITE}(?:you can )?(?:(?:start|resume) (?:listening|remembering)(?: again)?"
        rf"|listen again)(?: now)?{_THANKS}"
    ),
}
# These are commands of their own too, and so they are replies only to an offer to forget.
_FORGET_IT = rf"(?:forget|delete) (?:{_THAT}|them)(?: all)?{_THANKS}"
_REPLIES = {
    # A bare "forget it" may mean "never mind".
    Verb.YES: _pattern(rf"(?:(?:{_AGREE}\W+)+(?:please\W+)?|(?=delete|forget them)){_FORGET_IT}"),
    Verb.NO: _pattern(rf"(?:no|nope)\W+forget it{_THANKS}"),
}

_NOTE = _pattern(rf"{_POLITE}(?:remember|note|don't forget)(?: that\b| this(?=[:,.]))?+\W+(\w.*)")
_REMINDER = _pattern(
    rf"{_POLITE}(?:(remind (?:me|us)\b)|(?:remember|don't (?:let me )?forget) to )"
)
_PRIVATE_TAIL = _pattern(rf"(\w.*?[.,!;])\s+(?:but\W+)?{_POLITE}{_PRIVATE}{_THANKS}")
_PRIVATE_HEAD = _pattern(rf"{_POLITE}{_PRIVATE}[:.,!;]\s+(?:but\W+)?(\w+\W+\w+\W+\w.*)")
_INTRODUCE = _pattern(
    rf"{_POLITE}(?:this is|my name is) ([^\W\d][\w'-]*(?: [\w'-]+){{0,2}}?)"
    r"(?: speaking| here)?([.,!].*| and .*)?"
)

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_ONES = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS: dict[str, float] = {
    **{word: n for n, word in enumerate(_ONES.split(), 1)},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{"couple": 2, "few": 3, "half": 0.5, "quarter": 0.25},
}
_FILLERS = {"for", "the", "next", "a", "an", "of", "and", "about"}


def tidy(text: str) -> str:
    """As a recogniser would write what a phone's keyboard typed."""
    return " ".join(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def clipped(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def command(text: str, *, replying: bool = False) -> Command | None:
    """`replying` says that the assistant has just asked whether to forget something."""
    for verb, pattern in (*(_REPLIES.items() if replying else ()), *_COMMANDS.items()):
        if match := pattern.fullmatch(tidy(text)):
            return Command(verb, (match[1] or "") if pattern.groups else "")
    return None


def is_command(text: str) -> bool:
    """Whether `text` could be a command or a reply, and so is no evidence."""
    return command(text, replying=True) is not None


def is_for_memory(text: str) -> bool:
    """Whether the words alone show that `text` asks the memory to do something."""
    asked, text = command(text), tidy(text)
    return bool((asked and asked.verb not in _REPLIES) or note(text) or private_note(text))


def note(text: str) -> str:
    """What follows `remember that`, or nothing."""
    return match[1] if (match := _NOTE.fullmatch(text)) else ""


def wants_reminder(text: str) -> bool:
    return _REMINDER.match(text) is not None


def only_wants_reminder(text: str) -> bool:
    """True of `remind me to`, and not of `remember to`, which asks for a note too."""
    return bool((match := _REMINDER.match(text)) and match[1])


def private_note(text: str) -> str:
    """What precedes a closing `keep that private` or follows an opening one, or nothing."""
    match = _PRIVATE_TAIL.fullmatch(text) or _PRIVATE_HEAD.fullmatch(text)
    return match[1].rstrip(",;") if match else ""


def introduced_name(text: str) -> str:
    match = _INTRODUCE.fullmatch(text)
    name = match[1] if match else ""
    # A capital tells "this is Anna" from "this is great", where the recogniser writes capitals.
    if text.islower():
        return "" if " " in name else name.title()
    return name if all(word[0].isupper() for word in name.split()) else ""


def only_introduces(text: str) -> bool:
    """True of `this is Anna`, and not of `this is Anna, and the plumber comes on Friday`."""
    return bool((match := _INTRODUCE.fullmatch(text)) and not words(match[2] or ""))


def duration(text: str) -> timedelta | None:
    """Reads such as `for an hour and a half`. None if it is anything else, or over a year."""
    seconds, unit = 0.0, 0
    counts: list[float] = []
    for word in re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", text.casefold()):
        if word.removesuffix("s") in _UNITS:
            unit = _UNITS[word.removesuffix("s")]
            seconds, counts = seconds + sum(counts or [1]) * unit, []
        elif word[0].isdecimal() or word in _NUMBERS:
            counts.append(_NUMBERS.get(word) or float(word))
        elif word not in _FILLERS:
            return None
    # "An hour and a half", or "an hour thirty".
    seconds += sum(counts) * unit / (1 if sum(counts) < 1 else 60)
    return timedelta(seconds=seconds) if 1 <= seconds <= 365 * _UNITS["day"] else None


def spell(span: timedelta) -> str:
    """Such as `1 hour and 30 minutes`."""
    left, parts = round(span.total_seconds()), []
    for name, size in reversed(_UNITS.items()):
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count} {name}{'s' * (count > 1)}")
    return " and ".join(parts)
