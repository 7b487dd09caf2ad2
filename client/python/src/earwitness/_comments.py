"""The protos' comments, which the generated classes leave out."""

import functools
from importlib import resources
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet


@functools.cache
def comments() -> dict[str, str]:
    """Maps a full name, such as `earwitness.v1.Plan.skip`, to its comment on one line."""
    data = resources.files("earwitness.v1").joinpath("descriptors.binpb").read_bytes()
    found = {}
    for file in FileDescriptorSet.FromString(data).file:
        for location in file.source_code_info.location:
            if not location.leading_comments or len(location.path) % 2:
                continue
            node: Any = file
            name = file.package
            # A path alternates a field's number with an index into that field.
            for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
                name += f".{node.name}"
            found[name] = " ".join(location.leading_comments.split())
    return found
