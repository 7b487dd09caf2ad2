"""The whole path against a real small model in Ollama: `deploy/run test-long llm`."""

from tests.server.llm.house import WHERE, House, values
from tests.support import small_llm

# Each with words that a right answer holds. None: the history does not say.
QUESTIONS = {
    WHERE: "shed",
    "How much does the plumber want?": "forty-two",
    "Has the plumber been paid?": "no",
    "When is the boiler being serviced?": "2 January",
    "Where is the passport?": None,
    "What is the wifi password?": None,
}


def test_a_real_server_takes_the_request_and_no_invented_value_gets_through() -> None:
    flags = ("--llm-timeout", "10min", "--llm-options", '{"max_tokens": 150}')
    with small_llm.serve() as url, House(url, *flags, model=small_llm.MODEL) as house:
        for question, expected in QUESTIONS.items():
            reply, outcome = house.ask(question)
            print(f"{outcome:>12}  {question} {values(reply)}, where the answer is {expected}")
            assert outcome in ("answered", "abstained", "failed_check", "cut")
            assert (reply["reader"] == "READER_LLM") == (outcome in ("answered", "abstained"))
            records = {item["record"]["id"]: item["record"] for item in reply.get("evidence", [])}
            for value in reply.get("values", []):
                cited = str([records[id] for id in value["record_ids"]])
                worked_out = value.get("operands") or value.get("normalized")
                verdict = value["text"] in ("yes", "no", "cancelled", "nothing")
                assert value["record_ids"]
                assert worked_out or verdict or all(word in cited for word in value["text"].split())
        outcomes = house.outcomes()
    assert outcomes["cut"] < len(QUESTIONS), "no reply was whole"
