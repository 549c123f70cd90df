"""Turns trained spconv networks into model folders. Needs the `export` extra."""

from .backbones import DropZ
from .folder import export
from .graph import ExportError
from .openpcdet import export_openpcdet

__all__ = ["DropZ", "ExportError", "export", "export_openpcdet"]
