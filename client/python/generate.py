"""Writes the modules that mirror the API: typed signatures and docstrings, and no logic."""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

ROOT = Path(__file__).parent
PACKAGE = ROOT / "src/pointserve"

SCALARS = {
    Field.TYPE_BOOL: "bool",
    Field.TYPE_BYTES: "bytes",
    Field.TYPE_DOUBLE: "float",
    Field.TYPE_FLOAT: "float",
    Field.TYPE_STRING: "str",
}
# What _request.py takes for a message, besides the message itself and a mapping of its fields.
ARGUMENTS = {
    "CloudSource": "CloudLike | str",
    "Delivery": "DeliveryLike",
    "DescriptorSource": "ArrayLike",
    "Duration": "float",
    "FilterInput": "CloudLike | str | Fields",
    "ImageSource": "ImageLike | str",
    "Matrix": "ArrayLike",
    "Pose": "ArrayLike",
    "Step": "v1.Step",
    "Timestamp": "int",
    "Vector3": "ArrayLike",
}
# What _reply.py gives for a message, if not a Reply.
RESULTS = {
    "PointCloud": "Cloud",
    "Pose": "NDArray[np.float64]",
    "Tensor": "NDArray[Any]",
    "Vector3": "NDArray[np.float64]",
}

HEADER = '''"""{}

Generated from the API's .proto files; do not edit.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

{}

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from . import replies
    from ._request import DeliveryLike, Fields
    from .cloud import Cloud, CloudLike
    from .images import ImageLike
'''


def short(type_name: str) -> str:
    return type_name.rpartition(".")[2]


def indent(text: str) -> str:
    return textwrap.indent(text, "    ")


def docstring(*paragraphs: str) -> str:
    text = "\n\n".join(filter(None, paragraphs)).replace("\\", "\\\\").replace('"""', "'''")
    return f'"""{text}\n"""\n'


class Api:
    """The descriptors, by short name, with their comments."""

    def __init__(self, descriptors: FileDescriptorSet) -> None:
        files = [file for file in descriptors.file if file.package == "pointserve.v1"]
        self.messages = {message.name: message for file in files for message in file.message_type}
        self.enums = {enum.name: enum for file in files for enum in file.enum_type}
        self.methods = [m for file in files for service in file.service for m in service.method]
        self.comments: dict[tuple[str, ...], str] = {}
        for file in files:
            for location in file.source_code_info.location:
                comment = textwrap.dedent(location.leading_comments).strip()
                match list(location.path):
                    case [4, m]:
                        self.comments[file.message_type[m].name,] = comment
                    case [4, m, 2, f]:
                        message = file.message_type[m]
                        self.comments[message.name, message.field[f].name] = comment
                    case [6, s, 2, m]:
                        self.comments["rpc", file.service[s].method[m].name] = comment

    def kinds(self, name: str) -> Iterator[tuple[str, DescriptorProto]]:
        """The alternatives of a message's oneof."""
        for field in self.messages[name].field:
            if field.HasField("oneof_index"):
                yield field.name, self.messages[short(field.type_name)]

    def scalar(self, field: Field) -> str:
        if field.type != Field.TYPE_ENUM:
            return SCALARS.get(field.type, "int")
        values = [value.name for value in self.enums[short(field.type_name)].value]
        prefix = values[0].removesuffix("UNSPECIFIED")
        return f"Literal{[value.removeprefix(prefix).lower() for value in values]}"

    def argument(self, field: Field) -> str:
        name = short(field.type_name)
        is_message = field.type == Field.TYPE_MESSAGE
        one = ARGUMENTS.get(name, f"v1.{name} | Fields") if is_message else self.scalar(field)
        return f"{one} | Sequence[{one}]" if field.label == Field.LABEL_REPEATED else one

    def result(self, field: Field) -> str:
        name = short(field.type_name)
        if field.type != Field.TYPE_MESSAGE:
            one = self.scalar(field)
        elif name in RESULTS or name in self.messages:
            one = RESULTS.get(name, name)
        else:
            return "Any"
        if field.label == Field.LABEL_REPEATED:
            return f"list[{one}]"
        if field.proto3_optional:
            return f"{one} | None"
        # A caller knows which alternative it asked for, and need not rule out None.
        return f"{one} | Any" if field.HasField("oneof_index") else one

    def describe(self, message: DescriptorProto, heading: str) -> str:
        lines = [
            f"{field.name}: {' '.join(comment.split())}"
            for field in message.field
            if (comment := self.comments[message.name, field.name])
        ]
        wrapped = [textwrap.fill(line, 88, subsequent_indent="    ") for line in lines]
        return f"{heading}:\n" + indent("\n".join(wrapped)) if lines else ""

    def function(self, signature: str, message: DescriptorProto, body: str, about: str = "") -> str:
        """`signature` and `body` have a {} for the message's fields, as parameters and as a dict."""
        # Numbers never change, so a new field moves no positional argument.
        fields = sorted(message.field, key=lambda field: field.number)
        parameters, required = "", True
        for field in fields:
            required &= self.comments[message.name, field.name].endswith("; required.")
            default = "" if required else " | None = None"
            parameters += f"\n    {field.name}: {self.argument(field)}{default},"
        values = "{" + ", ".join(f'"{field.name}": {field.name}' for field in fields) + "}"
        text = docstring(about, self.comments[message.name,], self.describe(message, "Args"))
        return f"def {signature.format(parameters)}:\n{indent(text + body.format(values))}\n"

    def replies(self) -> dict[str, DescriptorProto]:
        """The messages that a reply can hold."""
        found: dict[str, DescriptorProto] = {}
        pending = [short(method.output_type) for method in self.methods]
        for name in pending:
            if name in self.messages and name not in found and name not in RESULTS:
                found[name] = self.messages[name]
                pending += [short(field.type_name) for field in found[name].field]
        return found


def steps(api: Api) -> Iterator[str]:
    yield HEADER.format("The steps of a filter.", "from . import v1\nfrom ._request import step")
    for kind, message in api.kinds("Step"):
        yield api.function(f"{kind}({{}}\n) -> v1.Step", message, f'return step("{kind}", {{}})')


def operations(api: Api) -> Iterator[str]:
    imports = "from . import v1\nfrom .frame import Operation"
    yield HEADER.format("The operations of a Frame. Later ones can read one by its name.", imports)
    for kind, message in api.kinds("Operation"):
        signature = f'{kind}({{}}\n    *,\n    name: str = "",\n) -> Operation'
        yield api.function(signature, message, f'return Operation("{kind}", {{}}, name)')


def calls(api: Api) -> Iterator[str]:
    yield HEADER.format("A method for each plain call.", "from . import v1")
    yield "class Calls:\n    def _call(self, method: str, values: Fields) -> Any:"
    yield "        raise NotImplementedError\n"
    for method in api.methods:
        request = api.messages[short(method.input_type)]
        if any(short(field.type_name) == "Frame" for field in request.field):
            continue
        name = re.sub("(?<=.)(?=[A-Z])", "_", method.name).lower()
        reply = f"replies.{short(method.output_type)}"
        body = f'reply: {reply} = self._call("{method.name}", {{}})\nreturn reply'
        about = "" if api.comments[request.name,] else api.comments["rpc", method.name]
        yield indent(api.function(f"{name}(\n    self,{{}}\n) -> {reply}", request, body, about))


def replies(api: Api) -> Iterator[str]:
    yield HEADER.format("What the server answers.", "from ._reply import Reply")
    for name, message in api.replies().items():
        text = docstring(api.comments[name,], api.describe(message, "Attributes"))
        fields = "".join(f"{field.name}: {api.result(field)}\n" for field in message.field)
        yield f"class {name}(Reply):\n{indent(text + fields)}"


def generate() -> list[Path]:
    """Returns the files written."""
    protos = sorted((ROOT / "proto/pointserve/v1").glob("*.proto"))
    descriptors = PACKAGE / "v1/descriptors.binpb"
    # No *_pb2.py: those refuse to load on a protobuf older than the protoc that wrote them.
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}", "--include_imports"]
        + ["--include_source_info", f"--descriptor_set_out={descriptors}"]
        + [f"--pyi_out={PACKAGE.parent}", *map(str, protos)],
        check=True,
    )
    api = Api(FileDescriptorSet.FromString(descriptors.read_bytes()))
    modules = {
        "_calls.py": calls(api),
        "operations.py": operations(api),
        "replies.py": replies(api),
        "steps.py": steps(api),
        "v1/__init__.pyi": (f"from .{proto.stem}_pb2 import *" for proto in protos),
    }
    for name, parts in modules.items():
        (PACKAGE / name).write_text("\n".join(parts), encoding="utf-8")
    stubs = [PACKAGE / f"v1/{proto.stem}_pb2.pyi" for proto in protos]
    return [descriptors, *stubs, *(PACKAGE / name for name in modules)]


if __name__ == "__main__":
    generate()
