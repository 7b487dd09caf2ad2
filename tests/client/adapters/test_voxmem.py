"""Runs the VoxMem adapter against the real daemon, with nobody enrolled."""

from pathlib import Path

from client.python.adapters import voxmem

ROOT = Path(__file__).resolve().parents[3]
MODELS = str(ROOT / "build/test-models")
PROMPT = "Answer from the conversation alone."


def text(words):
    return {"type": "text", "text": words}


def clip(name):
    return {"type": "audio", "audio": str(ROOT / f"tests/fixtures/{name}.opus")}


def session(time, *parts):
    return {"role": "user", "content": [text(f"Session timestamp: {time}"), *parts]}


def ask(question, *sessions):
    """Each session is a list of clips, on the day after the one before."""
    messages = [{"role": "system", "content": PROMPT}]
    for day, (first, *rest) in enumerate(sessions, 1):
        messages.append(session(f"2025-05-{day:02} 09:05", clip(first)))
        for name in rest:
            messages.append({"role": "assistant", "content": "Noted."})
            messages.append({"role": "user", "content": [clip(name)]})
    result = voxmem.run([*messages, session("2025-05-25 18:00", question)], model_dir=MODELS)
    assert result["ok"], result
    return result["response_text"]


def test_a_spoken_question_is_answered_from_an_earlier_session():
    assert "garage" in ask(clip("question-canoe"), ["ada-1", "ada-3"], ["finn-1"])


def test_the_askers_voice_says_whose_fact_is_meant():
    assert "Wednesday" in ask(clip("question-trombone"), ["ada-1", "ada-2"], ["dov-1"])


def test_what_was_never_said_is_insufficient_evidence():
    assert ask(clip("question-canoe"), ["bea-1"], ["finn-2"]) == "insufficient evidence"


def test_unnamed_voices_are_told_apart_across_sessions():
    history = (["ada-1", "ada-3"], ["dov-1", "dov-2"], ["ada-5", "ada-4"])
    question = "Did the same person mention the canoe and the {}?"
    assert ask(text(question.format("museum")), *history) == "yes"
    assert ask(text(question.format("hammock")), *history) == "no"


def test_a_folded_system_prompt_is_not_remembered():
    opening = session("2025-05-01 09:05", clip("ada-1"))
    opening["content"].insert(0, text(PROMPT))
    reply = {"role": "assistant", "content": "Noted."}
    lines, question = voxmem.convert([opening, reply, session("2025-06-01 10:00", text("Why?"))])
    assert [(line["role"], line["at"], line.get("text")) for line in lines] == [
        ("person", "2025-05-01T09:05:00Z", None),
        ("assistant", "2025-05-01T09:05:15Z", "Noted."),
    ]
    assert question == ["--now", "2025-06-01T10:00:00Z", "--", "Why?"]


def test_a_failure_is_reported_and_is_no_abstention():
    question = session("2025-06-01 10:00", clip("question-canoe"))
    for history, cause in [
        (session("last spring", clip("ada-1")), "last spring"),
        (session("2025-05-01 09:05", clip("no-such-clip")), "no-such-clip"),
    ]:
        result = voxmem.run([history, question], model_dir=MODELS)
        assert not result["ok"]
        assert cause in result["error"]
