"""The cache of built models and packs.

A folder's name holds a hash of the code and the weights that made it, so finished work is never
redone, checkouts of different versions can coexist, and a pack in use is never edited.
"""

import ast
import dataclasses
import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from models.pack import sources
from models.pack.part import Part

Recipe = Callable[[Path], Part]
Manifest = dict[str, Any]

FORMAT = 1
KEEP_UNUSED_SECONDS = 30 * 24 * 3600
OWN_WEIGHTS = Path(__file__).resolve().parents[1] / "weights"


def _code_of(module: str, found: dict[str, str]) -> dict[str, str]:
    """The syntax of a module of this package, and of those that it imports.

    With each come the checksums of the files in models/weights that its constants name.
    """
    # How a file is fetched changes no model: its checksum is in the recipe.
    if module not in found and module != sources.__name__:
        tree = ast.parse(Path(str(sys.modules[module].__file__)).read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = None  # A docstring changes no model.
        found[module] = ast.dump(tree)
        for value in vars(sys.modules[module]).values():
            if isinstance(value, Path) and OWN_WEIGHTS in value.resolve().parents:
                found[value.name] = sources.sha256_of(value)
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module == __package__:
                for alias in node.names:
                    _code_of(f"{__package__}.{alias.name}", found)
            elif isinstance(node, ast.ImportFrom) and str(node.module).startswith(
                f"{__package__}."
            ):
                _code_of(str(node.module), found)
    return found


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def _describe(path: Path) -> dict[str, int]:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return {"bytes": path.stat().st_size, "crc32": checksum}


def _holds(folder: Path, model: Manifest) -> bool:
    return all(
        (folder / name).is_file() and _describe(folder / name) == expected
        for name, expected in model["files"].items()
    )


def read_manifest(path: Path) -> Manifest | None:
    """None if the file is missing or damaged."""
    try:
        return dict(json.loads(path.read_text()))
    except (OSError, ValueError, TypeError):
        return None


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """Yields an empty folder, which becomes `target` only if all goes well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".building-") as scratch:
        fresh = Path(scratch) / "new"
        fresh.mkdir()
        yield fresh
        if target.exists():
            target.rename(Path(scratch) / "old")
        fresh.rename(target)


def point(link: Path, target: Path) -> None:
    """Points a symbolic link at `target` in one step."""
    link.parent.mkdir(parents=True, exist_ok=True)
    fresh = link.with_name(f".{link.name}.{os.getpid()}")
    fresh.symlink_to(target)
    fresh.replace(link)


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root

    def _part_folder(self, recipe: Recipe) -> Path:
        name = f"{recipe.__module__.rpartition('.')[2]}.{recipe.__name__}"
        return self._root / "parts" / f"{name}-{_digest(_code_of(recipe.__module__, {}))}"

    def has(self, recipe: Recipe) -> bool:
        return self._part_folder(recipe).exists()

    def part(self, role: str, recipe: Recipe) -> tuple[Path, Manifest]:
        """Runs the recipe, unless its files are already there and sound."""
        folder = self._part_folder(recipe)
        model = read_manifest(folder / "part.json")
        if model is None or not _holds(folder, model):
            sources.say(f"Building the {role.replace('_', ' ')}")
            with _replacing(folder) as fresh:
                model = dataclasses.asdict(recipe(fresh))
                model["files"] = {path.name: _describe(path) for path in sorted(fresh.iterdir())}
                (fresh / "part.json").write_text(json.dumps(model))
        folder.touch()
        return folder, model

    def pack(self, recipes: dict[str, Recipe], header: dict[str, str]) -> Path:
        """Returns a sound pack of these models, whose pack.json starts with `header`."""
        parts = {role: self.part(role, recipe) for role, recipe in recipes.items()}
        models = {role: model for role, (_, model) in parts.items()}
        manifest = {"format": FORMAT, **header, "models": models}
        folder = self._root / "packs" / f"{header['name']}-{_digest(manifest)}"
        if read_manifest(folder / "pack.json") != manifest or not all(
            _holds(folder / role, model) for role, model in models.items()
        ):
            with _replacing(folder) as fresh:
                for role, (source, model) in parts.items():
                    (fresh / role).mkdir()
                    for name in model["files"]:
                        (fresh / role / name).hardlink_to(source / name)
                (fresh / "NOTICE").write_text(_notice(models))
                (fresh / "pack.json").write_text(json.dumps(manifest, indent=1) + "\n")
        folder.touch()
        return folder

    def prune(self, keep: Path) -> None:
        """Removes what no build has asked for in a month, other than the pack `keep`."""
        for folder in [*self._root.glob("parts/*"), *self._root.glob("packs/*")]:
            unused = time.time() - folder.stat().st_mtime > KEEP_UNUSED_SECONDS
            if unused and folder.resolve() != keep.resolve():
                shutil.rmtree(folder)


def _notice(models: dict[str, Manifest]) -> str:
    lines = [
        "The models of this Earwitness pack were converted from their makers' releases, and most",
        "were quantised. Each folder holds its model's licence.",
        "",
        *(f"{role}: {model['credit']}. {model['licence']}." for role, model in models.items()),
    ]
    return "\n".join(lines) + "\n"
