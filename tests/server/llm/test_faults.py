"""An endpoint that fails, stalls or is set up wrongly."""

import json
import ssl
import subprocess

import pytest

from tests.eval.harness import ROOT
from tests.server.llm.house import BEHIND_THE_SHED, WHERE, House
from tests.support.scripted_llm import PATIENCE_SECONDS, Reply, ScriptedLlm, completion
from tests.support.small_llm import free_address

KEY = "sk-not-a-real-key-4711"
FAULTS = {
    "429": (Reply('{"error": {"message": "slow down"}}', 429), "rate_limited"),
    "500": (Reply("<html>", 500), "http_error"),
    "redirect": (Reply("", 307, {"Location": "/elsewhere"}), "http_error"),
    "refusal": (completion(None, refusal="I can't help with that."), "refused"),
    "filter": (completion("", finish="content_filter"), "refused"),
    "out of tokens": (completion('{"sentence": "It is', finish="length"), "cut"),
    "broken off": (Reply('{"choices": [', headers={"Content-Length": "500"}), "cut"),
    "too long": (completion("x" * 2_000_000), "cut"),
    "no JSON": (Reply("<html>"), "malformed"),
    "no choice": (Reply('{"choices": []}'), "malformed"),
    "prose": (completion("It is behind the shed."), "malformed"),
    "another shape": (completion('{"values": "shed"}'), "malformed"),
    "deep": (completion('{"values":' + "[" * 100_000 + "]" * 100_000 + "}"), "malformed"),
}


@pytest.mark.parametrize(("reply", "outcome"), FAULTS.values(), ids=FAULTS)
def test_a_fault_gives_the_built_in_answer_after_one_request(house, llm, built_in, reply, outcome):
    llm.script = lambda _: reply
    assert house.ask(WHERE) == (built_in, outcome)
    assert len(llm.requests) == 1


def test_status_says_where_questions_go_and_what_to_mend(house, llm):
    llm.script = lambda _: Reply("", 404)
    house.ask(WHERE)
    status = house.call("home", "status")
    assert (status["llm_url"], status["llm_model"]) == (llm.url, "scripted")
    assert "404; check --llm-model" in house.text("status")
    llm.script = BEHIND_THE_SHED
    house.ask(WHERE)
    assert f"scripted at {llm.url}" in house.text("status")
    assert "--llm-model" not in house.text("status")


def test_the_built_in_answer_comes_before_the_callers_deadline(house, llm, built_in):
    llm.script = lambda _: None
    assert house.ask("--timeout", "3s", WHERE) == (built_in, "timed_out")


def test_waiting_calls_are_bounded_hold_no_worker_and_end_with_their_callers(house, llm, built_in):
    llm.script = lambda _: None
    with house.start_asking(WHERE) as first, house.start_asking(WHERE) as second:
        try:
            llm.await_requests(2)
            assert house.ask(WHERE) == (built_in, "busy")
        finally:
            first.kill()
            second.kill()
    assert [request.hung_up.wait(PATIENCE_SECONDS) for request in llm.requests] == [True, True]
    house.ask("--decline-llm", WHERE)
    assert house.outcomes()["cancelled"] == 2
    llm.script = BEHIND_THE_SHED
    assert house.ask(WHERE)[1] == "answered"


def test_stopping_the_daemon_hangs_up_and_still_answers(llm):
    llm.script = lambda _: None
    with House(llm.url, "--llm-timeout", "2min") as house, house.start_asking(WHERE) as asking:
        llm.await_requests(1)
        house.stop()
        assert json.load(asking.stdout)["reader"] == "READER_BUILT_IN"


def test_settings_from_a_file_reach_the_request_and_the_key_reaches_nothing_else(llm, tmp_path):
    (tmp_path / "key").write_bytes(f"\ufeff{KEY}\r\n".encode())
    (tmp_path / "config.toml").write_text(
        f'llm-key-file = "{tmp_path}/key"\nllm-timeout = "3s"\n'
        """llm-options = '{"temperature": null, "reasoning_effort": "none"}'\n"""
    )
    with House(f"{llm.url}/chat/completions/", "--config", f"{tmp_path}/config.toml") as house:
        llm.script = lambda _: None
        assert house.ask(WHERE)[1] == "timed_out"
        [request] = llm.requests
        assert request.hung_up.wait(PATIENCE_SECONDS)
        assert request.path == "/v1/chat/completions"
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        assert "Expect" not in request.headers
        assert "temperature" not in request.body
        assert request.body["reasoning_effort"] == "none"

        llm.script = lambda request: Reply(f"Incorrect key {KEY} for {request.prompt}", 401)
        reply, outcome = house.ask(WHERE)
        assert outcome == "http_error"
        assert "401; check --llm-key-file" in house.log()
        told = house.log() + house.metrics() + house.text("status")
        assert KEY not in told + json.dumps(reply)
        assert "ladder" not in told


def test_the_daemon_serves_while_its_llm_is_down():
    with House(f"http://{free_address()}") as house:
        reply, outcome = house.ask(WHERE)
        assert (reply["reader"], outcome) == ("READER_BUILT_IN", "unreachable")


def make_certificate(stem, address):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-keyout", f"{stem}.key", "-out", f"{stem}.crt"]
    names = ["-addext", f"subjectAltName=IP:{address}"]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("address", "trusted", "outcome"),
    [
        ("127.0.0.1", "llm", "abstained"),
        ("127.0.0.1", "other", "unreachable"),
        ("127.0.0.2", "llm", "unreachable"),
    ],
)
def test_nothing_is_sent_unless_the_certificate_is_trusted_for_that_host(
    tmp_path, address, trusted, outcome
):
    make_certificate(tmp_path / "llm", address)
    make_certificate(tmp_path / "other", address)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "llm.crt", tmp_path / "llm.key")
    with ScriptedLlm(tls) as llm, House(llm.url, "--llm-tls-ca", f"{tmp_path}/{trusted}.crt") as h:
        assert h.ask(WHERE)[1] == outcome
        assert len(llm.requests) == (outcome == "abstained")
        assert ("its certificate" in h.log()) == (outcome == "unreachable")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--llm-url", "http://127.0.0.1:1/v1", "--llm-model", ""], "both --llm-url and"),
        (["--llm-url", "127.0.0.1:1"], "--llm-url must be like"),
        (["--llm-url", "http://127.0.0.1:99999"], "--llm-url must be like"),
        (["--llm-url", f"http://me:{KEY}@127.0.0.1:1/v1"], "a key goes in --llm-key-file"),
        (["--llm-url", f"http://127.0.0.1:1/v1?key={KEY}"], "a key goes in --llm-key-file"),
        (["--llm-url", "https://127.0.0.1:1", "--llm-tls-ca", "absent"], "not a readable PEM"),
        (["--llm-key-file", KEY], "missing, empty or not readable"),
        (["--llm-key-file", "two-lines"], "the key alone"),
        (["--llm-options", "temperature=1"], "must be a JSON object"),
        (["--llm-options", '{"tools": []}'], "may not set"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_quoted(tmp_path, flags, cause):
    (tmp_path / "two-lines").write_text(f"{KEY}\nX-Other: 1\n")
    usual = {"EARWITNESSD_LLM_URL": "http://127.0.0.1:1", "EARWITNESSD_LLM_MODEL": "m"}
    command = [ROOT / "build/bin/earwitnessd", "--check-config", *flags]
    done = subprocess.run(command, env=usual, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert cause in done.stderr
    assert KEY not in done.stderr
