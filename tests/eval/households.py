"""Measures speaking styles and sound labels on the scripted households' audio."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from tests.eval.harness import Daemon, Json, household_names, parser, percent
from tests.eval.sounds import LABELS

STYLES = ("whispering", "shouting", "fast", "slow", "hesitant")
TAUGHT = "Washing machine"
TURN_SPACING = timedelta(seconds=15)

Heard = list[tuple[Json, list[Json]]]


def hear_household(daemon: Daemon, data: Path, name: str) -> Heard:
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


def f1(pairs: Sequence[tuple[str, str]], label: str) -> float:
    hits = sum(truth == heard == label for truth, heard in pairs)
    return 2 * hits / max(sum(pair.count(label) for pair in pairs), 1)


def report_styles(heard: Heard) -> None:
    pairs = [
        (t.get("delivery", ""), strongest(records, "delivery"))
        for t, records in heard
        if "text" in t
    ]
    scores = {style: f1(pairs, style) for style in STYLES}
    print(f"  styles: macro F1 {sum(scores.values()) / len(STYLES):.3f}")
    print("    " + ", ".join(f"{style} {score:.2f}" for style, score in scores.items()))
    print("    plain turns with a label:", percent(bool(h) for t, h in pairs if not t))


def report_sounds(heard: Heard) -> None:
    labels = LABELS | {"washing_machine": TAUGHT}
    pairs = [
        (labels.get(t.get("sound", ""), ""), strongest(records, "sounds")) for t, records in heard
    ]
    print("  sounds: first label right", percent(t == h for t, h in pairs if t))
    print("    wrong:", percent(h not in ("", t) for t, h in pairs if t))
    print("    the taught sound found:", percent(h == t for t, h in pairs if t == TAUGHT))
    print("    other turns taken for it:", percent(h == TAUGHT for t, h in pairs if t != TAUGHT))
    print("    plain turns with a label:", percent(bool(h) for t, h in pairs if not t))


def main() -> None:
    options = parser(__doc__).parse_args()
    with Daemon(options) as daemon:
        for name in household_names(options.data):
            heard = list(hear_household(daemon, options.data, name))
            print(name)
            report_styles(heard)
            report_sounds(heard)


if __name__ == "__main__":
    main()
