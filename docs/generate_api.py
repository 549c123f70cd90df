#!/usr/bin/env python3
"""Writes api.md from the .proto files. Needs grpcio-tools, which build/venv has."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

DOCS = Path(__file__).resolve().parent
PROTO = DOCS.parent / "proto"
PACKAGE = "pointserve.v1"

INTRODUCTION = """\
<!-- Written by docs/generate_api.py from the comments in proto/. Edit those, and run it. -->

# API reference

The gRPC API, package `pointserve.v1`. The [C++](client.md) and [Python](python.md) clients and the
[command line](cli.md) use the same names. Of the fields marked with one *oneof*, set only one.
"""


def read_files() -> list[FileDescriptorProto]:
    """The service's file first."""
    with tempfile.NamedTemporaryFile() as output:
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}", "--include_source_info"]
        sources = map(str, PROTO.rglob("*.proto"))
        subprocess.run([*command, f"--descriptor_set_out={output.name}", *sources], check=True)
        files = FileDescriptorSet.FromString(output.read()).file
    return sorted(files, key=lambda file: (not file.service, file.name))


def link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def named_type(full_name: str) -> str:
    package, _, name = full_name[1:].rpartition(".")
    return link(name) if package == PACKAGE else f"{package}.{name}"


def field_type(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of " + " to ".join(field_type(part, entry) for part in entry.field)
    scalar = field.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = named_type(field.type_name) if field.type_name else scalar
    if field.label == field.LABEL_REPEATED:
        return f"repeated {name}"
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, *oneof {message.oneof_decl[field.oneof_index].name}*"
    return name


def table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [" | ".join(" ".join(cell.split()) for cell in row) for row in rows]
    rule = "|".join("---" for _ in headings.split("|"))
    return "\n".join([f"| {headings} |", f"|{rule}|", *(f"| {line} |" for line in lines)])


def sections(file: FileDescriptorProto) -> Iterator[str]:
    comments = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}

    def about(*path: int) -> str:
        text = "\n".join(line.strip() for line in comments.get(path, "").splitlines())
        return text.translate({ord(mark): f"\\{mark}" for mark in "|*<"})

    yield f"## {Path(file.name).name}"
    for s, service in enumerate(file.service):
        yield f"### {service.name}"
        yield table(
            "Call | Takes | Returns | Meaning",
            (
                (
                    f"`{method.name}`",
                    "a stream of " * method.client_streaming + named_type(method.input_type),
                    "a stream of " * method.server_streaming + named_type(method.output_type),
                    about(file.SERVICE_FIELD_NUMBER, s, service.METHOD_FIELD_NUMBER, m),
                )
                for m, method in enumerate(service.method)
            ),
        )
    for m, message in enumerate(file.message_type):
        path = (file.MESSAGE_TYPE_FIELD_NUMBER, m)
        yield f"### {message.name}"
        yield about(*path)
        rows = [
            (
                f"`{each.name}`",
                field_type(each, message),
                about(*path, message.FIELD_FIELD_NUMBER, f),
            )
            for f, each in enumerate(message.field)
        ]
        yield table("Field | Type | Meaning", rows) if rows else "It has no fields."
    for e, enum in enumerate(file.enum_type):
        path = (file.ENUM_TYPE_FIELD_NUMBER, e)
        yield f"### {enum.name}"
        yield about(*path)
        yield table(
            "Value | Number | Meaning",
            (
                (f"`{value.name}`", str(value.number), about(*path, enum.VALUE_FIELD_NUMBER, v))
                for v, value in enumerate(enum.value)
            ),
        )


def page() -> str:
    files = read_files()
    names = [Path(file.name).name for file in files]
    contents = ", ".join(f"[{name}](#{name.replace('.', '')})" for name in names)
    parts = [INTRODUCTION.strip(), contents, *(part for file in files for part in sections(file))]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), encoding="utf-8")
