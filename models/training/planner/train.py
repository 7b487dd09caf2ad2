"""Fine-tunes the planner's network, and writes models/weights/planner.npz.

    deploy/run python -m models.training.planner.train

It prints the accuracy on frames and on histories that were kept out of training.
"""

import argparse
import collections
import functools
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer
from torch import Tensor

from models.pack import planner, text
from models.training.planner import corpus, markup
from models.training.planner.markup import Example
from models.training.planner.network import Network
from models.training.reader import histories

BATCH = 20
LEARNING_RATE = 2.5e-4
HEAD_LEARNING_RATE = 2e-3
# A text has many words, so each counts for less than the whole.
WORD_WEIGHT = 0.3
# The fields whose plans carry a question for the reader.
READ_FIELDS = ("value", "doer", "date")
# In the order of their enums in plan.proto.
VALUE_TYPES = ["thing", "place", "person", "day", "clock", "when", "number"]
UNITS = ["record", "exchange", "session", "day"]
IGNORED = -100
# A touch-up draws this many texts from its file, among this many of all kinds.
TOUCH_UP_TEXTS = 400
TOUCH_UP_OTHERS = 4000

Classes = dict[str, list[str]]


@dataclass
class Encoded:
    example: Example
    ids: list[int]
    # For a head of words, one for each token. Only a word's first token has a target.
    targets: dict[str, list[int]]


class Encoder:
    def __init__(self) -> None:
        self.tokenizer = BertWordPieceTokenizer(str(text.WORD_PIECES.fetch()))
        self.pieces = functools.cache(
            lambda word: self.tokenizer.encode(word, add_special_tokens=False).ids
        )

    def whole_words(self) -> list[str]:
        """Words of middling rarity from the vocabulary."""
        words = (self.tokenizer.id_to_token(index) for index in range(5000, 25000))
        return [word for word in words if word.isalpha() and len(word) > 3]

    def encode(self, example: Example, classes: Classes) -> Encoded:
        frame = example.frame
        labels = {"purpose": "other" if example.purpose == "either" else example.purpose}
        if frame.reduction:
            labels |= {"form": f"{frame.field} {frame.reduction}", "unit": frame.unit}
        if frame.field == "value":
            labels["value_type"] = example.value_type
        targets = {
            head: [classes[head].index(labels[head]) if head in labels else IGNORED]
            for head in classes
        }
        ids = [self.tokenizer.token_to_id("[CLS]")]
        for word in example.words:
            tags = {"slot": word.slot, "part": word.part} if example.tagged else {}
            if frame.field in READ_FIELDS:
                tags["read"] = "yes" if word.read else "no"
            pieces = self.pieces(word.text)
            ids += pieces
            for head in planner.WORD_HEADS:
                targets[head].append(classes[head].index(tags[head]) if head in tags else IGNORED)
                targets[head] += [IGNORED] * (len(pieces) - 1)
        for head in planner.WORD_HEADS:
            targets[head].append(IGNORED)
        return Encoded(example, [*ids, self.tokenizer.token_to_id("[SEP]")], targets)


def batches(data: list[Encoded], rng: random.Random) -> list[list[Encoded]]:
    by_length = collections.defaultdict(list)
    for item in rng.sample(data, len(data)):
        by_length[len(item.ids)].append(item)
    out = [
        same[at : at + BATCH] for same in by_length.values() for at in range(0, len(same), BATCH)
    ]
    return rng.sample(out, len(out))


def run(network: Network, batch: list[Encoded]) -> dict[str, Tensor]:
    """The logits of each head: [text, token or 1, class]."""
    states = network.hidden(torch.tensor([item.ids for item in batch]))
    pooled = states.mean(1, keepdim=True)
    return {
        head: network.logits(head, states if head in planner.WORD_HEADS else pooled)
        for head in network.heads
    }


def purpose_chances(example: Example) -> list[float]:
    chances = markup.EITHER if example.purpose == "either" else {example.purpose: 1.0}
    return [chances.get(purpose, 0.0) for purpose in markup.PURPOSES]


def fit(network: Network, data: list[Encoded], pace: float) -> None:
    steps = batches(data, random.Random(0))
    groups = [{"params": list(network.tuned.values())}, {"params": network.head_parameters()}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        [pace * LEARNING_RATE, pace * HEAD_LEARNING_RATE],
        len(steps),
        pct_start=0.06,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    recent = 0.0
    for number, batch in enumerate(steps, 1):
        loss = torch.zeros(())
        for head, logits in run(network, batch).items():
            targets = torch.tensor([item.targets[head] for item in batch]).flatten()
            if head == "purpose":
                targets = torch.tensor([purpose_chances(item.example) for item in batch])
            total = torch.nn.functional.cross_entropy(
                logits.flatten(0, 1), targets, reduction="sum", label_smoothing=0.01
            )
            loss = loss + total * (WORD_WEIGHT if head in planner.WORD_HEADS else 1) / BATCH
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.tuned.values(), 5, foreach=True)
        optimizer.step()
        schedule.step()
        recent += loss.item()
        if number % 100 == 0:
            print(f"step {number} of {len(steps)}: loss {recent / 100:.3f}", flush=True)
            recent = 0


def report(title: str, network: Network, data: list[Encoded]) -> None:
    """Prints the share of texts for which each head is right, at every word."""
    right: dict[str, list[bool]] = collections.defaultdict(list)
    for batch in batches(data, random.Random(0)):
        with torch.no_grad():
            guesses = {head: logits.argmax(-1) for head, logits in run(network, batch).items()}
        for at, item in enumerate(batch):
            for head, targets in item.targets.items():
                pairs = zip(guesses[head][at].tolist(), targets, strict=True)
                hits = [guess == target for guess, target in pairs if target != IGNORED]
                if head == "purpose":
                    right[f"purpose {item.example.purpose}"] += hits
                elif hits and item.example.purpose == "record":
                    right[head].append(all(hits))
    print(title)
    for name, flags in sorted(right.items()):
        print(f"  {name:20} {100 * sum(flags) / len(flags):5.1f}% of {len(flags)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tunes the planner's network.")
    parser.add_argument("--output", type=Path, default=planner.WEIGHTS)
    parser.add_argument("--rounds", type=int, default=5, help="each draws some 15,000 new texts")
    parser.add_argument(
        "--resume", action="store_true", help="go on from the present weights, at a lower rate"
    )
    parser.add_argument("--seed", type=int, default=0, help="give each resumed run a new one")
    parser.add_argument(
        "--touch-up", type=Path, help="instead, teach the present weights one file of frames gently"
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = random.Random(args.seed)

    encoder = Encoder()
    source = corpus.Corpus(encoder.whole_words())
    classes = {
        "purpose": markup.PURPOSES,
        "form": sorted({f"{f.field} {f.reduction}" for f in source.frames if f.reduction}),
        "unit": UNITS,
        "value_type": VALUE_TYPES,
        "slot": markup.SLOTS,
        "part": markup.PARTS,
        "read": ["no", "yes"],
    }
    if args.touch_up:
        frames = list(markup.frames_of(args.touch_up))
        examples = rng.sample(source.training_round(rng), TOUCH_UP_OTHERS)
        for frame in rng.choices(frames, k=TOUCH_UP_TEXTS):
            examples.append(markup.draw(frame, source.fillers, source.strays, rng))
    else:
        examples = [example for _ in range(args.rounds) for example in source.training_round(rng)]
    print(dict(collections.Counter(example.purpose for example in examples)), flush=True)
    network = Network(load_file(text.RERANKER.fetch()), classes)
    if args.resume or args.touch_up:
        network.load(dict(np.load(planner.WEIGHTS)))
    data = [encoder.encode(example, classes) for example in examples]
    fit(network, data, pace=0.1 if args.touch_up else 0.7 if args.resume else 1)
    np.savez_compressed(args.output, forms=classes["form"], **network.export())  # type: ignore[arg-type]

    unseen = [example for _ in range(2) for example in source.draw(rng, held_out=True)]
    held = [
        e for h in histories.read_all("held-test-*.txt") for e in corpus.history_examples(h, rng)
    ]
    for title, some in (("Held-out frames", unseen), ("Held-out histories", held)):
        report(title, network, [encoder.encode(example, classes) for example in some])


if __name__ == "__main__":
    main()
