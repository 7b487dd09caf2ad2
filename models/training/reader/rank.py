"""Ranks each history's turns against each of its questions, for the reader's training.

It stands in for the daemon's retrieval, which takes many times longer: it goes by embeddings and
rare words, and favours the turns beside the best one. Its job is to find near misses.
"""

import argparse
import json
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
from tokenizers import BertWordPieceTokenizer

from models.pack import text
from models.pack.graph import Array, Session
from models.training.reader import histories
from models.training.reader.histories import History

KEPT = 24
# All the turns of a history this short are read, so their order is of no matter.
SHORT_HISTORY = 4


def _stems(words: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", words.lower())}


class Ranker:
    def __init__(self) -> None:
        self._tokenizer = BertWordPieceTokenizer(str(text.WORD_PIECES.fetch()), lowercase=True)
        self._session = Session(text.encoder_network())

    def _embed(self, words: str) -> Array:
        vector = self._session(np.array([self._tokenizer.encode(words).ids[:96]]))[0][0].mean(0)
        return np.asarray(vector / np.linalg.norm(vector))

    def rank(self, history: History) -> list[list[int]]:
        """For each question, the numbers of the best turns, best first."""
        turns = history.turns
        if len(turns) <= SHORT_HISTORY:
            return [[turn.number for turn in turns]] * len(history.questions)
        vectors = np.stack([self._embed(turn.text) for turn in turns])
        stems = [_stems(" ".join([turn.speaker, turn.text, *turn.labels])) for turn in turns]
        holders = Counter(stem for one in stems for stem in one)
        nods = np.array([turn.speaker == "A" and len(turn.text) < 25 for turn in turns])
        rankings = []
        for question in history.questions:
            words = f"{question.text} {question.follows.text if question.follows else ''}".strip()
            shared = (_stems(words) & one for one in stems)
            rare = np.array([sum(math.log(len(turns) / holders[s]) for s in one) for one in shared])
            scores = vectors @ self._embed(words) + 0.3 * rare / max(rare.max(), 6) - 0.15 * nods
            best = int(scores.argmax())
            for near in (best - 1, best + 1):
                if 0 <= near < len(turns) and turns[near].session == turns[best].session:
                    scores[near] = max(scores[near], 0.5 * scores[near] + 0.4 * scores[best])
            rankings.append([turns[index].number for index in np.argsort(-scores)[:KEPT]])
        return rankings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output, ranker = parser.parse_args().output, Ranker()
    chosen = (h for h in histories.read_all("*.txt") if not h.name.startswith("held-"))
    output.write_text(json.dumps({history.name: ranker.rank(history) for history in chosen}))


if __name__ == "__main__":
    main()
