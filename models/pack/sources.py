"""Downloads pinned files from Hugging Face and PyPI, or takes them from the user's folder.

Each one's SHA-256 is checked, wherever it comes from.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import hf_hub_download, hf_hub_url

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "earwitness"
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
BY_HAND = "put it in a folder and name that with `--sources FOLDER`"

# The files in the folder of `--sources`, by SHA-256.
_offered: dict[str, Path] = {}


class BuildError(Exception):
    """A failure whose message is fit for the user."""


class RefusedError(BuildError):
    """The hub answered, and will not serve the file. A time-out is not a refusal."""


class UnusableError(BuildError):
    """The right files gave no model that works, so running the command again would not help."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def offer(folder: Path) -> None:
    """Lets the files under `folder` stand in for downloads, whatever they are named."""
    if not folder.is_dir():
        raise BuildError(f"--sources must name a folder, and {folder} is not one")
    _offered.update((sha256_of(path), path) for path in folder.rglob("*") if path.is_file())


def _supplied(name: str, sha256: str) -> Path | None:
    """The user's own copy of a source. It is kept in the cache, for the builds that follow."""
    kept = CACHE / "supplied" / sha256 / name
    if sha256 in _offered:
        source = _offered.pop(sha256)
        say(f"Using {source}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(source, kept.with_name("copying"))).replace(kept)
    if kept.exists():
        return verified(kept, sha256)
    for actual, path in _offered.items():
        if path.name == name:
            say(f"{path} is not the {name} needed here: it has SHA-256 {actual}, not {sha256}")
    return None


def verified(path: Path, sha256: str) -> Path:
    """Returns `path` if it has this checksum. Otherwise removes it, so that a rerun fetches it."""
    if (actual := sha256_of(path)) != sha256:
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
        if own := _supplied(Path(self.name).name, self.sha256):
            return own
        try:
            path = hf_hub_download(self.repository, self.name, revision=self.revision)
        except OSError as error:
            what = f"{self.name} of {self.repository}"
            url = hf_hub_url(self.repository, self.name, revision=self.revision)
            remedy = f"If you can download {url} elsewhere, {BY_HAND}"
            if (status := _status_of(error)) in REFUSALS:
                raise RefusedError(
                    f"the model hub refused {what} (HTTP {status}). {remedy}"
                ) from error
            raise BuildError(
                f"could not download {what}: {error.__cause__ or error}; "
                f"check the network and run the command again. {remedy}"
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
            if own := _supplied(path.name, self.sha256):
                return own
            say(f"Downloading {self.requirement}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
                command += ["--only-binary=:all:", "--python-version=3.11"]
                command += [f"--platform={self.platform}", f"--dest={folder}", self.requirement]
                if subprocess.run(command, check=False).returncode != 0:
                    raise BuildError(
                        f"pip could not download {self.requirement}; "
                        "check the network and run the command again. "
                        f"If you can download its wheel for {self.platform} elsewhere, {BY_HAND}"
                    )
                next(Path(folder).iterdir()).rename(path)
        return verified(path, self.sha256)

    def read(self, member: str) -> bytes:
        with zipfile.ZipFile(self.fetch()) as archive:
            return archive.read(member)
