"""The demo and deploy/cluster, as far as they go with no container engine and no Kubernetes."""

import contextlib
import json
import os
import re
import signal
import ssl
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml

from tests.cluster.relay import free_port
from tests.cluster.servers import BIN, ROOT, Postgres, create_key, wait_until

MODELS = ROOT / "build/test-models"


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture
def postgres():
    with Postgres() as server:
        server.create("fsync=off")
        yield server


@pytest.fixture
def secrets(tmp_path, postgres):
    create_key(tmp_path).rename(tmp_path / "store.key")
    (tmp_path / "password").write_text(postgres.password + "\n")
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=earwitness"),
        *("-addext", "subjectAltName=DNS:localhost"),
        *("-keyout", tmp_path / "tls.key", "-out", tmp_path / "tls.crt"),
    )
    return tmp_path


def status(secrets, port, path):
    trust = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=secrets / "tls.crt")
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
    try:
        return direct.open(f"https://localhost:{port}{path}", timeout=10).status
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return None


@contextlib.contextmanager
def serving(command, variables, secrets):
    """Runs a container's command here, on loopback, after making the first token with it."""
    port = free_port()
    assert variables["EARWITNESSD_HTTP_LISTEN"] == "0.0.0.0:7380"
    variables |= {
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "EARWITNESSD_MODELS_DIR": str(MODELS),
        "EARWITNESSD_LISTEN": f"127.0.0.1:{free_port()}",
        "EARWITNESSD_HTTP_LISTEN": f"127.0.0.1:{port}",
        "EARWITNESSD_DATA_DIR": str(secrets / "unused"),
    }
    assert run(*command, "--create-operator-token", env=variables).strip()
    with subprocess.Popen(command, env=variables) as daemon:
        try:
            wait_until(lambda: daemon.poll() or status(secrets, port, "/readyz") == 200, "ready")
            assert daemon.poll() is None
            yield daemon, port
        finally:
            daemon.kill()


def test_the_demo_answers_after_a_daemon_is_killed_in_mid_stream(postgres):
    play = [ROOT / "deploy/demo/play.sh", "--cluster", BIN, "--models-dir", MODELS]
    printed = run(*play, env=os.environ | {"EARWITNESS_TEST_POSTGRES": postgres.url})
    streamed = printed[printed.index("== Streaming") :]
    assert re.match(r".*\n\n(.*\d:\d\d.*\n)+Killing the first daemon.*\n.*\d:\d\d", streamed)
    for kind, answer in ("What", "attic"), ("Who", "Tomas"), ("What changed", "Tuesday.*Friday"):
        assert re.search(f"\n{kind}: .*\n.*{answer}", printed)


def test_compose_accepts_its_file_and_its_daemon_passes_its_health_check(secrets, postgres):
    config = run(
        *(
            "docker-compose",
            "--file",
            ROOT / "deploy/cluster/compose.yaml",
            "config",
            "--format=json",
        ),
        env=os.environ | {"EARWITNESS_SECRETS": str(secrets)},
    )
    here = config.replace("/run/secrets", str(secrets)).replace("$$", "$")
    here = here.replace(
        "earwitness@postgres/earwitness", f"postgres@127.0.0.1:{postgres.port}/postgres"
    )
    service = json.loads(here)["services"]["daemon-1"]
    with serving(service["entrypoint"], service["environment"], secrets) as (_, port):
        check = [word.replace("7380", str(port)) for word in service["healthcheck"]["test"][1:]]
        run(*check, env=os.environ | {"no_proxy": "localhost"})


def test_the_manifests_fit_their_schemas_and_their_daemon_its_probes(secrets, postgres):
    manifests = run("kubectl", "kustomize", ROOT / "deploy/cluster/kubernetes")
    (secrets / "all.yaml").write_text(manifests)
    run("kubernetes-validate", "--strict", "--kubernetes-version", "1.34", secrets / "all.yaml")

    (deployment,) = (one for one in yaml.safe_load_all(manifests) if one["kind"] == "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (secrets / "key").symlink_to("store.key")
    (secrets / "store.key").chmod(pod["volumes"][0]["secret"]["defaultMode"])
    mounts = "|".join(mount["mountPath"] for mount in container["volumeMounts"])
    filled = {"EARWITNESSD_STORE": postgres.url, "EARWITNESSD_WORKERS": "1"}
    variables = {
        one["name"]: re.sub(mounts, str(secrets), one.get("value") or filled[one["name"]])
        for one in container["env"]
    }
    with serving([BIN / "earwitnessd"], variables, secrets) as (daemon, port):

        def probes():
            names = "startupProbe", "livenessProbe", "readinessProbe"
            return [status(secrets, port, container[name]["httpGet"]["path"]) for name in names]

        assert probes() == [200, 200, 200]
        postgres.stop()
        wait_until(lambda: probes() == [200, 200, 503], "it is alive and not ready")
        postgres.start()
        wait_until(lambda: probes() == [200, 200, 200], "it is ready again")
        daemon.send_signal(signal.SIGTERM)
        wait_until(lambda: probes() == [200, 200, 503], "it drains")
        assert daemon.wait(pod["terminationGracePeriodSeconds"]) == 0
