"""From the text of captions to their tokens."""

import logging
import re
import sys
import unicodedata

from tqdm import tqdm

from vgnsl_plugin.corpora.captions import Caption, CaptionFile, sample
from vgnsl_plugin.files import InputError, limits
from vgnsl_plugin.text.escapes import unescape
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.text.words import normalise

logger = logging.getLogger(__name__)

_ATTACHED = re.compile(r"[^\s.!?][.!?]\s*$|\w[,;](\s|$)|\w['’]s\b|\w[。，、]")
_DETACHED = re.compile(r"\s[.!?,;。，、](\s|$)|\s['’]s\b")
_UNSPACED_LANGUAGES = ("zh", "ja", "th")


def looks_tokenized(captions: list[Caption], language: str) -> bool:
    """Whether punctuation stands apart in at least as many captions as it touches a word."""
    texts = [_cleaned(caption.text) for caption in captions[:: len(captions) // 2000 + 1]]
    if language in _UNSPACED_LANGUAGES:
        return 2 * sum(" " in text.strip() for text in texts) > len(texts)
    attached = sum(_ATTACHED.search(text) is not None for text in texts)
    return attached <= sum(_DETACHED.search(text) is not None for text in texts)


def tokens_of(file: CaptionFile) -> list[list[str]]:
    """Each caption's tokens, taken from its tree if it has one. Equal tokens share a string."""
    result = []
    progress = tqdm(file.captions, f"tokenising {file.path.name}", delay=5, leave=False)
    for caption in progress:
        if caption.tree is not None:
            caption.tree.tokens = tokens = list(map(sys.intern, caption.tree.tokens))
        else:
            text = _cleaned(caption.text)
            tokens = text.split()
            if not file.tokenized and len(tokens) <= limits.MAX_TOKENS:
                tokens = tokenize(" ".join(tokens), file.language or "en")
        if len(tokens) > limits.MAX_TOKENS:
            cause = f"has {len(tokens):,} tokens, and the limit is {limits.MAX_TOKENS:,}"
            subject = f"a caption of {caption.image}" if caption.image else "the caption"
            raise InputError(file.path, f"{subject} {cause}", caption.line)
        result.append(list(map(sys.intern, tokens)))
    if empty := [caption for caption, tokens in zip(file.captions, result) if not tokens]:
        places = [f"line {caption.line}" if caption.line else caption.image for caption in empty]
        logger.warning("%s: has empty captions (%d): %s", file.path, len(empty), sample(places))
    return result


def letters_of(text: str) -> str:
    """What stays the same however a text is tokenised, cased or escaped."""
    words = map(normalise, _cleaned(text).split())
    return "".join(filter(str.isalnum, "".join(words)))


def _cleaned(text: str) -> str:
    text = unescape(text)
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\ufeff", ""))
