"""Decoding a photo as a viewer would show it."""

from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vgnsl_plugin.files import InputError, PathLike, limits

# Pillow knows many more, among them PostScript, for which it would run another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_BITS_PER_SAMPLE, _ORIENTATION, _SAMPLE_FORMAT = 258, 274, 339  # TIFF tags


def open_photo(path: PathLike, longest: int | None = None) -> Image.Image:
    """The photo at `path`, decoded, as `as_shown` gives it: `open_photo("dog.jpg", 2000)`."""
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory and garbles it if it is turned.
        with open(path, "rb") as file, Image.open(file, formats=formats) as photo:
            if photo.width * photo.height <= limits.MAX_IMAGE_PIXELS:
                size = photo.size
                drafted = longest and photo.draft(None, _within(size, longest))  # only a JPEG can
                photo.load()
                return as_shown(photo, longest, size if drafted else None)
    except Image.DecompressionBombError:
        pass
    except UnidentifiedImageError:
        raise InputError(path, "is not a JPEG, PNG, WebP, GIF, BMP or TIFF image") from None
    except MemoryError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything from a decoder
        reason = getattr(error, "strerror", None) or error
        raise InputError(path, f"can't be read: {reason}") from None
    raise InputError(path, f"has more than the limit of {limits.MAX_IMAGE_PIXELS:,} pixels")


def as_shown(
    photo: Image.Image, longest: int | None = None, size: tuple[int, int] | None = None
) -> Image.Image:
    """An upright RGB copy of `photo`, shrunk if a side is longer than `longest` pixels.

    Its `info["full_size"]` is the upright width and height before any shrinking. `size` is that of
    the stored photo, if its decoder has already shrunk it.

    >>> shown = as_shown(Image.new("L", (900, 300)), 90)
    >>> shown.mode, shown.size, shown.info["full_size"]
    ('RGB', (90, 30), (900, 300))
    """
    photo.load()  # which turns a TIFF upright
    tiff, size = getattr(photo, "tag_v2", {}), size or photo.size
    # This filter alone takes every mode, and makes no copy at the full size.
    photo = photo.resize(_within(photo.size, longest), Image.Resampling.NEAREST)
    with suppress(Exception):  # a malformed EXIF tag is no reason to lose the photo
        size = size[::-1] if photo.getexif().get(_ORIENTATION) in (5, 6, 7, 8) else size
        ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode[0] in "IF":  # Pillow would clip these to bytes
        values = np.asarray(photo)
        unsigned = photo.mode == "I" and tiff.get(_SAMPLE_FORMAT, (1,))[0] == 1
        photo = Image.fromarray(_to_bytes(values.view(np.uint32) if unsigned else values))
    elif 16 in tiff.get(_BITS_PER_SAMPLE, ()) and np.asarray(photo).max() < 16:
        photo = photo.point(lambda value: 17 * value)  # 12-bit colour: Pillow kept the high byte
    if "A" in photo.mode and photo.mode != "LAB" or "transparency" in photo.info:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    photo.info["full_size"] = size
    return photo.convert("RGB")


def _within(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    scale = min(1, (longest or max(size)) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _to_bytes(values: np.ndarray) -> np.ndarray:
    """Grey levels from the smallest usual range that holds them: 0 to 1, or 8, 12 or 16 bits.

    Values that none of these suits are stretched over their own range.
    """
    levels = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    levels -= min(levels.min(), 0)
    top = levels.max()
    whites = (1, 255, 4095, 65535)
    white = next((white for white in whites if white / 16 <= top <= white), top or 1)
    scale = 256 / (white + 1 if white in whites[1:] else white)
    return (levels * scale).clip(0, 255).astype(np.uint8)
