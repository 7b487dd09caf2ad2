"""The judge of the fault run finds each kind of fault, and excuses calls that overlap."""

import time

from tests.cluster.history import History


def kinds(history, texts, began=None, whole=True):
    history.violations.clear()
    history.saw(texts, began or time.monotonic(), "here", whole=whole)
    return [kind for kind, _ in history.violations]


def test_a_turn_is_judged_by_what_was_acknowledged_before_the_read_began():
    history = History("home")
    history.sending("a")
    assert kinds(history, []) == kinds(history, ["a"]) == []
    assert kinds(history, ["b"]) == ["never sent"]

    before = time.monotonic()
    history.stored("a")
    assert kinds(history, [], before) == kinds(history, [], whole=False) == []
    assert kinds(history, []) == ["lost"]
    assert kinds(history, ["a", "a"]) == ["doubled"]

    history.forgetting("a")
    assert kinds(history, []) == kinds(history, ["a"]) == []
    before = time.monotonic()
    history.forgotten("a")
    assert kinds(history, ["a"], before) == []
    assert kinds(history, ["a"], whole=False) == ["seen after it was forgotten"]
