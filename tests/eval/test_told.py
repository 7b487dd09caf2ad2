"""A quick seeded part of the held-out histories, through the real daemon."""

from models.training.reader import histories
from tests.eval import harness, told
from tests.eval.told_labels import judge

# A sixth of the questions is a small sample, and processors round apart, so these leave some room.
FLOORS = {
    "answerable questions answered rightly": 0.5,
    "answers given that are right": 0.8,
    "unanswerable questions declined": 0.7,
}


def test_the_figures_have_not_dropped():
    options = harness.parser(None).parse_args(["--every", "6"])
    figures = told.figures(list(told.examine(options, histories.read_all("held-test-*.txt"))))
    for name, floor in FLOORS.items():
        assert sum(figures[name]) >= floor * len(figures[name]) > 0, name


def test_the_judge_wants_every_part_and_nothing_stale():
    script = ["# h", "@ Mon 2026-03-02 07:40", "1 Ada: Oats, 2 limes and rice."]
    script += ["= Mon 2026-03-02 09:00", "? Ada | list | What? | Oats @1 ; 2 limes @1"]
    (history,) = histories.parse(script, histories.FOLDER)
    (question,) = history.questions

    def verdict(*texts):
        return judge(question, history, {"values": [{"text": text} for text in texts]})

    assert verdict("2 limes", "the oats") == "right"
    assert verdict("oats") == verdict("oats", "3 limes") == "wrong"
    assert verdict("oats", "2 limes", "rice") == "wrong"
    assert judge(question, history, {"abstention": {}}) == "declined"
