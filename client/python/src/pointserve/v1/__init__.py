"""The API's protobuf messages and enums, all in one namespace."""

from importlib import import_module, resources

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper


def _load() -> dict[str, object]:
    descriptors = resources.files(__name__).joinpath("descriptors.binpb").read_bytes()
    names: dict[str, object] = {}
    for proto in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
        if proto.package != __name__:
            import_module(proto.name.replace(".proto", "_pb2").replace("/", "."))
            continue
        file = descriptor_pool.Default().AddSerializedFile(proto.SerializeToString())
        for name, message in file.message_types_by_name.items():
            names[name] = message_factory.GetMessageClass(message)
        for name, enum in file.enum_types_by_name.items():
            names[name] = EnumTypeWrapper(enum)
            names.update({value.name: value.number for value in enum.values})
    return names


globals().update(_load())
