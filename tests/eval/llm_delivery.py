"""Measures how much better a text model answers when the prompt block carries delivery labels.

Each line of delivery_pairs.tsv is one turn said in two ways, with a question whose answer differs
between them. The pairs are model-written and model-labelled, and their labels are supplied, not
heard. With no labels both halves get the same prompt, so a model can be right on only one.
"""

import contextlib
import csv
import functools
import json
import urllib.request
from pathlib import Path

from tests.eval import harness
from tests.eval.harness import Daemon, percent
from tests.support import small_llm

PAIRS = Path(__file__).with_name("delivery_pairs.tsv")
INSTRUCTIONS = "Answer the question from the memory, with the one word that fits better."


@functools.cache
def choose(url: str, model: str, key: str, prompt: str, choices: tuple[str, ...]) -> str:
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": choices}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    body = {
        "model": model,
        "temperature": 0,
        "messages": [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": f'{prompt} Give "answer" as {" or ".join(choices)}.'},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": schema},
        },
    }
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    with urllib.request.urlopen(request) as reply:
        return str(json.loads(json.load(reply)["choices"][0]["message"]["content"])["answer"])


def block_of(daemon: Daemon, space: str, pair: dict[str, str], delivery: list[str]) -> str:
    turn = {"speaker": pair["speaker"], "text": pair["text"], "at": "2025-01-01T18:00:00Z"}
    daemon.add_turns(space, [turn | {"delivery": delivery}])
    block = str(daemon.call(space, "search", "--prompt", "300", pair["text"])["prompt_block"])
    if pair["text"] not in block or any(label not in block for label in delivery):
        raise SystemExit(f"the prompt block lacks the turn or its label:\n{block}")
    return block


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--llm-url", help="by default, SmolLM2-360M in the `ollama` on the path")
    parser.add_argument("--llm-model", default=small_llm.MODEL)
    parser.add_argument("--llm-key-file", type=Path)
    options = parser.parse_args()
    key = options.llm_key_file.read_text("utf-8-sig").strip() if options.llm_key_file else ""
    with open(PAIRS, newline="", encoding="utf-8") as file:
        pairs = list(csv.DictReader(file, delimiter="\t"))[:: options.every]
    server = contextlib.nullcontext(options.llm_url) if options.llm_url else small_llm.serve()
    right: dict[str, list[list[bool]]] = {"with labels": [], "without": []}
    with server as url, Daemon(options) as daemon:
        for number, pair in enumerate(pairs):
            halves = {pair[f"{p}delivery"]: pair[f"{p}answer"] for p in ("", "other_")}
            choices = tuple(sorted(halves.values()))
            plain = block_of(daemon, f"p{number}", pair, [])
            labelled = [block_of(daemon, f"p{number}-{way}", pair, [way]) for way in halves]
            for name, blocks in (("with labels", labelled), ("without", [plain, plain])):
                given = [
                    choose(url, options.llm_model, key, block + pair["question"], choices)
                    for block in blocks
                ]
                right[name].append([a == b for a, b in zip(given, halves.values(), strict=True)])
    for name, flags in right.items():
        questions, both = percent(flag for pair in flags for flag in pair), percent(map(all, flags))
        print(f"{name}: {questions} of questions right, and both halves of {both} of pairs")


if __name__ == "__main__":
    main()
