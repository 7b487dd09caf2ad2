"""Fits the direction, among text embeddings, of what lasts about a person.

    deploy/run python -m models.training.profile.train

It writes models/weights/profile_weights.inc, which `GetContext` uses, and prints how each training
history fares under weights that were fitted on the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import BertWordPieceTokenizer

from models.pack import text
from models.pack.graph import Array, Session
from models.training.planner.markup import lines_of
from models.training.reader import histories
from models.training.reader.histories import History

FOLDER = Path(__file__).parent
WEIGHTS = FOLDER.parents[1] / "weights/profile_weights.inc"
RIDGE = 0.1
# A fact that is left out costs more than a line of chatter.
LEAST_CHANCE = 0.3


@dataclass(frozen=True)
class Labelled:
    history: History
    # Each turn that lasts, with whom it is about, if that is given.
    lasting: set[tuple[str, int]]
    doubtful: set[int]


def read_labels(held_out: bool) -> Iterator[Labelled]:
    for line in lines_of(FOLDER / "labels.txt"):
        name, turns, doubtful = (column.strip() for column in line.split("|"))
        if name.startswith("held-") != held_out:
            continue
        person, lasting = "", set()
        for word in turns.split():
            if word.isdigit():
                lasting.add((person, int(word)))
            else:
                person = word
        history = histories.read(histories.FOLDER / f"{name}.txt")[0]
        yield Labelled(history, lasting, set(map(int, doubtful.split())))


def fit(table: Array) -> Array:
    """Each row of `table` is a label, an embedding and a 1."""
    labels, features = table[:, 0], table[:, 1:]
    weights = np.zeros(features.shape[1])
    for _ in range(8):
        chances = 1 / (1 + np.exp(-features @ weights))
        curve = (features.T * chances * (1 - chances)) @ features + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curve, features.T @ (chances - labels) + RIDGE * weights)
    return weights


def main() -> None:
    tokenizer = BertWordPieceTokenizer(str(text.WORD_PIECES.fetch()))
    encoder = Session(text.encoder_network())

    def row(lasts: bool, words: str) -> Array:
        pooled = encoder(np.array([tokenizer.encode(words).ids]))[0][0].mean(0)
        return np.array([lasts, *pooled / np.linalg.norm(pooled), 1])

    lines = lines_of(FOLDER / "examples.txt")
    written = np.array([row(x[0] == "+", turn.strip()) for x in lines for turn in x[1:].split(";")])
    tables = [
        np.array(
            [
                row(("", turn.number) in labelled.lasting, turn.text)
                for turn in labelled.history.turns
                if turn.speaker != "A" and turn.number not in labelled.doubtful
            ]
        )
        for labelled in read_labels(held_out=False)
    ]
    least = np.log(LEAST_CHANCE / (1 - LEAST_CHANCE))
    odds = [
        t[:, 1:] @ fit(np.vstack([written, *(o for o in tables if o is not t)])) for t in tables
    ]
    taken, labels = np.concatenate(odds) >= least, np.vstack(tables)[:, 0]
    print(f"precision {labels[taken].mean():.3f}, recall {taken[labels > 0].mean():.3f}")

    weights = fit(np.vstack([written, *tables]))
    numbers = np.append(weights[:-1], least - weights[-1]) / np.linalg.norm(weights[:-1])
    header = "// Written by models/training/profile/train.py.\n"
    WEIGHTS.write_text(header + "".join(f"{number:.4f}F,\n" for number in numbers))


if __name__ == "__main__":
    main()
