"""Step 4 of rebuilding phrases_en: one more epoch, half of it on lists of tags.

After step 3 the student still joins some neighbouring tags, such as `moody, studio lighting`.
"""

import pickle

import numpy as np
import torch
from options import parse_options
from student import HASHES, STATE, Student, train, word_counts
from training_set import MADE_UP_SHARE, training_set

from vgnsl_plugin.text.words import FIRST_WORD

LEARNING_RATE = 1e-3


def restored(arrays: dict[str, np.ndarray]) -> Student:
    """The inverse of `Student.to_arrays`, with the words' vectors frozen."""
    a = {name: torch.from_numpy(array) for name, array in arrays.items()}
    student = Student(a["embeddings"][HASHES:], FIRST_WORD, len(a["relations_bias"]), STATE)
    student.adapter = torch.nn.Identity()
    weights = {
        "own": torch.nn.functional.pad(a["embeddings"][:HASHES], (0, 0, 0, FIRST_WORD)),
        "fenceposts.weight": a["fenceposts"].T,
        "widths": a["widths"],
        "phrase.weight": a["output"].T[:1],
        "phrase.bias": a["output_bias"][:1],
        "label.weight": a["output"].T[1:],
        "label.bias": a["output_bias"][1:],
        "tokens.weight": a["tokens"].T,
        "tokens.bias": a["tokens_bias"],
        "relation.weight": a["relations"].T,
        "relation.bias": a["relations_bias"],
    }
    for n in (0, 1):
        for side, end in enumerate(["l0", "l0_reverse"]):
            weights[f"lstms.{n}.weight_ih_{end}"] = a[f"input{n}"].T.chunk(2)[side]
            weights[f"lstms.{n}.weight_hh_{end}"] = a[f"recurrent{n}"][side].T
            weights[f"lstms.{n}.bias_ih_{end}"] = a[f"bias{n}"].chunk(2)[side]
            weights[f"lstms.{n}.bias_hh_{end}"] = torch.zeros(4 * STATE)
    student.load_state_dict(weights)
    return student


def main() -> None:
    options = parse_options(__doc__)
    settings, arrays, held_out = pickle.loads((options.work / "student.pickle").read_bytes())
    sentences = training_set(options.data, options.work)[0]
    counts = word_counts(sentences)
    for sentence in sentences:
        is_prompt = sentence.share == MADE_UP_SHARE and sentence.chart is not None
        sentence.share = 1 if is_prompt else sentence.share / 2
    torch.manual_seed(0)
    student = restored(arrays)
    train(student, settings, sentences, counts, 1, LEARNING_RATE)
    tuned = settings, student.to_arrays(), held_out
    (options.work / "tuned.pickle").write_bytes(pickle.dumps(tuned))


if __name__ == "__main__":
    main()
