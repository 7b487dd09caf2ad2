"""What clients were told about one space, and the rules that it must obey.

Each turn has a text of its own. All times are of one machine's monotonic clock, so a call that
began after another had returned must see its effect.
"""

import collections
import dataclasses
import math
import time
from collections.abc import Iterable


@dataclasses.dataclass
class Turn:
    # When it was acknowledged, when a forget was first sent, and when that was acknowledged.
    stored: float = math.inf
    doomed: float = math.inf
    forgotten: float = math.inf


class History:
    """Threads may share it, each with turns of its own."""

    def __init__(self, space: str) -> None:
        self.space = space
        self.turns: dict[str, Turn] = {}
        self.reads = 0
        # The first sign of each fault, by its kind and text.
        self.violations: dict[tuple[str, str], str] = {}

    def sending(self, text: str) -> None:
        self.turns[text] = Turn()

    def stored(self, text: str) -> None:
        self.turns[text].stored = time.monotonic()

    def forgetting(self, text: str) -> None:
        self.turns[text].doomed = min(self.turns[text].doomed, time.monotonic())

    def forgotten(self, text: str) -> None:
        self.turns[text].forgotten = time.monotonic()

    def saw(self, texts: Iterable[str], began: float, where: str, *, whole: bool) -> None:
        """Judges a read that has just returned. A `whole` one lists all of the space."""
        ended = time.monotonic()
        self.reads += 1
        counts, turns = collections.Counter(texts), self.turns.copy()
        wrong = [("doubled", text) for text, count in counts.items() if count > 1]
        wrong += [("never sent", text) for text in counts if text not in turns]
        for text, turn in turns.items():
            if text in counts and turn.forgotten < began:
                wrong.append(("seen after it was forgotten", text))
            if whole and text not in counts and turn.stored < began and turn.doomed > ended:
                wrong.append(("lost", text))
        for kind, text in wrong:
            message = f"{time.strftime('%T')} {self.space}, {where}: {text!r} was {kind}"
            self.violations.setdefault((kind, text), message)
