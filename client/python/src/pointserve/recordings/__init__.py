"""ROS bags, MCAP, LAS and LAZ. Needs the `recordings` extra."""

from .bags import Bag, BagWriter, Scan, paced
from .las import read_las
from .pcd import write_pcd

__all__ = ["Bag", "BagWriter", "Scan", "paced", "read_las", "write_pcd"]
