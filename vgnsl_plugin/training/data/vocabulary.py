"""The vocabulary that all systems share."""

from collections import Counter
from collections.abc import Iterable
from typing import Optional

from allennlp.common.checks import ConfigurationError
from allennlp.data import Instance, Vocabulary

from vgnsl_plugin.files import InputError, read_lines
from vgnsl_plugin.text.words import FIRST_WORD, WordList, normalise
from vgnsl_plugin.training.data.fields import FEATURE_WIDTH, LANGUAGE, WORDS
from vgnsl_plugin.training.settings import check_range


@Vocabulary.register("captions", constructor="from_captions")
class CaptionVocabulary(Vocabulary):
    """The `max_words` most frequent training words that occur `min_count` times or more.

    A `word_list` file, with one word a line, replaces them.
    """

    @classmethod
    def from_captions(
        cls,
        instances: Iterable[Instance],
        min_count: int = 4,
        max_words: int = 10_000,
        word_list: Optional[str] = None,
        encoding: Optional[str] = None,
    ) -> "CaptionVocabulary":
        check_range(1, max_words=max_words)
        vocab = cls()
        written: Counter[str] = Counter()
        facts = {}
        for instance in instances:
            field = instance["word_ids"]
            written.update(field.tokens)
            facts[field.language, field.feature_width] = True
        for language, feature_width in facts:
            vocab.add_token_to_namespace(language, LANGUAGE)
            if feature_width:
                vocab.add_token_to_namespace(str(feature_width), FEATURE_WIDTH)

        counts: Counter[str] = Counter()
        for token, count in written.items():
            counts[normalise(token)] += count
        frequent = [word for word, count in counts.most_common(max_words) if count >= min_count]
        if counts and not frequent and not word_list:
            most = max(counts.values())
            raise ConfigurationError(f"min_count must be at most {most} here, or no word is left")
        vocab.add_tokens_to_namespace(
            _read_words(word_list, encoding) if word_list else frequent, WORDS
        )
        return vocab


def _read_words(path: str, encoding: Optional[str]) -> list[str]:
    lines = [line.split() for line in read_lines(path, encoding)]
    for number, line in enumerate(lines, 1):
        if len(line) > 1:
            raise InputError(path, f"expected one word a line, found {len(line)}", number)
    if not any(lines):
        raise InputError(path, "holds no words")
    return [normalise(line[0]) for line in lines if line]


def word_list_of(vocab: Vocabulary) -> WordList:
    """The vocabulary's words, with the same ids."""
    by_id = vocab.get_index_to_token_vocabulary(WORDS)
    return WordList([by_id[index] for index in range(FIRST_WORD, len(by_id))])


def recorded(vocab: Vocabulary, namespace: str) -> Optional[str]:
    """The fact about the training data that a namespace records, if any."""
    known = namespace in vocab.get_namespaces()
    return vocab.get_index_to_token_vocabulary(namespace).get(0) if known else None
