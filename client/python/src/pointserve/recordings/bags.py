"""Reads and writes PointCloud2 topics through rosbags. No ROS installation is needed."""

import math
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from .. import v1
from .._closing import Closing
from .._schema import layout
from ..cloud import NANOSECONDS, Cloud
from ._output import whole_file
from ._readers import damaged, open_ros1, open_ros2, reading
from ._records import deskewed_time, packed

POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
_ROS2_STORAGE = {".mcap": rosbag2.StoragePlugin.MCAP, ".db3": rosbag2.StoragePlugin.SQLITE3}
BAG_ENDINGS = (".bag", *_ROS2_STORAGE)
_UNIT_NS = {
    v1.TIME_UNIT_SECONDS: NANOSECONDS,
    v1.TIME_UNIT_MILLISECONDS: 10**6,
    v1.TIME_UNIT_MICROSECONDS: 10**3,
    v1.TIME_UNIT_NANOSECONDS: 1,
}
_LONGEST_GAP = 5


class Scan(NamedTuple):
    #: When it was recorded. The sensor's own stamp is the cloud's.
    time_ns: int
    cloud: Cloud


def _typestore(is_ros1: bool) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)


class Bag(Closing):
    """A ROS 1 .bag, a ROS 2 bag's folder, or an .mcap or .db3 file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._path.stat()
        self._is_ros1 = self._path.suffix == ".bag" and not self._path.is_dir()
        open_reader = open_ros1 if self._is_ros1 else open_ros2
        self._reader: rosbag1.Reader | rosbag2.Reader
        with ExitStack() as stack:
            self._reader, connections = open_reader(self._path, stack)
            self._stack = stack.pop_all()
        self._connections = [each for each in connections if each.msgtype == POINT_CLOUD]
        #: The number of messages in each PointCloud2 topic.
        self.topics: Counter[str] = Counter()
        for connection in self._reader.connections:
            if connection.msgtype == POINT_CLOUD:
                self.topics[connection.topic] += connection.msgcount

    def close(self) -> None:
        self._stack.close()

    def choose(self, topic: str | None) -> str:
        """The topic if it is there; with none given, the only one."""
        if topic is None and len(self.topics) == 1:
            return next(iter(self.topics))
        if topic is not None and topic in self.topics:
            return topic
        if not self.topics:
            raise ValueError(f"{self._path} has no PointCloud2 topic")
        raise ValueError(f"choose a topic of {self._path}: {', '.join(self.topics)}")

    def scans(self, topic: str | None = None) -> Iterator[Scan]:
        """In the order recorded, one in memory at a time."""
        topic = self.choose(topic)
        connections = [each for each in self._connections if each.topic == topic]
        # Not the bag's own definitions, where another topic's may be missing or unreadable.
        store = _typestore(self._is_ros1)
        deserialise = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
        count = 0
        with reading(self._path):
            for _, time_ns, data in self._reader.messages(connections):
                message: Any = deserialise(data, POINT_CLOUD)
                yield Scan(time_ns, Cloud.from_ros(message))
                count += 1
        if count < self.topics[topic]:
            cause = f"{topic} ends after {count} of its {self.topics[topic]} scans"
            raise damaged(self._path, cause)


class BagWriter:
    """Writes one topic to a ROS 1 .bag, or to a ROS 2 .mcap or .db3 file.

    The file appears when the `with` block ends without an exception.
    """

    def __init__(self, path: str | os.PathLike[str], topic: str) -> None:
        self._path = Path(path)
        if self._path.suffix not in BAG_ENDINGS:
            raise ValueError(f"the name of a bag ends in one of {', '.join(BAG_ENDINGS)}")
        self._topic = topic
        self._is_ros1 = self._path.suffix == ".bag"
        self._store = _typestore(self._is_ros1)
        self._count = 0

    def __enter__(self) -> "BagWriter":  # noqa: PYI034
        with ExitStack() as stack:
            self._writer = stack.enter_context(self._open())
            self._connection = self._writer.add_connection(
                self._topic, POINT_CLOUD, typestore=self._store
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:  # noqa: PYI036
        self._stack.__exit__(*exception)

    def write(self, scan: Scan) -> None:
        scan = Scan(int(scan.time_ns), scan.cloud)  # rosbags takes no integer of NumPy's.
        serialise = self._store.serialize_ros1 if self._is_ros1 else self._store.serialize_cdr
        data = serialise(self._message(scan), POINT_CLOUD)
        self._writer.write(self._connection, scan.time_ns, data)
        self._count += 1

    @contextmanager
    def _open(self) -> Iterator[rosbag1.Writer | rosbag2.Writer]:
        with whole_file(self._path) as draft:
            if self._is_ros1:
                with rosbag1.Writer(draft) as writer1:
                    yield writer1
                return
            with _plainly_named(draft.parent) as drafts:
                folder, storage = drafts / "ros2", _ROS2_STORAGE[self._path.suffix]
                with rosbag2.Writer(folder, version=8, storage_plugin=storage) as writer2:
                    yield writer2
                next(folder.glob(f"*{self._path.suffix}")).rename(draft)

    def _message(self, scan: Scan) -> object:
        types: dict[str, Any] = self._store.types
        cloud, points = scan.cloud, _bag_points(scan.cloud)
        stamp_ns = scan.time_ns if cloud.stamp_ns is None else cloud.stamp_ns
        stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, NANOSECONDS))
        sequence = {"seq": self._count} if self._is_ros1 else {}
        return types[POINT_CLOUD](
            header=types["std_msgs/msg/Header"](stamp=stamp, frame_id=cloud.frame_id, **sequence),
            height=points.shape[0],
            width=points.shape[1],
            fields=[types["sensor_msgs/msg/PointField"](*each) for each in layout(points.dtype)],
            is_bigendian=False,
            point_step=points.itemsize,
            row_step=points.itemsize * points.shape[1],
            data=points.reshape(-1).view(np.uint8),
            is_dense=bool(np.isfinite(cloud.xyz).all()),
        )


def _bag_points(cloud: Cloud) -> NDArray[Any]:
    """A bag cannot say that points were deskewed, so they then all get the stamp as their time."""
    points = packed(cloud)
    if time := deskewed_time(cloud):
        stamp_ns = (cloud.stamp_ns or 0) if time.base == v1.TIME_BASE_ABSOLUTE else 0
        whole, rest = divmod(stamp_ns, _UNIT_NS[time.unit])
        # An integer of nanoseconds would lose digits as a float.
        points[time.field] = whole + rest / _UNIT_NS[time.unit] if rest else whole
    return points


@contextmanager
def _plainly_named(folder: Path) -> Iterator[Path]:
    """rosbags would misread a #, ? or % in a database's path. Windows rarely allows a link."""
    if set("#?%").isdisjoint(str(folder)):
        yield folder
        return
    with tempfile.TemporaryDirectory() as links:
        Path(links, "drafts").symlink_to(folder)
        yield Path(links, "drafts")


def paced(scans: Iterable[Scan], rate: float = 1) -> Iterator[Scan]:
    """The scans, at `rate` times the recorded speed. None is dropped: a late reader catches up.

    A gap of over 5 s, as when the recorder's clock was set, counts as 5 s.
    """
    if not 0 < rate < math.inf:
        raise ValueError(f"the rate must be above 0, not {rate}")
    previous = None
    for scan in scans:
        if previous is None:
            due = time.monotonic()
        else:
            due += min(max(scan.time_ns - previous, 0) / NANOSECONDS, _LONGEST_GAP) / rate
        previous = scan.time_ns
        time.sleep(max(due - time.monotonic(), 0))
        yield scan
