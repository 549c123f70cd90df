"""Our splicing of buffers against protobuf's own serialisation."""

import numpy as np
import pytest

from pointserve import _wire, v1
from pointserve._request import Request

SIZES = [0, 1, 127, 128, 16_383, 16_384, 300_000]


@pytest.mark.parametrize("seed", range(20))
def test_requests_equal_protobufs(seed):
    rng = np.random.default_rng(seed)
    arrays = [rng.integers(256, size=size, dtype=np.uint8) for size in rng.choice(SIZES, 3)]

    def frame(tensor):
        matches = [{"query": {"descriptors": tensor(each)}, "ratio": 0.5} for each in arrays]
        return {"operations": [{"match": match} for match in matches], "priority": 1}

    expected = frame(
        lambda a: {"type": v1.SCALAR_TYPE_UINT8, "shape": a.shape, "buffer": {"data": a.tobytes()}}
    )
    ours = b"".join(Request(v1.Frame(), frame(lambda a: a)).inline)
    assert v1.Frame.FromString(ours) == v1.Frame(**expected)


@pytest.mark.parametrize("seed", range(20))
def test_replies_equal_protobufs(seed):
    rng = np.random.default_rng(seed)
    expected = v1.FrameResult(handles={"a": "b"})
    expected.results.add().filter.cloud.buffer.handle = "resident"
    for size in [*rng.choice(SIZES, 3), max(SIZES)]:
        cloud = expected.results.add().filter.cloud
        cloud.buffer.data, cloud.width, cloud.origin.x = rng.bytes(size), size, rng.random()

    parsed, attachments = _wire.parse(v1.FrameResult, expected.SerializeToString())
    assert len(attachments) == 4
    for result in parsed.results[1:]:
        buffer = result.filter.cloud.buffer
        buffer.data = bytes(attachments[buffer.attachment])
    assert parsed == expected
