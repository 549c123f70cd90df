"""The state that the server keeps between one sensor's frames."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from . import operations, replies, v1
from ._closing import Closing
from ._request import DeliveryLike, Fields
from .cloud import CloudLike
from .errors import Error
from .frame import Frame, Operation

if TYPE_CHECKING:
    from .client import Client


class Tracker(Closing):
    """Made by Client.odometry and Client.track. Its first update starts it.

    If the server loses it, updates raise NOT_FOUND: it never silently begins another world.
    """

    def __init__(self, client: Client, kind: str, input_field: str, start: Fields) -> None:
        self._client = client
        self._kind = kind
        self._input_field = input_field
        self._start: Fields | None = start
        self._name = v1.Tracker(name=secrets.token_hex(16), epoch=1)

    def update(
        self,
        cloud: CloudLike,
        steps: v1.Step | Sequence[v1.Step] = (),
        *,
        prior: ArrayLike | None = None,
        deskewed: DeliveryLike | None = None,
        local_map: DeliveryLike | None = None,
    ) -> replies.TrackingResponse:
        """Takes the next scan or depth image.

        Args:
            cloud: In the sensor's frame.
            steps: For odometry, a chain to run on the scan first.
            prior: The motion since the frame before, T_previous_current.
            deskewed: For odometry, where to put the deskewed scan.
            local_map: For odometry, where to put the local map.
        """
        chain = [operations.filter(cloud, steps, name="filtered")] if steps else []
        values = {
            "tracker": self._name,
            self._input_field: "filtered" if steps else cloud,
            "start": self._start,
            "prior": prior,
            "deskewed": deskewed,
            "local_map": local_map,
        }
        results = self._client.run(Frame(*chain, Operation(self._kind, values)))
        reply: replies.TrackingResponse = list(results)[-1]  # so that the chain's error comes first
        self._start = None
        return reply

    def close(self) -> None:
        # If the server cannot be reached, the tracker has ended with it or will time out.
        with suppress(Error):
            self._client.release(trackers=self._name)
