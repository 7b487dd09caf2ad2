"""Trains the reader on the histories, and writes models/weights/reader.npz.

It runs for a set time, and goes on from its checkpoint if there is one. Otherwise it starts from
the base model, or with --resume from the committed weights.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import torch

from models.pack.reader import CHANGES
from models.training.reader import histories
from models.training.reader.examples import Example, draw, roughen
from models.training.reader.network import Network
from models.training.reader.patterns import Patterns

BATCH = 8
# Most of an example's cost is in learning from it, so one with a loss under this is often passed
# over. Some are kept, or the reader would learn that the obvious answer is always wrong.
EASY_LOSS = 0.25
LEAST_KEPT = 0.2
WARM_UP_STEPS = 12
MARKS_WEIGHT = 0.3
# The share of examples that are made from patterns. They are short, and so cost little.
PATTERN_SHARE = 0.15
RATES = {"up": 7e-4, "down": 3e-4, "marks": 4e-3, "other": 2e-3}
# The weights that are saved are a running mean, which is steadier than the last step's.
MEMORY = 0.96


def examples(rankings: dict[str, list[list[int]]], seed: int) -> Iterator[Example]:
    """Every written question in a seeded order, again and again, with patterns among them."""
    questions = [
        (question, history, ranking)
        for history in histories.read_all("*.txt")
        if history.name in rankings and not history.name.startswith("held-")
        for question, ranking in zip(history.questions, rankings[history.name], strict=True)
    ]
    print(len(questions), "questions", flush=True)
    rng = random.Random(seed)
    turns = {turn for _, history, _ in questions for turn in history.turns if turn.speaker != "A"}
    patterns = Patterns(sorted((t for t in turns if 25 < len(t.text) < 90), key=lambda t: t.text))
    written = (one for _ in count() for one in rng.sample(questions, len(questions)))
    while True:
        if rng.random() < PATTERN_SHARE:
            example = roughen(*patterns.draw(rng), rng)
        else:
            example = draw(*next(written), rng)
        if example.is_sound():
            yield example


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rankings", type=Path, help="what models.training.reader.rank wrote")
    parser.add_argument("--minutes", type=float, default=240)
    parser.add_argument("--cool", type=float, default=0.5, help="the share with a falling rate")
    parser.add_argument("--checkpoint", type=Path, default=Path("build/reader.pt"))
    parser.add_argument("--output", type=Path, default=CHANGES)
    parser.add_argument("--resume", action="store_true", help="start from the present weights")
    options = parser.parse_args()
    end = time.monotonic() + 60 * options.minutes
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    network = Network()
    if options.resume:
        network.restore(np.load(CHANGES))
    groups: dict[str, list[torch.Tensor]] = {kind: [] for kind in RATES}
    for name, parameter in network.named_parameters():
        groups.get(name.rpartition(".")[2], groups["other"]).append(parameter)
    optimizer = torch.optim.Adam([{"params": p} for p in groups.values()], betas=(0.9, 0.99))
    step, mean = 0, {name: tensor.clone() for name, tensor in network.state_dict().items()}
    if options.checkpoint.exists():
        step, latest, mean, moments = torch.load(options.checkpoint)
        network.load_state_dict(latest)
        optimizer.load_state_dict(moments)

    def save() -> None:
        latest = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        torch.save((step, latest, mean, optimizer.state_dict()), options.checkpoint)
        network.load_state_dict(mean)
        np.savez_compressed(options.output, allow_pickle=False, **network.changes())
        network.load_state_dict(latest)

    rankings = json.loads(options.rankings.read_text())
    source = examples(rankings, seed=step)
    recent = []
    while (left := end - time.monotonic()) > 0:
        step += 1
        share = min(1, step / WARM_UP_STEPS, left / (60 * options.minutes * options.cool + 1))
        for group, rate in zip(optimizer.param_groups, RATES.values(), strict=True):
            group["lr"] = rate * share
        optimizer.zero_grad()
        learnt = 0
        while learnt < BATCH:
            example = next(source)
            form, marks, right = network(example)
            recent.append((form.item(), marks.item(), right, len(example.tokens)))
            if torch.rand(()) < max(LEAST_KEPT, form.item() / EASY_LOSS):
                (form + MARKS_WEIGHT * marks).backward()
                learnt += 1
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        for name, tensor in network.state_dict().items():
            mean[name].lerp_(tensor, max(1 - MEMORY, 1 / step))
        if step % 20 == 0:
            form, marks, right, tokens = np.mean(recent, 0)
            print(
                f"step {step}, {time.process_time():.0f} s, {len(recent)} examples",
                f"of {tokens:.0f} tokens:",
                f"loss {form:.2f}, marks {marks:.2f}, exactly right {right:.0%}",
                flush=True,
            )
            recent.clear()
            save()
    save()


if __name__ == "__main__":
    main()
