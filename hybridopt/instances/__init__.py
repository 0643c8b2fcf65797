"""The instances that ship with the package."""

from hybridopt.instances._stored import Instance, load, names

__all__ = ["Instance", "load", "names"]
