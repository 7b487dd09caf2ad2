"""Downloads pinned files from Hugging Face and PyPI, and checks each one's SHA-256."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import hf_hub_download

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "earwitness"
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class BuildError(Exception):
    """A failure whose message is fit for the user."""


class RefusedError(BuildError):
    """The hub answered, and will not serve the file. A time-out is not a refusal."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def verified(path: Path, sha256: str) -> Path:
    """Returns `path` if it has this checksum. Otherwise removes it, so that a rerun fetches it."""
    with path.open("rb") as file:
        actual = hashlib.file_digest(file, "sha256").hexdigest()
    if actual != sha256:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise BuildError(f"{path} had SHA-256 {actual}, not {sha256}; run the command again")
    return path


def _status_of(error: BaseException | None) -> int | None:
    # huggingface_hub reports a 403 as a miss in its cache, with the reply as the cause.
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return int(response.status_code)
        error = error.__cause__
    return None


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    name: str
    sha256: str

    def fetch(self) -> Path:
        try:
            path = hf_hub_download(self.repository, self.name, revision=self.revision)
        except OSError as error:
            what = f"{self.name} of {self.repository}"
            if (status := _status_of(error)) in REFUSALS:
                raise RefusedError(f"the model hub refused {what} (HTTP {status})") from error
            raise BuildError(
                f"could not download {what}: {error.__cause__ or error}; "
                "check the network and run the command again"
            ) from error
        return verified(Path(path), self.sha256)


@dataclass(frozen=True)
class Wheel:
    """A wheel that is read as an archive and never installed, so one file serves every host."""

    requirement: str
    sha256: str
    platform: str = "manylinux_2_34_x86_64"

    def fetch(self) -> Path:
        path = CACHE / "downloads" / f"{self.requirement.replace('==', '-')}.whl"
        if not path.exists():
            say(f"Downloading {self.requirement}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
                command += ["--only-binary=:all:", "--python-version=3.11"]
                command += [f"--platform={self.platform}", f"--dest={folder}", self.requirement]
                if subprocess.run(command, check=False).returncode != 0:
                    raise BuildError(
                        f"pip could not download {self.requirement}; "
                        "check the network and run the command again"
                    )
                next(Path(folder).iterdir()).rename(path)
        return verified(path, self.sha256)

    def read(self, member: str) -> bytes:
        with zipfile.ZipFile(self.fetch()) as archive:
            return archive.read(member)
