"""The tagger of `vgnsl_plugin.meaning.prompts` in torch."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

WORD, CUE, STATE = 32, 32, 48  # the sizes of a word's vector, a cue's vector and an LSTM state


class Model(nn.Module):
    """A word's vector is a learnt projection of its row of `embeddings` (words, ·), which is fixed.

    So words that no labelled text has still get vectors that fit.
    """

    def __init__(self, embeddings: np.ndarray, cues: int) -> None:
        super().__init__()
        scaled = (embeddings - embeddings.mean(axis=0)) / embeddings.std()
        self.embeddings = torch.from_numpy(np.vstack([0 * scaled[:1], scaled]))  # unknown first
        self.projection = nn.Linear(embeddings.shape[1], WORD, bias=False)
        self.cues = nn.Embedding.from_pretrained(torch.randn(1 + cues, CUE) / 4, freeze=False)
        self.lstm = nn.LSTM(WORD + CUE, STATE, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * STATE, 1)

    def forward(self, words: Tensor, cues: Tensor) -> Tensor:
        """From `words` (texts, tokens) and `cues` (texts, tokens, kinds) to each token's logit."""
        words = words * (torch.rand(words.shape) > 0.05 * self.training)
        cues = cues * (torch.rand(cues.shape) > 0.1 * self.training)
        vectors = self.projection(dropout(self.embeddings[words], 0.15, self.training))
        inputs = torch.cat([vectors, self.cues(cues).sum(2)], 2)
        states = self.lstm(dropout(inputs, 0.15, self.training))[0]
        return self.output(dropout(states, 0.3, self.training))[..., 0]

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """The weights under the names that `Tagger` reads."""
        weights = {name: value.numpy() for name, value in self.state_dict().items()}
        inputs, recurrent, bias, other_bias = (
            np.stack([weights[f"lstm.{name}_l0{side}"].T for side in ("", "_reverse")])
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        return {
            "words": self.projection(self.embeddings).numpy(),
            "cues": weights["cues.weight"],
            "input": np.hstack(inputs),
            "input_bias": (bias + other_bias).ravel(),
            "recurrent": recurrent,
            "output": weights["output.weight"].T,
            "output_bias": weights["output.bias"],
        }
