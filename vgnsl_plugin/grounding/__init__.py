"""Where each phrase of a caption is in its photo."""

from vgnsl_plugin.grounding.locating import Location, locate

__all__ = ["Location", "locate"]
