"""Gives a package's programs their libraries, a relative search path, and the licences."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# Compiled into the programs, so that no library names them.
HEADER_ONLY = {"cli11", "nlohmann_json", "fmt", "tomlplusplus"}
# glibc, which every target machine has.
SYSTEM = ("ld-linux", "libc.", "libdl.", "libm.", "libmvec.", "libpthread.", "libresolv.", "librt.")

INDEX_HEADING = """\
The libraries in this package are conda-forge's builds, less their debugging symbols. Each
folder here holds one's licence. For those under a GNU licence it also holds the recipe, which names
the source and the patches. You may replace any file in lib/ with a build of your own.

"""


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output(["patchelf", *arguments], text=True)


def strip(prefix: Path, *arguments: str | Path) -> None:
    program = prefix / f"bin/{platform.machine()}-conda-linux-gnu-strip"
    subprocess.run([program, *arguments], check=True)


def copy_libraries(programs: list[Path], prefix: Path, target: Path) -> set[Path]:
    """Returns the files that were copied. `ldd` would miss a second name of one library."""
    copies: dict[Path, Path] = {}
    pending = list(programs)
    while pending:
        user = pending.pop()
        for name in patchelf("--print-needed", user).split():
            copy = target / name
            if name.startswith(SYSTEM) or copy.exists():
                continue
            source = (prefix / "lib" / name).resolve()
            if not source.exists():
                sys.exit(f"error: {user.name} needs {name}, which is not in {prefix}/lib")
            if source in copies:
                copy.symlink_to(copies[source].name)
                continue
            strip(prefix, "--strip-debug", "-o", copy, source)
            copies[source] = copy
            if patchelf("--print-rpath", copy).strip() not in ("$ORIGIN", "$ORIGIN/."):
                patchelf("--force-rpath", "--set-rpath", "$ORIGIN", copy)
            pending.append(copy)
    return set(copies)


def copy_licences(libraries: Iterable[Path], prefix: Path, target: Path) -> None:
    unclaimed = {str(library.relative_to(prefix)) for library in libraries}
    index = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name not in HEADER_ONLY and unclaimed.isdisjoint(package["files"]):
            continue
        unclaimed.difference_update(package["files"])
        info = Path(package["extracted_package_dir"]) / "info"
        texts = [path for path in (info / "licenses").rglob("*") if path.is_file()]
        # GCC's libraries install their licence.
        texts += [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        if not texts:
            sys.exit(f"error: {info} has no licence; delete {prefix} to fetch {name} again")
        for text in texts:
            inside = text.is_relative_to(info)
            copy = target / name / (text.relative_to(info / "licenses") if inside else text.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)
        if "GPL" in package["license"]:
            shutil.copytree(info / "recipe", target / name / "recipe")
        index.append(f"{name} {package['version']} {package['build']}: {package['license']}\n")
    if unclaimed:
        sys.exit(f"error: no package owns {', '.join(sorted(unclaimed))}")
    (target / "README").write_text(INDEX_HEADING + "".join(index))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the build environment")
    parser.add_argument("tree", type=Path, help="a folder with bin/ in it")
    arguments = parser.parse_args()
    prefix, tree = arguments.prefix.resolve(), arguments.tree
    programs = sorted((tree / "bin").iterdir())
    (tree / "lib").mkdir()
    libraries = copy_libraries(programs, prefix, tree / "lib")
    for program in programs:
        strip(prefix, program)
        patchelf("--force-rpath", "--set-rpath", "$ORIGIN/../lib", program)
    copy_licences(libraries, prefix, tree / "share/doc/earwitness/licences")


if __name__ == "__main__":
    main()
