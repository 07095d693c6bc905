"""Step 3 of rebuilding phrases_en: train the small network on the teachers' labels.

`vgnsl_plugin.systems.syntax.network` runs the same network without torch.
"""

import pickle
import random
from collections import Counter, defaultdict
from itertools import chain

import numpy as np
import torch
from options import parse_options
from texts import ENCODER, LABELS
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm
from training_set import MADE_UP_SHARE, Sentence, training_set

from vgnsl_plugin.parsers.charts import MAX_LENGTH
from vgnsl_plugin.parsers.spans.flat_trees import span_places
from vgnsl_plugin.systems.labeller.network import phrase_loss
from vgnsl_plugin.systems.syntax.dependencies import CHUNK_PLACES, DISTANCES, distance_bucket
from vgnsl_plugin.systems.syntax.features import HASH_BITS, TokenCodes, embedding_rows, word_of
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import FIRST_WORD, UNKNOWN

EMBEDDING, STATE, SPAN, ARC, RELATION, TAGS = 96, 64, 64, 64, 48, 60
EPOCHS, BATCH_TOKENS, LEARNING_RATE, DROPOUT = 14, 1000, 5e-3, 0.2
HASHES, IGNORED = 1 << HASH_BITS, -100


class Student(nn.Module):
    """Two BiLSTM layers, and a small output layer for each task. A batch is of one length.

    A word's vector is a function of its pretrained one, plus one of its own if it was seen in
    training. So words that training never saw get a useful vector too.
    """

    def __init__(self, pretrained: Tensor, seen: int, relations: int, state: int) -> None:
        super().__init__()
        self.pretrained = pretrained
        self.adapter = nn.Sequential(
            nn.Linear(pretrained.shape[1], 192), nn.GELU(), nn.Linear(192, EMBEDDING)
        )
        self.own = nn.Parameter(torch.zeros(HASHES + seen, EMBEDDING))
        sizes = (EMBEDDING, 2 * state)
        self.lstms = nn.ModuleList(nn.LSTM(size, state, bidirectional=True) for size in sizes)
        self.fenceposts = nn.Linear(2 * state, 2 * SPAN, bias=False)
        self.widths = nn.Parameter(torch.zeros(MAX_LENGTH, SPAN))
        self.phrase, self.label = nn.Linear(SPAN, 1), nn.Linear(SPAN, len(LABELS))
        self.parts = [ARC, ARC, RELATION, RELATION, DISTANCES, CHUNK_PLACES, TAGS]
        self.tokens = nn.Linear(2 * state, sum(self.parts))
        self.relation = nn.Linear(RELATION, relations)

    def forward(self, rows: Tensor, own_rows: Tensor) -> Tensor:
        """From embedding rows (length, sentences, 4) to states (length, sentences, 2 * state)."""
        words, inverse = (rows[..., 0] - HASHES).unique(return_inverse=True)
        inputs = functional.embedding(inverse, self.adapter(self.pretrained[words]))
        inputs = inputs + functional.embedding(own_rows, self.own, padding_idx=HASHES).sum(dim=2)
        first = self.lstms[0](self._dropout(inputs))[0]
        return self._dropout(first + self.lstms[1](self._dropout(first))[0])

    def _dropout(self, inputs: Tensor) -> Tensor:
        """Drawing masks is slow, so each is a random row of a small table."""
        masks = (torch.rand(64, inputs.shape[2]) > DROPOUT) / (1 - DROPOUT)
        return inputs * masks[torch.randint(64, inputs.shape[:2])] if self.training else inputs

    def token_loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """`states` (sentences, length, ·); `targets` (4, sentences, length), as in `_targets`."""
        tags, heads, relations, chunks = targets
        query, key, child, parent, distances, *logits = self.tokens(states).split(self.parts, 2)
        at = np.arange(states.shape[1])
        buckets = torch.from_numpy(distance_bucket(at[None] - at[:, None]))
        arcs = query @ key.relu().transpose(1, 2)
        arcs = arcs + distances.gather(2, buckets.expand(len(states), -1, -1))
        pairs = child + parent.gather(1, heads[..., None].expand_as(parent))
        outputs = [*logits, arcs, self.relation(pairs.relu())]
        return sum(
            functional.cross_entropy(output.flatten(0, 1), wanted.flatten(), reduction="sum")
            for output, wanted in zip(outputs, [chunks, tags, heads, relations])
        )

    def span_loss(self, states: Tensor, sentences: list[Sentence]) -> Tensor:
        """`states` (sentences, length, ·). Whether each span is a phrase, and its label."""
        forwards, backwards = states.chunk(2, dim=2)
        pad = functional.pad
        posts = torch.cat([pad(forwards, (0, 0, 1, 0)), pad(backwards, (0, 0, 0, 1))], dim=2)
        kept = [np.add(s.fenceposts, row * posts.shape[1]) for row, s in enumerate(sentences)]
        posts = posts.flatten(0, 1).index_select(0, torch.from_numpy(np.concatenate(kept)))
        starts, ends = (half.contiguous() for half in self.fenceposts(posts).chunk(2, dim=1))
        left, right = torch.from_numpy(span_places(np.array([len(k) - 1 for k in kept])).T.copy())
        hidden = starts.index_select(0, left)
        hidden += ends.index_select(0, right)
        hidden += self.widths.index_select(0, right - left - 1)
        hidden.relu_()
        targets = torch.from_numpy(np.concatenate([s.chart for s in sentences])).long()
        return phrase_loss(self.phrase, self.label, hidden, targets)

    @torch.no_grad()
    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays of `vgnsl_plugin.systems.syntax.network.Network`."""
        embeddings = torch.cat([torch.zeros(HASHES, EMBEDDING), self.adapter(self.pretrained)])
        embeddings[: len(self.own)] += self.own
        tensors = {"embeddings": embeddings}
        for number, lstm in enumerate(self.lstms):
            w = {
                name: torch.stack([getattr(lstm, f"{name}_l0{end}") for end in ("", "_reverse")])
                for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            }
            tensors[f"input{number}"] = w["weight_ih"].flatten(0, 1).T
            tensors[f"recurrent{number}"] = w["weight_hh"].transpose(1, 2)
            tensors[f"bias{number}"] = (w["bias_ih"] + w["bias_hh"]).flatten()
        tensors |= {
            "fenceposts": self.fenceposts.weight.T,
            "widths": self.widths,
            "output": torch.cat([self.phrase.weight, self.label.weight]).T,
            "output_bias": torch.cat([self.phrase.bias, self.label.bias]),
            "tokens": self.tokens.weight.T,
            "tokens_bias": self.tokens.bias,
            "relations": self.relation.weight.T,
            "relations_bias": self.relation.bias,
        }
        return {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}


def pretrained_words(counts: Counter[str]) -> tuple[list[str], int, Tensor]:
    """The word list; how many of its ids training sees; and each id's pretrained vector.

    The list is the training words, and then the encoder's other whole words. A word's vector is
    the sum of its word pieces' input embeddings, the last counting double, at a fixed length.
    """
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    table = AutoModel.from_pretrained(ENCODER).get_input_embeddings().weight.detach()
    whole = {word for word in tokenizer.get_vocab() if word.isascii() and word.isalpha()}
    seen = sorted(word for word, count in counts.items() if count > 2)
    words = seen + sorted((whole | {w for w in counts if counts[w] > 1}) - set(seen))
    table, vectors = table - table.mean(dim=0), [torch.zeros(table.shape[1])] * FIRST_WORD
    for pieces in tokenizer(words, add_special_tokens=False).input_ids:
        vectors.append(table[pieces + pieces[-1:]].sum(dim=0))
    return words, FIRST_WORD + len(seen), 10 * functional.normalize(torch.stack(vectors))


def varied(sentence: Sentence, rng: random.Random) -> list[str]:
    """The tokens, at times in lower case, capitalised, or without the final punctuation."""
    tokens, draw = sentence.tokens, rng.random()
    if sentence.chart is not None and rng.random() < 0.6:  # as a chart's words always come
        tokens = tokens[: sentence.fenceposts[-1]]
    elif sentence.chart is None and rng.random() < 0.1:
        tokens = tokens[: body_length(tokens) or None]
    if sentence.heads and max(sentence.heads[: len(tokens)]) >= len(tokens):
        tokens = sentence.tokens
    if draw < 0.1:
        return [token.lower() for token in tokens]
    if draw < 0.11 or (draw < 0.2 and len(tokens) < 5):
        return [token.capitalize() for token in tokens]
    return [tokens[0][:1].upper() + tokens[0][1:], *tokens[1:]] if draw < 0.6 else tokens


def batches_of(sentences: list[Sentence], rng: random.Random) -> list[list[tuple]]:
    """One epoch: lists of (tokens, sentence), the tokens of one length."""
    by_length = defaultdict(list)
    for sentence in rng.sample(sentences, len(sentences)):
        if rng.random() < sentence.share:
            tokens = varied(sentence, rng)
            by_length[len(tokens)].append((tokens, sentence))
    batches = []
    for length, group in by_length.items():
        count = min(-(-len(group) * length // BATCH_TOKENS), len(group))
        batches += [group[first::count] for first in range(count)]
    return rng.sample(batches, len(batches))


def _targets(batch: list[Sentence], length: int, tags: dict, relations: dict) -> Tensor:
    """Shape: (4, sentences, length). Each token's tag, head, relation and place in its chunk."""
    rows = [
        [
            [tags.get(tag, IGNORED) for tag in s.tags[:length]],
            s.heads[:length],
            [relations.get(relation, IGNORED) for relation in s.relations[:length]],
            s.chunks[:length],
        ]
        for s in batch
    ]
    return torch.from_numpy(np.array(rows)).transpose(0, 1)


def word_counts(sentences: list[Sentence]) -> Counter[str]:
    return Counter(word_of(t) for s in sentences if s.share > MADE_UP_SHARE for t in s.tokens)


def train(
    student: Student,
    settings: dict,
    sentences: list[Sentence],
    counts: Counter[str],
    epochs: int,
    learning_rate: float,
) -> None:
    """AdamW, at a rate that falls linearly to 0. `settings` name the words, tags and relations."""
    tags, relations = ({n: i for i, n in enumerate(settings[k])} for k in ("tags", "relations"))
    codes, rng, seen = TokenCodes(settings["words"]), random.Random(0), len(student.own) - HASHES
    rarity = torch.tensor([0.0] * FIRST_WORD + [1 / (1 + counts[word]) for word in codes.words])
    torch.set_flush_denormal(True)  # a rare word's momentum decays into slow, subnormal numbers
    optimizer = torch.optim.AdamW(
        student.parameters(), 0, (0.9, 0.98), weight_decay=0.03, fused=True
    )
    for epoch in (bar := tqdm(range(epochs), "Training")):
        batches, total = batches_of(sentences, rng), 0.0
        for step, batch in enumerate(batches):
            done = (epoch + step / len(batches)) / epochs
            optimizer.param_groups[0]["lr"] = learning_rate * min(done / 0.01, 1 - done)
            tokens = [token for own, _ in batch for token in own]
            rows = embedding_rows(codes.encode(tokens).reshape(len(batch), -1).T)
            rows = torch.from_numpy(rows)
            # Rare words are often read as unknown, and more often without their own vector.
            draw, rare = torch.rand(rows.shape[:2]), rarity[rows[..., 0] - HASHES]
            rows[..., 0][draw < 0.01 + 0.4 * rare] = HASHES + UNKNOWN
            own_rows, word = rows.clone(), rows[..., 0]
            unseen = (word >= HASHES + seen) | (
                (draw < 0.05 + 4 * rare) & (word != HASHES + UNKNOWN)
            )
            own_rows[..., 0][unseen] = HASHES
            states, loss = student(rows, own_rows).transpose(0, 1), torch.zeros(())
            if kept := [row for row, (_, s) in enumerate(batch) if s.heads]:
                targets = _targets([batch[row][1] for row in kept], len(rows), tags, relations)
                loss = loss + student.token_loss(states[kept], targets)
            if kept := [row for row, (_, s) in enumerate(batch) if s.chart is not None]:
                loss = loss + student.span_loss(states[kept], [batch[row][1] for row in kept])
            optimizer.zero_grad()
            (loss / BATCH_TOKENS).backward()
            optimizer.step()
            total += loss.item() / BATCH_TOKENS / len(batches)
        bar.set_postfix(loss=total)


def main() -> None:
    options = parse_options(__doc__)
    sentences, held_out, examples = training_set(options.data, options.work)
    print(f"{sum(len(s.tokens) * s.share for s in sentences):,.0f} tokens an epoch")
    counts = word_counts(sentences)
    words, seen, pretrained = pretrained_words(counts)
    tags = Counter(filter(None, chain(*(s.tags or () for s in sentences)))).most_common(TAGS)
    relations = sorted({r for s in sentences for r in s.relations or ()} - {"ROOT", None})
    settings = {"words": words, "tags": [tag for tag, _ in tags], "relations": relations}
    settings |= {"labels": LABELS, "examples": examples}
    torch.manual_seed(0)
    student = Student(pretrained, seen, len(relations), STATE)
    train(student, settings, sentences, counts, EPOCHS, LEARNING_RATE)
    trained = settings, student.to_arrays(), held_out
    (options.work / "student.pickle").write_bytes(pickle.dumps(trained))


if __name__ == "__main__":
    main()
