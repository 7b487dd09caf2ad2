"""Trains the planner's heads on the example frames, and writes planner_heads.txt.

deploy/run python -m models.training.planner.train

Some whole frames are kept out of training, and the accuracy on them is printed.
"""

import argparse
import collections
import json
import random
import sqlite3
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from tokenizers import BertWordPieceTokenizer
from torch import Tensor

from models.training.planner import markup
from models.training.planner.markup import Example, Frame
from models.training.planner.network import Heads

BATCH = 48
HELD_OUT_ONE_IN = 16
LEARNING_RATE = 6e-3
# Each pair of a field and a reduction gets at least this many questions.
MIN_QUESTIONS = 70
# A word has a vector of its own if it stands outside a topic in this many questions. The vector is
# often withheld, so that the heads also cope with words that have none.
MIN_WORD_COUNT = 8
WORD_DROPOUT = 0.25
# The fields whose plans carry a question for the reader.
READ_FIELDS = ("value", "doer", "date")
IGNORED = -100


class Encoder:
    """The pack's text encoder. Its vectors are kept in `cache`, since they are slow to make."""

    def __init__(self, pack: Path, cache: Path) -> None:
        part = json.loads((pack / "pack.json").read_text())["models"]["text_encoder"]
        self.id: str = part["id"]
        self.dimension: int = part["settings"]["dimension"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(pack / "text_encoder/network.onnx", options)
        self.tokenizer = BertWordPieceTokenizer(str(pack / "text_encoder/vocabulary.txt"))
        self.cache = sqlite3.connect(cache)
        self.cache.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, value BLOB)")

    def whole_words(self) -> list[str]:
        """Words of middling rarity from the encoder's vocabulary."""
        words = (self.tokenizer.id_to_token(index) for index in range(5000, 25000))
        return [word for word in words if word.isalpha() and len(word) > 3]

    def encode(self, example: Example) -> Tensor:
        """For each word, the mean of its tokens' vectors."""
        key = f"{self.id} {example.text}"
        row = self.cache.execute("SELECT value FROM vectors WHERE key = ?", [key]).fetchone()
        if row is None:
            words = [word.text for word in example.words]
            tokens = self.tokenizer.encode(words, is_pretokenized=True)
            hidden = self.session.run(None, {"tokens": [tokens.ids]})[0].reshape(-1, self.dimension)
            shares = np.array([[w == at for w in tokens.word_ids] for at in range(len(words))])
            row = [(shares @ hidden / shares.sum(1, keepdims=True)).astype(np.float16).tobytes()]
            self.cache.execute("INSERT INTO vectors VALUES (?, ?)", [key, row[0]])
        return torch.frombuffer(bytearray(row[0]), dtype=torch.float16).view(-1, self.dimension)


@dataclass
class Encoded:
    example: Example
    vectors: Tensor
    ids: Tensor
    targets: dict[str, Tensor]


def draw_examples(frames: list[Frame], strays: list[str]) -> list[Example]:
    """A frame with more to vary gives more questions. Each has its own seed, to spare the cache."""
    fillers = markup.read_fillers()
    sizes = collections.Counter((frame.field, frame.reduction) for frame in frames)
    seen: collections.Counter[Frame] = collections.Counter()
    examples = []
    for frame in frames:
        seen[frame] += 1
        rng = random.Random(f"{seen[frame]} {frame.text}")
        count = min(5 + 3 * frame.text.count("$") + frame.text.count("|"), 18)
        count = max(count, MIN_QUESTIONS // sizes[frame.field, frame.reduction])
        examples += [markup.draw(frame, fillers, strays, rng) for _ in range(count)]
    return examples


def labels_of(example: Example) -> dict[str, str]:
    frame = example.frame
    return {
        "field": frame.field,
        "reduction": frame.reduction,
        "unit": frame.unit,
        "value_type": example.value_type,
    }


def targets_of(example: Example, classes: dict[str, list[str]]) -> dict[str, Tensor]:
    words, field = example.words, example.frame.field
    targets = {k: torch.tensor(classes[k].index(v)) for k, v in labels_of(example).items()}
    targets["slot"] = torch.tensor([markup.SLOTS.index(word.slot) for word in words])
    targets["part"] = torch.tensor([markup.PARTS.index(word.part) for word in words])
    targets["read"] = torch.tensor([int(word.read) for word in words])
    for name, counts in [
        ("read", field in READ_FIELDS),
        ("value_type", field == "value"),
        ("slot", field != "none"),
    ]:
        if not counts:
            targets[name].fill_(IGNORED)
    return targets


def batches(data: list[Encoded], rng: random.Random) -> list[list[Encoded]]:
    by_length = collections.defaultdict(list)
    for item in rng.sample(data, len(data)):
        by_length[len(item.ids)].append(item)
    out = [
        same[at : at + BATCH] for same in by_length.values() for at in range(0, len(same), BATCH)
    ]
    return rng.sample(out, len(out))


def run(heads: Heads, batch: list[Encoded]) -> dict[str, Tensor]:
    ids = torch.stack([item.ids for item in batch])
    if heads.training:
        ids = ids * (torch.rand(ids.shape) > WORD_DROPOUT)
    logits: dict[str, Tensor] = heads(torch.stack([item.vectors for item in batch]).float(), ids)
    return logits


def fit(heads: Heads, data: list[Encoded], epochs: int) -> None:
    rng = random.Random(0)
    steps = [batch for _ in range(epochs) for batch in batches(data, rng)]
    optimizer = torch.optim.AdamW(heads.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, len(steps), pct_start=0.1, anneal_strategy="linear"
    )
    for batch in steps:
        loss = torch.zeros(())
        for name, logits in run(heads, batch).items():
            targets = torch.stack([item.targets[name] for item in batch]).flatten()
            total = torch.nn.functional.cross_entropy(
                logits.flatten(0, -2), targets, reduction="sum", label_smoothing=0.02
            )
            loss = loss + total * (0.25 if name in heads.word else 1) / BATCH
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(heads.parameters(), 2)
        optimizer.step()
        schedule.step()
    heads.eval()


def report(heads: Heads, data: list[Encoded]) -> None:
    """Prints the share of questions for which each head is right, at every word."""
    right = collections.defaultdict(list)
    for batch in batches(data, random.Random(0)):
        with torch.no_grad():
            outputs = run(heads, batch)
        guesses = {name: logits.argmax(-1) for name, logits in outputs.items()}
        sure = outputs["field"].softmax(-1).amax(-1) * outputs["reduction"].softmax(-1).amax(-1)
        for at, item in enumerate(batch):
            good = {
                name: bool((guesses[name][at] == target).all())
                for name, target in item.targets.items()
                if (target != IGNORED).all()
            }
            good["field and reduction"] = good["field"] and good["reduction"]
            good[f"both, at confidence {int(sure[at] * 4) / 4:.2f}+"] = good["field and reduction"]
            for name, flag in good.items():
                right[name].append(flag)
            if "slot" in good:
                right["slot, by word"] += (guesses["slot"][at] == item.targets["slot"]).tolist()
    for name, flags in sorted(right.items()):
        print(f"{name:26} {100 * sum(flags) / len(flags):5.1f}% of {len(flags)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains the planner's heads.")
    parser.add_argument("--models", type=Path, default=Path("build/test-models"))
    parser.add_argument("--cache", type=Path, default=Path("build/planner-vectors.sqlite"))
    parser.add_argument("--output", type=Path, default=Path("models/weights/planner_heads.txt"))
    parser.add_argument("--epochs", type=int, default=20)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)

    encoder = Encoder(args.models, args.cache)
    frames = markup.read_frames()
    examples = draw_examples(frames, encoder.whole_words())
    held = {f for f in frames if zlib.crc32(f.text.encode()) % HELD_OUT_ONE_IN == 0}
    print(f"{len(frames)} frames, {len(held)} held out, {len(examples)} questions", flush=True)
    labels = [labels_of(example) for example in examples]
    classes = {name: sorted({row[name] for row in labels}) for name in labels[0]}
    counts = collections.Counter(
        word.text
        for example in examples
        for word in example.words
        if word.slot != "topic" and example.frame not in held
    )
    vocabulary = ["<other>", *sorted(word for word, n in counts.items() if n >= MIN_WORD_COUNT)]
    ids = {word: at for at, word in enumerate(vocabulary)}
    with encoder.cache:
        data = [
            Encoded(
                example,
                encoder.encode(example),
                torch.tensor([ids.get(word.text, 0) for word in example.words]),
                targets_of(example, classes),
            )
            for example in examples
        ]

    of_word = {"slot": len(markup.SLOTS), "part": len(markup.PARTS), "read": 2}
    of_question = {name: len(names) for name, names in classes.items()}
    heads = Heads(encoder.dimension, len(vocabulary), of_word, of_question)
    fit(heads, [item for item in data if item.example.frame not in held], args.epochs)
    pairs = sorted({f"{frame.field}/{frame.reduction}" for frame in frames})
    lists = {"encoder": [encoder.id], "vocabulary": vocabulary, "pairs": pairs} | classes
    lines = [" ".join([name, *items]) for name, items in lists.items()]
    args.output.write_text("".join(line + "\n" for line in [*lines, *heads.lines()]))
    report(heads, [item for item in data if item.example.frame in held])


if __name__ == "__main__":
    main()
