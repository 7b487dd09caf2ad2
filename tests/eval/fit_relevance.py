"""Fits the weights by which a turn is judged to be about a topic, on tests/eval/histories.

    deploy/run compile relevance_features && deploy/run python -m tests.eval.fit_relevance

It writes models/weights/relevance_weights.inc, and prints how each history fares under weights that
were fitted on the others.
"""

import subprocess
from datetime import timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tests.eval import own_histories
from tests.eval.own_histories import History, Topic, Turn

ROOT = Path(__file__).resolve().parents[2]
RIDGE = 0.02
Table = NDArray[np.float64]


def label(topic: Topic, turns: list[Turn], row: int) -> bool | None:
    """Leaves out what is settled after this step: replies, and other turns of the same matter."""
    turn = turns[row]
    about = [other for other in turns if topic.label(other)]
    if turn.speaker == "A" or not turn.text:
        return None
    if topic.label(turn):
        return None if turns[row - 1] in about and not turn.id.endswith(".1") else True
    akin = any((turn.tags | turn.inherited) & other.tags for other in about)
    return None if akin else topic.label(turn)


def examples(history: History) -> Table:
    """Returns a row for each judged turn: its topic's number, its label, its features and a 1."""
    lines = []
    for session, (start, turns) in enumerate(history.sessions):
        for position, turn in enumerate(turns):
            at = start + timedelta(seconds=15 * position)
            known = turn.speaker if turn.speaker in history.people else ""
            speaker = "assistant" if turn.speaker == "A" else known
            lines.append(f"{at:%Y-%m-%dT%H:%M:%S}\t{session}\t{speaker}\t{turn.text}")
    text = "\n".join(lines + [topic.text for topic in history.topics])
    program = ROOT / "build/tests/bin/relevance_features"
    printed = subprocess.run([program], input=text, text=True, capture_output=True, check=True)
    turns = history.turns()
    rows = []
    for line in printed.stdout.splitlines():
        topic, row, *features = line.split("\t")
        if (about := label(history.topics[int(topic)], turns, int(row))) is not None:
            rows.append([int(topic), about, *map(float, features), 1])
    return np.array(rows)


def fit(table: Table) -> Table:
    labels, features = table[:, 1], table[:, 2:]
    weights = np.zeros(features.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-features @ weights))
        curve = (features.T * chances * (1 - chances)) @ features + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curve, features.T @ (chances - labels) + RIDGE * weights)
    return weights


def main() -> None:
    tables = [examples(history) for history in own_histories.read_all()]
    held_out = [t[:, 2:] @ fit(np.vstack([o for o in tables if o is not t])) for t in tables]
    chances = 1 / (1 + np.exp(-np.concatenate(held_out)))
    labels = np.vstack(tables)[:, 1]
    taken = chances >= 0.5
    print(f"precision {labels[taken].mean():.3f}, recall {taken[labels > 0].mean():.3f}")
    for low in np.arange(0, 1, 0.2):
        within = (chances >= low) & (chances <= low + 0.2)
        print(f"chance {low:.1f} to {low + 0.2:.1f}: {labels[within].mean():.2f} of {within.sum()}")
    weights = "".join(f"{weight:.2f}F,\n" for weight in fit(np.vstack(tables)))
    header = "// Written by tests/eval/fit_relevance.py.\n"
    (ROOT / "models/weights/relevance_weights.inc").write_text(header + weights)


if __name__ == "__main__":
    main()
