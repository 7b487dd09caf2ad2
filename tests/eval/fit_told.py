"""Fits the two models in server/recall/told/fitted.cc, and prints their weights.

Run `deploy/run compile told_features` first. Fit `leads` on training histories, paste the weights,
compile again, and then fit `signs`, on histories that the reader was not trained on.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from models.training.reader import histories
from models.training.reader.histories import History, Question
from tests.eval.harness import ROOT, Json, percent
from tests.eval.told_labels import judge, turns_of

# The built-in reader's usual passage, its longest, and about what an LLM is sent.
BUDGETS = (800, 1800, 6000)


@dataclass(frozen=True)
class Case:
    history: History
    question: Question
    found: Json


def _request(question: Question) -> Json:
    request: Json = {"asker": question.asker, "now": f"{question.now.isoformat()}Z"}
    request |= {"min_confidence": 0}
    request["plan"] = {"project": {"field": "FIELD_ANSWER", "question": question.text}}
    if earlier := question.follows:
        values = [
            {
                "text": part.result or " ".join(value.text for value in part.values),
                "record_ids": [str(value.turn) for value in part.values if value.turn],
            }
            for part in earlier.parts
        ]
        request["follows"] = {"question": earlier.text, "values": values}
    return request


def gather(chosen: list[History], every: int, read: bool, cache: Path | None) -> list[Case]:
    asked = [(history, history.questions[::every]) for history in chosen]
    if cache and cache.exists():
        output = cache.read_text()
    else:
        lines = (
            json.dumps({"turns": turns_of(history), "requests": [*map(_request, questions)]})
            for history, questions in asked
        )
        command = [str(ROOT / "build/tests/bin/told_features"), *["--read"] * read]
        output = subprocess.check_output(command, input="\n".join(lines), text=True)
        if cache:
            cache.write_text(output)
    pairs = [(history, question) for history, questions in asked for question in questions]
    return [Case(*p, json.loads(line)) for p, line in zip(pairs, output.splitlines(), strict=True)]


def _fit(features: list[list[float]], truth: list[bool], looseness: float) -> NDArray[np.float64]:
    """The first feature is always 1, and its weight is the bias."""
    model = LogisticRegression(C=looseness, max_iter=2000).fit(np.array(features)[:, 1:], truth)
    weights = np.concatenate([model.intercept_, model.coef_[0]])
    print("{", ", ".join(f"{weight:.2f}F" for weight in weights), "}", sep="")
    return weights


def _holds_support(case: Case, weights: NDArray[np.float64], budget: int) -> bool:
    leads = sorted(case.found["leads"], key=lambda lead: -np.dot(lead[2], weights))
    used = np.cumsum([size for _, size, _ in leads])
    return case.question.support <= {lead[0] for lead in leads[: int(np.sum(used <= budget))]}


def fit_leads(cases: list[Case]) -> None:
    cases = [case for case in cases if case.question.parts]
    train = [case for case in cases if not case.history.name.startswith("held-")]
    leads = [(case, *lead) for case in train for lead in case.found["leads"]]
    truth = [number in case.question.support for case, number, _, _ in leads]
    weights = _fit([features for *_, features in leads], truth, looseness=10)
    held = [case for case in cases if case.history.name.startswith("held-")]
    for budget in BUDGETS:
        holds = percent(_holds_support(case, weights, budget) for case in held)
        print(f"held-fit questions with every supporting turn within {budget} bytes: {holds}")


def fit_signs(cases: list[Case]) -> None:
    answered = [case for case in cases if "abstention" not in case.found["reply"]]
    right = np.array([judge(c.question, c.history, c.found["reply"]) == "right" for c in answered])
    signs = [case.found["signs"] for case in answered]
    chances = 1 / (1 + np.exp(-np.array(signs) @ _fit(signs, list(right), looseness=1)))
    answerable = sum(bool(case.question.parts) for case in cases)
    for least in (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        given = right[chances >= least]
        print(f"above {least}: {given.sum() / answerable:.0%} answered, {given.mean():.0%} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=("leads", "signs"))
    parser.add_argument("--every", type=int, default=1, help="use only every Nth question")
    parser.add_argument("--cache", type=Path, help="keeps the tool's output for another fit")
    options = parser.parse_args()
    if options.model == "signs":
        fit_signs(gather(histories.read_all("held-fit-*"), options.every, True, options.cache))
        return
    # In a short history every turn is read, whatever its rank.
    long = [h for h in histories.read_all("*.txt") if len(h.turns) > 40]
    chosen = [history for history in long if not history.name.startswith("held-test")]
    fit_leads(gather(chosen, options.every, False, options.cache))


if __name__ == "__main__":
    main()
