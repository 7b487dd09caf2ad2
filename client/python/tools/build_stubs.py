"""Generates the package `earwitness.v1` from proto/ whenever this one is built."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def generate(protos: Path, source: Path) -> None:
    package = source / "earwitness/v1"
    shutil.rmtree(package, ignore_errors=True)
    package.mkdir()
    descriptors = package / "descriptors.binpb"
    subprocess.run(
        [
            *(sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}"),
            *(f"--{kind}_out={source}" for kind in ("python", "grpc_python")),
            *(f"--{kind}_out=quiet:{source}" for kind in ("mypy", "mypy_grpc")),
            *(f"--descriptor_set_out={descriptors}", "--include_source_info"),
            *sorted(protos.glob("earwitness/v1/*.proto")),
        ],
        check=True,
    )
    lines = ['"""Every message, enum and stub of the API. Generated from the protos."""\n']
    for file in FileDescriptorSet.FromString(descriptors.read_bytes()).file:
        module = f"{Path(file.name).stem}_pb2"
        names = [message.name for message in file.message_type]
        for enum in file.enum_type:
            names += [enum.name, *(value.name for value in enum.value)]
        lines += [f"from .{module} import {name} as {name}" for name in names]
        stubs = [f"{service.name}Stub" for service in file.service]
        lines += [f"from .{module}_grpc import {name} as {name}" for name in stubs]
    (package / "__init__.py").write_text("\n".join(lines) + "\n")


class BuildStubs(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).resolve()
        if (root / "PKG-INFO").exists():
            return  # A source distribution carries its stubs.
        protos = root.parent.parent / "proto"
        if not protos.is_dir():
            raise FileNotFoundError(f"{protos} is missing; install from a whole clone")
        generate(protos, root / "src")
