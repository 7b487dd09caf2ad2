"""Makes tiny histories from patterns.txt, to drill what is rare in the written ones.

`$ slot: a | b` lists a slot's fillers, and `/` divides a filler into parts. `# name` starts a
pattern, whose lines are in the histories' notation but have no numbers or times. There `{slot}` is
a filler, `{slot2}` another, `{slot.0}` a part and `[a|b]` a choice. P and Q are two people, and a
turn that starts with `-` follows the one before at once. The results of arithmetic are not worked
out, since the reader does not write them.
"""

import random
import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from models.training.reader import histories
from models.training.reader.histories import Question, Turn

PATTERNS = Path(__file__).with_suffix(".txt")
FIRST_DAY = datetime(2025, 1, 1)


class Patterns:
    def __init__(self, others: list[Turn]) -> None:
        """`others` are turns about other things, to put among a pattern's own."""
        self._others = others
        slots, *patterns = re.split(r"^# .*\n", PATTERNS.read_text(), flags=re.MULTILINE)
        self._patterns = [pattern.splitlines() for pattern in patterns]
        self._weights = [pattern.count("\n? ") for pattern in patterns]
        found = re.findall(r"^\$ (\w+): (.*)", slots, re.MULTILINE)
        self._slots = {name: fillers.split(" | ") for name, fillers in found}

    def _fill(self, lines: list[str], rng: random.Random) -> list[str]:
        drawn: dict[str, list[str]] = {
            name: rng.sample(fillers, 3) for name, fillers in self._slots.items()
        }
        people = dict(zip("PQ", drawn["name"][1:], strict=True))

        def filler(slot: re.Match[str]) -> str:
            if slot[1] in people:
                return people[slot[1]]
            parts = drawn[slot[1]][int(slot[2] or 1) - 1].split("/")
            return parts[int(slot[3])] if slot[3] else " ".join(parts)

        def fill(line: str) -> str:
            line = re.sub(r"\[(.*?)\]", lambda choice: rng.choice(choice[1].split("|")), line)
            line = re.sub(r"\{([A-Za-z]+)(\d)?(?:\.(\d))?\}", filler, line)
            return re.sub(r"^(\? |-|)([PQ])", lambda who: who[1] + people[who[2]], line)

        return [fill(line) for line in lines]

    def draw(self, rng: random.Random) -> tuple[Question, list[Turn]]:
        """A question, and the turns to read for it, oldest first."""
        lines = self._fill(rng.choices(self._patterns, self._weights)[0], rng)
        time = FIRST_DAY + timedelta(days=rng.randrange(700), hours=rng.randrange(7, 21))
        script = ["# pattern"]
        for number, line in enumerate((line for line in lines if line[0] != "?"), 1):
            speaker, words = line.split(": ", 1)
            if speaker[0] != "-":
                time += timedelta(hours=rng.choice([1, 5, 24, 24, 24, 49, 95]))
                script.append(f"@ {time:%a %F %H:%M}")
            if speaker[0] != "-" or words[-1] in ".?":
                words = words[0].upper() + words[1:] if rng.random() < 0.8 else words
            script.append(f"{number} {speaker.lstrip('-')}: {words}")
        now = time + timedelta(hours=rng.choice([1, 3, 20, 26, 50, 75]))
        script += [f"= {now:%a %F %H:%M}", rng.choice([line for line in lines if line[0] == "?"])]
        (history,) = histories.parse(script, PATTERNS)
        turns = history.turns
        for other in rng.sample(self._others, rng.choice([0, 0, 0, 1, 1, 2])):
            at = rng.choice(history.turns).at - timedelta(minutes=rng.choice([2, 90, 1500]))
            turns = [*turns, replace(other, number=0, at=at, speaker=turns[0].speaker)]
        return history.questions[0], sorted(turns, key=lambda turn: turn.at)
