"""A VG-NSL model of regions, as a locator."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from spacy.util import get_lang_class

from vgnsl_plugin.files import InputError
from vgnsl_plugin.grounding.protocol import Candidates, Query
from vgnsl_plugin.installation import require
from vgnsl_plugin.systems.regions.parser import RegionParser
from vgnsl_plugin.text.offsets import split_with_offsets
from vgnsl_plugin.text.tokenizer import tokenize


class RegionLocator:
    """A model of regions with its encoder, which is loaded for the first photo."""

    def __init__(
        self, parser: RegionParser, name: str, encoder: str | None, device: str | None
    ) -> None:
        self.parser, self._name, self._encoder, self._device = parser, name, encoder, device
        self.language, self.threshold = parser.language or "en", parser.pointing.threshold
        self._stop_words = get_lang_class(self.language).Defaults.stop_words
        self._typical = parser.pointing.typical_share * parser.typical_vector()

    @cached_property
    def encoder(self) -> Any:
        """The encoder of the training corpus, with its finest grid, on larger photos."""
        if (record := self.parser.encoding) is None:
            cause = "can't encode a photo, since `vgnsl prepare` didn't make its features"
            raise InputError(self._name, f"{cause}; give the photo's features to `locate`")
        require("pointing at a photo", "torchvision", "PIL", "scipy", extra="photos")
        from vgnsl_plugin.encoders.encoder import Encoder

        encoder = Encoder.from_record(record, self._name, self._encoder, self._device)
        encoder.grid, encoder.precision = None, "float32"  # bfloat16 is slow on most CPUs
        encoder.enlarge(self.parser.pointing.enlargement)
        return encoder

    def encode(self, photo: Any) -> np.ndarray:
        """From an RGB photo to its regions' unit vectors, (rows, columns, dim)."""
        features = self.encoder.encode([self.encoder.preprocess(photo)])[0]
        regions = self.parser.grounding.encode(features)
        return regions.reshape(round(len(regions) ** 0.5), -1, regions.shape[1])

    def propose(self, encoded: Any, queries: Sequence[Query]) -> list[Candidates | None]:
        """A place is a hot spot. A lesser spot's score is the best cosine times its heat."""
        from vgnsl_plugin.grounding.heat import heat_map, hot_spots

        settings, proposals = self.parser.pointing, list[Candidates | None]()
        for vector in map(self.vector, queries):
            if vector is None:
                proposals.append(None)
                continue
            heat = heat_map(encoded @ (vector + self._typical), settings.sharpness, settings.blur)
            spots = sorted(hot_spots(heat, settings.box_heat), key=lambda spot: -spot[2])
            boxes, points, peaks = map(np.array, zip(*spots))
            scores = (encoded @ vector).max() * peaks
            proposals.append(Candidates(boxes, points, np.log(peaks + 1e-9), scores, heat))
        return proposals

    def vector(self, query: Query) -> np.ndarray | None:
        """The phrase's unit vector, or None if its head noun is unknown, as in "a blue zorb"."""
        knows = self.parser.knows
        words, name = self._words(query.text), self._words(query.name)[-1:]
        if name and words and words[-1].lower().startswith(name[0][:2]):  # the head as written
            words[-1:] = name = words[-1:] if knows(words[-1]) else name  # "pizzas" as "pizza"
        telling = [word for word in words if word.lower() not in self._stop_words] or words
        if not any(map(knows, name or telling)):
            return None
        words += name * (not any(map(knows, telling)))  # "geese" as "goose"
        vector = self.parser.phrase_vector(words)
        return vector / np.linalg.norm(vector)

    def _words(self, text: str) -> list[str]:
        (tokens,) = split_with_offsets([text], lambda text: tokenize(text, self.language)).words
        words = [token for token in tokens if any(map(str.isalnum, token))]
        return [part for w in words for part in ([w] if self.parser.knows(w) else w.split("-"))]
