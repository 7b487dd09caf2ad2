"""Records what this checkout promises: `deploy/run record-release VERSION`.

A promise is one line of text, such as `earwitness ask --as VALUE`. A later version keeps it by
giving the same line. A line `SUBJECT needs THING` is a demand on the caller, and works the other
way: it may go, and none may be added to a subject that was released.
"""

import argparse
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tests.promises import library, programs

HERE = Path(__file__).resolve().parent
SURFACES = {
    "options.txt": programs.options,
    "json.txt": programs.json_fields,
    "python.txt": library.python_names,
    "mcp.txt": library.mcp_tool_names,
}
# Each module of buf.yaml, which has its rules.
DESCRIPTORS = {
    "api.binpb": "proto",
    "errors.binpb": "server/rpc/proto",
    "stored.binpb": "storage/proto",
}


def broken(released: Iterable[str], current: Iterable[str]) -> list[str]:
    before, now = set(released), set(current)
    gone = [f"gone: {line}" for line in before - now if " needs " not in line]
    new_demands = [
        f"new: {line}"
        for line in now - before
        if " needs " in line and line.partition(" needs ")[0] in before
    ]
    return sorted(gone + new_demands)


def main() -> None:
    parser = argparse.ArgumentParser(prog="deploy/run record-release")
    parser.add_argument("version", help="such as 0.2.0")
    folder = HERE / "releases" / parser.parse_args().version
    if folder.exists():
        parser.error(f"{folder} exists, and what was released never changes")
    lines = {name: sorted(set(read())) for name, read in SURFACES.items()}
    folder.mkdir(parents=True)
    for name, found in lines.items():
        (folder / name).write_text("\n".join(found) + "\n")
    for name, module in DESCRIPTORS.items():
        command = ["buf", "build", module, "--exclude-source-info", "-o", str(folder / name)]
        subprocess.run(command, cwd=programs.ROOT, check=True)
    print(f"Now write {folder}/library.cc, to use what the C++ library gained, and commit all.")


if __name__ == "__main__":
    main()
