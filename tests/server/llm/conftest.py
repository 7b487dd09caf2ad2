import pytest

from tests.server.llm.house import WHERE, House
from tests.support.scripted_llm import ABSTENTION, ScriptedLlm


@pytest.fixture(scope="package")
def endpoint():
    with ScriptedLlm() as server:
        yield server


@pytest.fixture
def llm(endpoint):
    endpoint.requests.clear()
    endpoint.script = lambda _: ABSTENTION
    return endpoint


@pytest.fixture(scope="package")
def house(endpoint):
    with House(
        endpoint.url, "--llm-timeout", "2min", "--llm-max-calls", "2", "--workers", "1"
    ) as h:
        yield h


@pytest.fixture(scope="package")
def built_in(house):
    """The reply to `WHERE` with no LLM."""
    reply, _ = house.ask("--decline-llm", WHERE)
    assert reply["reader"] == "READER_BUILT_IN"
    return reply
