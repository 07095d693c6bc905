"""Decoding a photo as a viewer would show it."""

from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vgnsl_plugin.files import InputError, PathLike, limits

# Pillow knows many more, among them PostScript, for which it would run another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_BITS_PER_SAMPLE, _SAMPLE_FORMAT = 258, 339  # TIFF tags


def open_photo(path: PathLike) -> Image.Image:
    """The whole photo, decoded, upright and in RGB."""
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory and garbles it if it is turned.
        with open(path, "rb") as file, Image.open(file, formats=formats) as photo:
            if photo.width * photo.height <= limits.MAX_IMAGE_PIXELS:
                photo.load()
                return as_shown(photo)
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


def as_shown(photo: Image.Image) -> Image.Image:
    """An upright RGB copy."""
    tiff, photo = getattr(photo, "tag_v2", {}), photo.copy()
    with suppress(Exception):  # a malformed EXIF tag is no reason to lose the photo
        ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode[0] in "IF":  # Pillow would clip these to bytes
        values = np.asarray(photo)
        unsigned = photo.mode == "I" and tiff.get(_SAMPLE_FORMAT, (1,))[0] == 1
        photo = Image.fromarray(_to_bytes(values.view(np.uint32) if unsigned else values))
    elif 16 in tiff.get(_BITS_PER_SAMPLE, ()) and np.asarray(photo).max() < 16:
        photo = photo.point(lambda value: 17 * value)  # 12-bit colour: Pillow kept the high byte
    if "A" in photo.mode and photo.mode != "LAB" or "transparency" in photo.info:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")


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
