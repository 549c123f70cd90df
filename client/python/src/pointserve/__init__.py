"""The Python client of pointserve, a GPU server for point clouds."""

from . import operations, replies, steps, v1
from ._link import Access
from .client import Client
from .cloud import Cloud
from .errors import Error
from .frame import Frame, Results
from .images import DepthImage, Image
from .local_server import LocalServer
from .resident import ResidentCloud
from .shared_memory import Lease
from .tracker import Tracker

__all__ = [
    "Access",
    "Client",
    "Cloud",
    "DepthImage",
    "Error",
    "Frame",
    "Image",
    "Lease",
    "LocalServer",
    "ResidentCloud",
    "Results",
    "Tracker",
    "operations",
    "replies",
    "steps",
    "v1",
]
