"""Options and step subcommands made from the API's messages."""

import argparse
import difflib
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from google.protobuf.descriptor import FieldDescriptor

from .. import steps, v1
from .._schema import enum_numbers, is_repeated

STEPS = {field.name.replace("_", "-"): field for field in v1.Step.DESCRIPTOR.fields}
_TAKE_ANY_NAME = ("--field", "--time-field", "--map", "--topic", "-o", "--output")


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options
        )

    def error(self, message: str) -> NoReturn:
        close = difflib.get_close_matches(message.partition("arguments: ")[2].split(" ")[0], STEPS)
        hint = f"did you mean {close[0]}?" if close else "see --help"
        self.exit(2, f"{self.prog}: {message}; {hint}\n")


def vector(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def matrix(path: str) -> list[list[float]]:
    """Four rows of four numbers, or the first three as in KITTI's poses."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise argparse.ArgumentTypeError(error) from None
    numbers = [float(word) for word in re.sub(r"#.*|array|[],;()[]", " ", text).split()]
    if len(numbers) not in (12, 16):
        raise argparse.ArgumentTypeError(f"{path} does not hold four rows of four numbers")
    numbers += [0, 0, 0, 1]
    return [numbers[row : row + 4] for row in range(0, 16, 4)]


_MESSAGE_OPTIONS: dict[str, tuple[Callable[[str], object], str]] = {
    "Matrix": (matrix, "FILE"),
    "Pose": (matrix, "FILE"),
    "Timestamp": (int, "NANOSECONDS"),
    "Vector3": (vector, "X,Y,Z"),
}


def add_message_options(
    parser: argparse.ArgumentParser, message: Any, prefix: str = "--", but: Sequence[str] = ()
) -> None:
    """An option for each field of the descriptor `message`, but for lists. Absent ones are None."""
    for field in message.fields:
        if is_repeated(field) or field.name in but:
            continue
        flag = prefix + field.name.replace("_", "-")
        if field.type == FieldDescriptor.TYPE_BOOL:
            parser.add_argument(flag, action="store_true")
        elif field.enum_type:
            parser.add_argument(flag, choices=list(enum_numbers(field.enum_type))[1:])
        elif field.message_type is None:
            parser.add_argument(flag, type=type(field.default_value))
        elif field.message_type.name in _MESSAGE_OPTIONS:
            convert, metavar = _MESSAGE_OPTIONS[field.message_type.name]
            parser.add_argument(flag, type=convert, metavar=metavar)


def split_steps(words: Sequence[str]) -> tuple[list[str], list[v1.Step]]:
    """The words before the first step, and the steps."""
    groups: list[list[str]] = [[]]
    previous = ""
    for word in words:
        if word in STEPS and previous not in _TAKE_ANY_NAME:
            groups.append([])
        groups[-1].append(word)
        previous = word
    return groups[0], [_parse_step(*group) for group in groups[1:]]


def _parse_step(name: str, *words: str) -> v1.Step:
    make: Callable[..., v1.Step] = getattr(steps, STEPS[name].name)
    parser = Parser(prog=name, description=inspect.getdoc(make))
    add_message_options(parser, STEPS[name].message_type)
    values = vars(parser.parse_args(words))
    for each in inspect.signature(make).parameters.values():
        if each.default is each.empty and values[each.name] is None:
            parser.error(f"it needs --{each.name.replace('_', '-')}")
    return make(**values)
