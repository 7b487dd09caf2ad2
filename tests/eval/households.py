"""Plays a scripted household's audio to a daemon, for the delivery and sound evaluations."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from tests.eval.harness import Daemon, Json

# Thresholds were chosen with the first two in view. The third is reported apart.
HOUSEHOLDS = (("leeds", "portland"), ("toronto",))
TAUGHT = "Washing machine"
TURN_SPACING = timedelta(seconds=15)


def hear_household(daemon: Daemon, data: Path, name: str) -> list[tuple[Json, list[Json]]]:
    """Returns each turn of the script that has audio, with its records."""
    folder = (data / "households" / name).resolve()
    audio = folder / "audio"
    script = json.loads((folder / "script.json").read_text())
    for person in script["people"]:
        if person["enrolled"]:
            clips = sorted(audio.glob(f"enroll.{person['name']}.*.opus"))
            daemon.call(name, "enroll", person["name"], *clips)
    daemon.call(name, "teach", TAUGHT, *sorted(audio.glob("teach.*.opus")))
    turns, lines = [], []
    for session in script["sessions"]:
        for position, turn in enumerate(session["turns"]):
            if turn.get("speaker") == "assistant":
                continue
            at = datetime.fromisoformat(session["at"]) + position * TURN_SPACING
            clip = audio / f"{session['id']}.{position + 1}.opus"
            turns.append(turn)
            lines.append({"session": session["id"], "at": at.isoformat(), "audio": clip})
    return list(zip(turns, daemon.add_turns(name, lines), strict=True))


def strongest(records: Sequence[Json], field: str) -> str:
    """The strongest `delivery` or `sounds` label of one turn's records, or nothing."""
    labels = [label for record in records for label in record[field]]
    return str(max(labels, key=lambda label: label["score"])["label"]) if labels else ""
