"""What the agent was told lately, and so what `that` means in `forget that`."""

import collections
import dataclasses
import time
from datetime import UTC, datetime, timedelta

from earwitness import AsyncClient, v1
from earwitness._base import time_range
from earwitness.bridges.phrases import words

# How far back "that" reaches.
_THAT_SECONDS = 600
# At or under this, a short turn has leaned on who spoke last, which may have been in another room.
_LEANING_CONFIDENCE = 0.5
# Another microphone's record of the same words may have begun this much earlier, or ended later.
_BEFORE, _AFTER = timedelta(seconds=20), timedelta(seconds=2)


def main_record(records: list[v1.Record]) -> v1.Record:
    """The longest of a turn's records, which says best whose voice it is. Empty if it has none."""
    return max(records, key=lambda r: r.duration.ToNanoseconds(), default=v1.Record())


def is_sure(voice: v1.Attribution) -> bool:
    return bool(voice.id) and voice.confidence > _LEANING_CONFIDENCE


@dataclasses.dataclass(eq=False)
class Fact:
    text: str
    records: list[v1.Record]
    # Where it was said. None if the host handled the turn by itself.
    conversation: str | None = None
    private_to: str = ""
    at: float = dataclasses.field(default_factory=time.monotonic)

    @property
    def voice(self) -> v1.Attribution:
        return main_record(self.records).speaker

    def is_from(self, asker: v1.Attribution, conversation: str) -> bool:
        """A sure voice owns its facts in any room. Otherwise the room decides."""
        if is_sure(asker) and is_sure(self.voice):
            return asker.id == self.voice.id
        other_voice = asker.id and self.voice.id and asker.id != self.voice.id
        return conversation == self.conversation and not other_voice


class RecentFacts:
    def __init__(self) -> None:
        self._facts: collections.deque[Fact] = collections.deque(maxlen=64)

    def add(self, text: str, records: list[v1.Record]) -> Fact:
        """Returns the fact of `records`, which may be known already."""
        for fact in self._facts:
            if fact.records[0].id == records[0].id:
                return fact
        self._facts.append(Fact(text, records))
        return self._facts[-1]

    def last(self, asker: v1.Attribution, conversation: str) -> Fact | None:
        for fact in reversed(self._facts):
            if time.monotonic() - fact.at < _THAT_SECONDS and fact.is_from(asker, conversation):
                return fact
        return None

    def drop(self, record_ids: list[str]) -> None:
        for fact in [f for f in self._facts if any(r.id in record_ids for r in f.records)]:
            self._facts.remove(fact)


async def copies(client: AsyncClient, fact: Fact) -> list[v1.Record]:
    """What other microphones, such as one that is always on, stored of the same words."""
    first, last = fact.records[0], fact.records[-1]
    since = first.capture_time.ToDatetime(UTC) - _BEFORE
    until = last.capture_time.ToDatetime(UTC) + last.duration.ToTimedelta() + _AFTER
    found = await repeats(client, [fact.text], since, until, fact.private_to)
    return [other for other in found if other.device != first.device]


async def repeats(
    client: AsyncClient, texts: list[str], since: datetime, until: datetime | None, asker: str
) -> list[v1.Record]:
    """The records of a period that hold most of the words of one of `texts`."""
    said = [set(words(text)) for text in texts]
    period = v1.RecordFilter(captured=time_range(since, until))
    found = await client.records(period, asker=asker)
    return [r for r in found if any(len(s & set(words(r.text))) * 2 > len(s) for s in said)]
