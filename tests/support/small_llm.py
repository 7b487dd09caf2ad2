"""A real small model in a private Ollama, which tests the protocol and the checks."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import snapshot_download

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
MODEL = f"smollm2-360m-{REVISION[:8]}"
MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''
START_SECONDS = 60


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextlib.contextmanager
def serve() -> Iterator[str]:
    """Yields the URL at which `MODEL` answers. `ollama` must be on the path."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "earwitness/ollama"
    home.mkdir(parents=True, exist_ok=True)
    address = free_address()
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": address}
    env["OLLAMA_NO_CLOUD"] = "1"

    def succeeds(*words: str) -> bool:
        return not subprocess.run(["ollama", *words], env=env, capture_output=True).returncode

    with (
        open(home / "log", "w") as log,
        subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not succeeds("list"):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Ollama did not start; see {log.name}")
                time.sleep(0.2)
            if not succeeds("show", MODEL):
                with tempfile.TemporaryDirectory(dir=home) as folder:
                    files = ["config.json", "tokenizer*.json", "model.safetensors"]
                    snapshot_download(
                        REPOSITORY, revision=REVISION, allow_patterns=files, local_dir=folder
                    )
                    Path(folder, "Modelfile").write_text(MODELFILE.format(folder=folder))
                    if not succeeds("create", MODEL, "-q", "q8_0", "-f", f"{folder}/Modelfile"):
                        raise RuntimeError(f"Ollama could not import the model; see {log.name}")
            yield f"http://{address}/v1"
        finally:
            server.terminate()
