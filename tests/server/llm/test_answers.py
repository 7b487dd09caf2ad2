"""What the LLM is sent, and which of its answers get through."""

import json

import pytest

from tests.server.llm.house import BEHIND_THE_SHED, HISTORY, WHERE, answer, values

TAP, PAINT = ("tap", "forty-two pounds"), ("paint", "£15")
TOTAL = "How much are the tap and the paint altogether?"
PAID = "Has the plumber been paid?"


def test_one_request_holds_the_question_and_quoted_turns_and_offers_no_tools(house, llm):
    house.ask("--as", "Anna", WHERE)
    [request] = llm.requests
    assert request.path == "/v1/chat/completions"
    assert "Authorization" not in request.headers
    assert set(request.body) == {"model", "messages", "temperature", "response_format"}
    assert request.body["model"] == "scripted"
    assert request.body["response_format"]["json_schema"]["strict"] is True
    assert [(t.speaker, t.text) for t in request.turns] == [
        (turn["speaker"], turn["text"]) for turn in HISTORY
    ]
    assert request.turns[3].labels == ["angry", "Dog"]
    assert str(request.turns[0].heading) == "2025-01-01 01:00:00"
    assert request.prompt.endswith(f'It is now Fri  3 Jan 2025 12:00.\n"Anna" asks: "{WHERE}"')


def test_an_answer_is_the_turns_own_words_and_never_the_llms_sentence(house, llm):
    llm.script = answer(
        ("words", [("moved", "Behind dov's SHED.")]), ("replaced", [("garage", "in the garage")])
    )
    reply, outcome = house.ask(WHERE)
    assert (outcome, reply["reader"]) == ("answered", "READER_LLM")
    assert values(reply) == ["behind Dov’s shed"]  # noqa: RUF001
    assert [value["text"] for value in reply["replaced"]] == ["in the garage"]
    assert reply["evidence"][0]["record"]["text"] == HISTORY[1]["text"]
    assert "shed" in reply["text"]
    assert "Unchecked" not in json.dumps(reply)
    assert "Read by the LLM" in house.text("ask", WHERE)


@pytest.mark.parametrize(
    ("question", "part", "expected"),
    [
        (TOTAL, ("sum", [TAP, PAINT]), "57"),
        (TOTAL, ("sum", [("tap", "£42"), ("paint", "15")]), "57"),
        ("How much is the tap?", ("words", [("tap", "forty")]), "forty-two"),
        ("Which cost more?", ("most", [("tap", "the tap"), TAP, ("paint", "paint"), PAINT]), "tap"),
        (PAID, ("no", [("paid", "haven't paid")]), "no"),
        ("Who moved the ladder?", ("words", [("moved", "Ben")]), "Ben"),
        ("Whose shed is the ladder behind?", ("words", [("moved", "Dov")]), "Dov"),
        ("When is the boiler being serviced?", ("words", [("boiler", "tomorrow")]), "2 January"),
        (
            "How long ago was the ladder moved?",
            ("between", [("moved", "@time"), (0, "@now")]),
            "2 days",
        ),
    ],
)
def test_the_daemon_works_the_value_out_from_what_was_cited(house, llm, question, part, expected):
    llm.script = answer(part)
    reply, outcome = house.ask(question)
    assert outcome == "answered"
    [value] = values(reply)
    assert expected in value


def test_thoughts_and_a_code_fence_around_the_json_are_passed_over(house, llm):
    around = "<think>Is it {{garage}}?</think>\n```json\n{}\n```"
    llm.script = answer(("words", [("moved", "shed")]), around=around)
    assert values(house.ask(WHERE)[0]) == ["shed"]


def test_an_abstention_stands(house, llm):
    reply, outcome = house.ask(WHERE)
    assert (outcome, reply["reader"], values(reply)) == ("abstained", "READER_LLM", [])
    assert reply["abstention"]["reason"] == "REASON_NO_EVIDENCE"


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([("words", [("moved", "in the attic")])], id="invented"),
        pytest.param([("words", [("moved", "she")])], id="part of a word"),
        pytest.param([("words", [("tap", "45")])], id="another number"),
        pytest.param([("words", [("garage", "shed")])], id="wrong turn"),
        pytest.param([("words", [(99, "shed")])], id="turn not sent"),
        pytest.param([("words", [(0, "garage")])], id="turn zero"),
        pytest.param([("words", [])], id="no source"),
        pytest.param([("words", [("moved", "shed")]), ("words", [(1, "loft")])], id="one of two"),
        pytest.param([("words", [("garage", "in the"), ("moved", "shed")])], id="spliced"),
        pytest.param([("yes", [("moved", "shed")])], id="yes to where"),
        pytest.param([("words", [("boiler", "Ben")])], id="a speaker to where"),
        pytest.param([("cancelled", [("moved", "it is off")])], id="verdict with no words"),
        pytest.param([("count", [("moved", "the ladder"), ("moved", "ladder")])], id="twice"),
        pytest.param([("sum", [TAP, ("moved", "shed")])], id="sum of no number"),
        pytest.param([("sum", [TAP])], id="sum of one"),
        pytest.param([("forget", [("moved", "shed")])], id="unknown kind"),
    ],
)
def test_a_failed_check_gives_the_built_in_answer(house, llm, built_in, parts):
    llm.script = answer(*parts)
    assert house.ask(WHERE) == (built_in, "failed_check")


def test_a_follow_up_carries_the_question_before_and_its_answer(house, llm):
    llm.script = BEHIND_THE_SHED
    first, _ = house.ask(WHERE)
    house.ask("--follows", json.dumps(first), "And who put it there?")
    assert f'before: "{WHERE}"\nIts answer: "{values(first)[0]}"' in llm.requests[1].prompt


def test_a_question_about_the_record_stays_with_the_plan_algebra(house, llm):
    plan = '{"select": {"sounds": ["dog"]}, "reduce": "REDUCTION_COUNT"}'
    reply, outcome = house.ask("--plan", plan)
    assert (values(reply), reply["reader"], outcome) == (["1"], "READER_BUILT_IN", "")
    assert not llm.requests


def test_a_long_history_is_cut_to_the_best_turns(house, llm):
    filler = "the ladder rung number {} was checked, sanded and then varnished again by hand. " * 5
    lines = [{"speaker": "Anna", "text": filler.format(*[n] * 5)} for n in range(30)]
    house.add_turns("long", [*lines, {"speaker": "Ben", "text": "The ladder is in the loft."}])
    house.ask(WHERE, space="long")
    [request] = llm.requests
    assert 5 < len(request.turns) < len(lines)
    assert request.number_of("loft")
    assert sum(len(message["content"]) for message in request.body["messages"]) <= 4 * 2500
