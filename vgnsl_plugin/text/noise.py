"""What is not prose in prompts and posts: flags, models' tokens, hashtags, handles and emoji."""

import re

BREAK = "\u2029"
"""Unicode's paragraph separator. It is whitespace, and it always ends a sentence."""

_MAY_HAVE_NOISE = re.compile(r"[#@_<\[:\-\u2014\u2300-\U0001faff](?<!-(?!-))")
_EMOJI = "[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
_FLAG = "ar|aspect|v|q|s|c|w|h|iw|hd|niji|seed|style|stylize|chaos|quality|tile|test|testp|upbeta"
_VALUE = r"(?:\ +(?:[\d.:/x]*\d\w?|raw|random|cute|scenic|expressive|https?://\S+)(?![\w-]))*"
_TAG = r"(?:\#[^\W\d]\w*|@\w[\w.]*\w)"
_FUNCTION_WORDS = "a an the my our your his her of in on at by with and"
_AFTER_FUNCTION_WORD = "(?i:{})".format("|".join(rf"(?<=\b{w}\ )" for w in _FUNCTION_WORDS.split()))
# A match of `kept` stays, one of `ending` ends a sentence, and any other is blanked.
_NOISE = re.compile(
    rf"""(?=[\#@_<\[\-\u2014-\U0001faff]|ht|ww|[Ss]t|en|\s[Nn]eg) (?:  # a quick test of the place
      (?P<kept> https?://\S+ | www\.\S+ | {_AFTER_FUNCTION_WORD}@[\w.]+)
    | (?P<ending> (?<!\w)(?:--|—)(?=no\ )(?<![^\s,.]—)    # `no` stays, since it negates
        | (?<!\w)(?:--|—)(?:{_FLAG})(?![a-z-]){_VALUE}(?=\W*$|\ *[,—-]|(?<=\d))
        | (?<!\S)--[a-z]+{_VALUE}(?=\ *(?:$|--)|(?<=\d))
        | \s(?=(?i:negative\ prompts?):) | \bSteps:\ \d+,\ .*   # Stable Diffusion's settings
        | </s> | <eos> | (?:<\|[\w ]+\|>|<start_of_turn>)(?:(?:assistant|user|system|model)\b)?
        | \[SEP\] | {_EMOJI}[\ufe0f\ ]*(?=[A-Z]))
    | </?[A-Za-z][\w.-]*(?:\ [\w-]+=[^<>]{{1,300}})?\ ?/?> | <\ (?:unk|pad|/?s)\ >
    | \[/?(?:CLS|PAD|UNK|MASK|INST|IMG)\] | \b(?:start|end)seq\b
    | {_AFTER_FUNCTION_WORD}\#(?=[^\W\d]) | (?<=\w\ )\#(?=[^\W\d]\w*\ [a-z])  # a #cat naps
    | (?<![\w&]){_TAG}+ | (?<=\w\ )\#\d*(?!\ ?\w)             # any other, and `Clock #2`
    | (?<=[^\W_])_(?:(?=[^\W_])|\\?\([\w\\]+\))             # long_hair, bow_(weapon)
    | {_EMOJI}[\ufe0f\u200d]*)""",
    re.VERBOSE,
)
_TITLE, _TITLE_PART = (
    re.compile(r"(?:[A-Z\d]\S* ){2}.{,300}\w\)?"),
    re.compile(r" [-–/](?= [A-Z\d])"),
)
_COUNTED_TAG = re.compile(r"(\d(?<!\w\d)\+?)(?=(?:girl|boy|other|wom[ae]n|m[ae]n|cat|dog)s?\b)")


def hide_noise(text: str) -> str:
    """The `text` with spaces or `BREAK` in place of what is not prose. No word moves.

    >>> hide_noise("<s>a #cat, long_hair #pets --ar 2:3").replace(BREAK, "/")
    '   a  cat, long hair       /       '
    """
    if _TITLE.fullmatch(text):  # Ceramic Mug - Blue - 12 oz
        text = _TITLE_PART.sub(BREAK + " ", text)
    return _NOISE.sub(_hidden, text) if _MAY_HAVE_NOISE.search(text) or "seq" in text else text


def split_counted_tags(text: str) -> str:
    """The `text` with a space after the count of an image board's tag.

    >>> split_counted_tags("2girls, 35mm")
    '2 girls, 35mm'
    """
    return _COUNTED_TAG.sub(r"\1 ", text)


def _hidden(match: re.Match[str]) -> str:
    return match["kept"] or (BREAK if match["ending"] else "").ljust(len(match[0]))
