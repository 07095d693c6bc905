"""VG-NSL+HI+FastText beside the authors' `partial-fixed` embeddings, with the same weights.

Their model is imported from the folder src/ of your checkout of ExplorerFreda/VGNSL. Both models
get the weights of one of our runs, parse 128 captions greedily, and compute those trees' loss.
"""

import argparse
import collections
import collections.abc
import sys
from importlib import import_module
from types import SimpleNamespace

import torch
from allennlp.common import Params
from allennlp.models import Model
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

import vgnsl_plugin.components  # noqa: F401  (registers our names)
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.training.data.fields import Batch, CaptionMetadata


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("checkout", help="the folder src/ of the authors' code")
    options.add_argument("run", help="a training folder of ours, with model.word_vectors")
    given = options.parse_args()
    sys.path.insert(0, given.checkout)
    collections.Sequence = collections.abc.Sequence  # type: ignore[attr-defined]
    config = Params.from_file(f"{given.run}/config.json", {"model.precision": "float32"})
    corpus = read_corpus(config["train_data_path"])
    ours = Model.load(config, given.run).eval()

    frozen, trained, scorer = ours.embedding.frozen, ours.embedding.weight, ours.easy_first
    sizes = {"vocab_size": len(frozen), "img_dim": ours.feature_width, "syntax_score_hidden": 128}
    sizes |= {"embed_size": 512, "word_dim": 512, "init_embeddings_partial_dim": frozen.shape[1]}
    weights = {"margin": 0.2, "lambda_hi": 20, "vse_reward_alpha": 1, "vse_loss_alpha": 1}
    optimiser = {"optimizer": "SGD", "learning_rate": 0, "grad_clip": 0}
    inputs = {"no_imgnorm": False, "init_embeddings_type": "partial-fixed"}
    theirs = import_module("model").VGNSL(
        SimpleNamespace(**sizes, **weights, **optimiser, **inputs)
    )
    theirs.logger = SimpleNamespace(update=lambda *_: None)
    theirs.img_enc.fc.load_state_dict(ours.matcher.projection.state_dict())
    copies = {
        "sem_embedding.embeddings.0.weight": frozen,
        "sem_embedding.embeddings.1.weight": trained,
        "syn_score.0.weight": scorer.hidden.weight.roll(512, 1),  # they put the right child first
        "syn_score.0.bias": scorer.hidden.bias,
        "syn_score.2.weight": scorer.output.weight,
    }
    theirs.txt_enc.load_state_dict(copies)
    sampling = theirs.txt_enc.forward
    theirs.txt_enc.forward = lambda ids, lengths, _: sampling(ids, lengths, volatile=True)

    rows = range(0, 128 * 100, 100)
    captions = [corpus.captions[n] for n in rows]
    images = torch.as_tensor(corpus.features.take(corpus.image_rows[rows])).float()
    ids = [[ours.words[token] for token in tokens] for tokens in captions]
    marked = [torch.tensor([ours.words.size, *row, ours.words.size + 1]) for row in ids]
    theirs.train_emb(normalize(images), pad_sequence(marked, True), list(map(len, marked)), epoch=0)
    word_ids = pad_sequence(list(map(torch.tensor, ids)), True)
    ours.loss(Batch(word_ids, list(map(CaptionMetadata, captions)), images, {})).backward()

    fixed, free = theirs.txt_enc.sem_embedding.embeddings
    gap = (free.weight.grad - trained.grad).norm() / free.weight.grad.norm()
    print(f"The relative difference of the trained embeddings' gradient is {gap:.1e}.")
    lengths = [part[ours.words["a"]].norm().item() for part in (trained, frozen)]
    print("The trained part of 'a' has length {:.1f}, and the frozen {:.1f}.".format(*lengths))
    print(f"The frozen part's gradient is {fixed.weight.grad} there, and {frozen.grad} here.")


if __name__ == "__main__":
    main()
