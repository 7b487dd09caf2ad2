"""Prints docs/api.md, from the protos that the installed SDK was built with."""

from collections.abc import Iterator
from typing import Any

from earwitness import v1
from earwitness._comments import comments
from google.protobuf import descriptor_pb2

INTRODUCTION = """\
# API reference

<!-- `deploy/run api-reference` writes this page from proto/. Edit the protos, and not the page. -->

The daemon serves the package `earwitness.v1` over gRPC, with health checks and reflection,
and over [HTTP](http.md).
A token goes in the metadata `authorization: Bearer SECRET`. A message holds at most 16 MiB.
The [backend guide](backend.md) has examples.
"""

Descriptor = Any  # Each protobuf runtime has its own classes.


def name(of: Descriptor) -> str:
    return str(of.full_name.removeprefix("earwitness.v1."))


def link(to: Descriptor) -> str:
    if to.file.package != "earwitness.v1":
        return f"`{to.name}`"
    return f"[`{name(to)}`](#{name(to).lower().replace('.', '')})"


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(of: Descriptor, columns: list[str], rows: list[str]) -> str:
    table = ["", row(*columns), row(*["---"] * len(columns)), *rows] if rows else []
    return "\n".join([f"### {name(of)}", "", comments()[of.full_name], *table, ""])


def service_section(service: Descriptor) -> str:
    rows = [
        row(
            f"`{method.name}`",
            "stream of " * method.client_streaming + link(method.input_type),
            "stream of " * method.server_streaming + link(method.output_type),
            comments()[method.full_name],
        )
        for method in service.methods
    ]
    return section(service, ["Call", "Takes", "Gives", "Does"], rows)


def field_row(field: Descriptor) -> str:
    scalar = descriptor_pb2.FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    defined = field.message_type or field.enum_type
    kind = "list of " * field.is_repeated + (link(defined) if defined else f"`{scalar}`")
    if field.message_type and field.message_type.GetOptions().map_entry:
        kind = "map of `string` to `string`"
    if choice := field.containing_oneof:
        kind += ", optional" if choice.name.startswith("_") else f", one of `{choice.name}`"
    return row(f"`{field.name}`", kind, comments()[field.full_name])


def enum_section(enum: Descriptor) -> str:
    rows = [row(f"`{v.name}`", comments()[f"{enum.full_name}.{v.name}"]) for v in enum.values]
    return section(enum, ["Value", "Meaning"], rows)


def sections() -> Iterator[str]:
    exported = [getattr(v1, member) for member in dir(v1) if member.endswith("_pb2")]
    files = [module.DESCRIPTOR for module in exported]
    yield INTRODUCTION
    yield "## Services\n"
    services = {service.name: service for f in files for service in f.services_by_name.values()}
    for _, service in sorted(services.items(), key=lambda item: item[0] == "AdminService"):
        yield service_section(service)
    for file in files:
        yield f"## {file.name}\n"
        for message in file.message_types_by_name.values():
            yield section(
                message, ["Field", "Type", "Meaning"], list(map(field_row, message.fields))
            )
            yield from map(enum_section, message.enum_types)
        yield from map(enum_section, file.enum_types_by_name.values())


if __name__ == "__main__":
    print("\n".join(sections()), end="")
