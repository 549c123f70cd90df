"""Where a request may go, and whether it may go twice."""

from collections.abc import Iterator

from google.protobuf.message import Message

from . import v1
from ._schema import is_repeated

_CHANGES_STATE = (
    v1.Tracker,
    v1.ReleaseRequest,
    v1.LoadModelRequest,
    v1.UnloadModelRequest,
    v1.LoadMapRequest,
    v1.UnloadMapRequest,
)


def is_safe_to_repeat(request: Message) -> bool:
    """False if it changes a tracker, or releases, loads or unloads something."""
    return not any(isinstance(part, _CHANGES_STATE) for part in _parts(request))


def keeps_to_one_replica(request: Message) -> bool:
    """Whether it reads or leaves state on a replica, and so must go where the others do."""
    return any(map(_uses_state, _parts(request)))


def _uses_state(part: Message) -> bool:
    if isinstance(part, v1.Buffer):
        return part.HasField("handle")
    if isinstance(part, v1.Input):
        return part.keep
    if isinstance(part, v1.Delivery):
        return part.mode == v1.DELIVERY_MODE_RESIDENT
    return isinstance(part, (*_CHANGES_STATE, v1.StatusRequest, v1.ListSlowRequestsRequest))


def _parts(message: Message) -> Iterator[Message]:
    """The message, and each that is set within it."""
    yield message
    if isinstance(message, v1.Buffer):  # Listing its fields would copy its bytes.
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if is_repeated(field) else [value]:
                yield from _parts(part)
