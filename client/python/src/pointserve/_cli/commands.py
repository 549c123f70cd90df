"""What each command does. Each returns its summary."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields
from urllib.parse import quote

import numpy as np
from tqdm import tqdm

from .. import Access, operations, replies, v1
from ..client import Client
from ..cloud import Cloud
from ..errors import Error
from ..frame import Frame
from ..local_server import LocalServer
from ..recordings import Bag, Scan, paced, read_las
from ..recordings._output import whole_file, whole_folder
from .arguments import parse
from .files import (
    Counted,
    Source,
    in_seconds,
    is_las,
    numbered,
    open_source,
    require_text,
    write_scans,
)


def info(arguments: Namespace) -> str:
    if is_las(arguments.input):
        cloud = read_las(arguments.input)
        return f"{len(cloud)} points: {' '.join(cloud.fields)}"
    lines = []
    with Bag(arguments.input) as bag:
        for topic in [bag.choose(arguments.topic)] if arguments.topic else bag.topics:
            line = f"{topic}: {bag.topics[topic]} scans"
            if first := next(bag.scans(topic), None):
                line += f", the first of {len(first.cloud)} points: {' '.join(first.cloud.fields)}"
            lines.append(line)
    return "\n".join(lines) or "no PointCloud2 topic"


def _declared(scans: Iterable[Scan], arguments: Namespace) -> Iterator[Scan]:
    """With the points' times as the options give them."""
    time = {name: getattr(arguments, f"time_{name}") for name in ("field", "unit", "base")}
    deskews = any(step.HasField("deskew") for step in arguments.steps)
    for time_ns, cloud in scans:
        if any(time.values()) and len(cloud):
            cloud.time = time
        # Deskewing moves a stamp, so those that a driver left at zero would all become one time.
        if deskews and not cloud.stamp_ns:
            cloud.stamp_ns = time_ns
        yield Scan(time_ns, cloud)


def _steps_for(cloud: Cloud, arguments: Namespace) -> list[v1.Step]:
    """A blank message lacks the fields that the steps may name."""
    return list(arguments.steps) if len(cloud) else []


def filter_scans(client: Client, source: Source, arguments: Namespace) -> str:
    scans = (
        Scan(time_ns, client.filter(cloud, _steps_for(cloud, arguments)).cloud)
        for time_ns, cloud in source.scans
    )
    return f"{write_scans(arguments.output, source._replace(scans=scans))} points"


def infer(client: Client, source: Source, arguments: Namespace) -> str:
    voxels = 0
    with whole_folder(arguments.output) as draft:
        for folder, (_, cloud) in numbered(draft, source.scans):
            steps = _steps_for(cloud, arguments)
            chain = [operations.filter(cloud, steps, name="filtered")] if steps else []
            points = "filtered" if steps else cloud
            network = operations.infer(
                arguments.model,
                None if arguments.as_sweep else points,
                sweeps={"sweeps": {"cloud": points}} if arguments.as_sweep else None,
                precision=arguments.precision,
                delivery="inline",
            )
            reply: replies.InferResponse = list(client.run(Frame(*chain, network)))[-1]
            folder.mkdir()
            for output in reply.outputs:
                name = quote(output.name, safe="")
                if output.tensor is not None:
                    np.save(folder / f"{name}.coords.npy", output.tensor.coords)
                    np.save(folder / f"{name}.features.npy", output.tensor.features)
                if output.dense is not None:
                    np.save(folder / f"{name}.npy", output.dense)
            voxels += reply.voxels
    return f"{voxels} voxels"


def odometry(client: Client, source: Source, arguments: Namespace) -> str:
    start = {
        name: getattr(arguments, name, None) for name in v1.OdometryStart.DESCRIPTOR.fields_by_name
    }
    require_text(arguments.output)
    states: Counter[str] = Counter()
    deskewed = 0
    stamp = jump = ""
    with (
        whole_file(arguments.output) as draft,
        draft.open("w") as poses,
        client.odometry(**start) as tracker,
    ):
        for _, cloud in source.scans:
            reply = tracker.update(cloud, _steps_for(cloud, arguments))
            print(*reply.t_world_sensor[:3].ravel().tolist(), file=poses)
            states[reply.state] += 1
            deskewed += reply.was_deskewed
            previous, stamp = stamp, in_seconds(cloud.stamp_ns or 0)
            if reply.state == "discontinuity":
                jump = f"{previous} to {stamp}"
        if states["discontinuity"] > (states.total() - states["started"]) / 2:
            raise ValueError(
                f"{states['discontinuity']} of {states.total()} scans were not used for their "
                f"stamps, which step as from {jump}; stamps must rise, by at most --max-gap seconds"
            )
    counts = ", ".join(f"{count} {state}" for state, count in states.items())
    return f"{counts or 'no poses'}; {deskewed} deskewed"


_REPLAYS = {"filter": filter_scans, "infer": infer, "odometry": odometry}


def run(arguments: Namespace) -> str:
    if arguments.command == "info":
        return info(arguments)
    output = arguments.output.resolve()
    # A ROS 2 bag is a folder of files.
    if output.exists() and any(map(arguments.input.samefile, (output, output.parent))):
        raise ValueError("the output would replace the input; choose another name")
    with ExitStack() as stack:
        source = stack.enter_context(open_source(arguments.input, arguments.topic))
        counted = Counted(source.scans)
        stack.enter_context(counted.numbering_errors())
        scans = counted if arguments.rate is None else paced(counted, arguments.rate)
        progress = tqdm(scans, total=source.size, unit="scan", leave=False, disable=None)
        source = source._replace(scans=stack.enter_context(progress))
        if arguments.command == "convert":
            summary = f"{write_scans(arguments.output, source)} points"
        else:
            address = arguments.server
            access = Access(**{each.name: getattr(arguments, each.name) for each in fields(Access)})
            if arguments.local:
                address = stack.enter_context(LocalServer(*arguments.server_flags)).address
                access = Access()
            client = stack.enter_context(Client(address, access=access))
            source = source._replace(scans=_declared(source.scans, arguments))
            summary = _REPLAYS[arguments.command](client, source, arguments)
    return f"{arguments.output}: {counted.done} scans; {summary}"


def main(words: Sequence[str]) -> int:
    try:
        print(run(parse(words)))
    except (Error, OSError, ValueError) as error:
        print("pointserve:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
