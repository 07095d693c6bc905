"""VG-NSL on the regions of a photo, so that a phrase has a place in it."""
