"""Prints docs/openapi.json, from the protos that the installed SDK was built with."""

import json
from typing import Any

from earwitness import v1
from earwitness._comments import comments
from google.protobuf.descriptor import FieldDescriptor

Descriptor = Any  # Each protobuf runtime has its own classes.
Json = dict[str, Any]

SCALARS: dict[int, Json] = {
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_STRING: {"type": "string"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    FieldDescriptor.TYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.TYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.TYPE_INT64: {"type": "string", "format": "int64"},
}
WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "examples": ["1.5s"]},
    "google.protobuf.FieldMask": {"type": "string", "examples": ["timeZone,vocabulary"]},
}
ERROR: Json = {
    "type": "object",
    "description": "An error, as the Connect protocol has it.",
    "properties": {
        "code": {"type": "string", "examples": ["not_found"]},
        "message": {"type": "string"},
        "details": {"type": "array", "items": {"type": "object"}},
    },
}


def reference(to: Descriptor, schemas: Json) -> Json:
    """Refers to a message or an enum, and adds it to `schemas` with all that it uses."""
    if to.full_name in WELL_KNOWN:
        return WELL_KNOWN[to.full_name]
    name = to.full_name.removeprefix("earwitness.v1.")
    if name not in schemas:
        schema = schemas[name] = {"description": comments()[to.full_name]}
        if hasattr(to, "fields"):
            properties = {field.json_name: field_schema(field, schemas) for field in to.fields}
            schema.update(type="object", properties=properties)
        else:
            schema.update(type="string", enum=[value.name for value in to.values])
    return {"$ref": f"#/components/schemas/{name}"}


def field_schema(field: Descriptor, schemas: Json) -> Json:
    description = comments()[field.full_name]
    choice = field.containing_oneof
    if choice and len(choice.fields) > 1:
        description += f" Only one of {', '.join(f.json_name for f in choice.fields)} is set."
    if field.message_type and field.message_type.GetOptions().map_entry:
        values = SCALARS[field.message_type.fields_by_name["value"].type]
        return {"description": description, "type": "object", "additionalProperties": values}
    defined = field.message_type or field.enum_type
    one = reference(defined, schemas) if defined else SCALARS[field.type]
    return {"description": description} | (
        {"type": "array", "items": one} if field.is_repeated else one
    )


def operation(method: Descriptor, schemas: Json) -> Json:
    reply = method.output_type
    description = "One on each line." if method.server_streaming else "The reply."
    if method.name == "Export":
        description += " As in the command's file, fields are spelled like `capture_time`."
        reply = reply.fields_by_name["item"].message_type
    media = "application/x-ndjson" if method.server_streaming else "application/json"
    return {
        "operationId": method.name,
        "tags": [method.containing_service.name],
        "summary": comments()[method.full_name],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": reference(method.input_type, schemas)}},
        },
        "responses": {
            "200": {
                "description": description,
                "content": {media: {"schema": reference(reply, schemas)}},
            },
            "default": {"$ref": "#/components/responses/Error"},
        },
    }


def document() -> Json:
    files = [getattr(v1, member).DESCRIPTOR for member in dir(v1) if member.endswith("_pb2")]
    schemas: Json = {}
    paths = {
        f"/{service.full_name}/{method.name}": {"post": operation(method, schemas)}
        for file in files
        for service in file.services_by_name.values()
        for method in service.methods
        if not method.client_streaming
    }
    error = {"description": "A failure.", "content": {"application/json": {"schema": ERROR}}}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Earwitness",
            "version": "v1",
            "description": "The API of `earwitnessd --http-listen`. `Listen` is a WebSocket, which "
            "docs/http.md describes. `deploy/run api-reference` writes this file from proto/.",
        },
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": error},
            "schemas": dict(sorted(schemas.items())),
        },
    }


if __name__ == "__main__":
    print(json.dumps(document(), indent=1))
