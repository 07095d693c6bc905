"""The zero-shot detectors of transformers, as locators."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import normalize
from torchvision.ops import box_convert, box_iou, nms

from vgnsl_plugin.encoders.encoder import usable_device
from vgnsl_plugin.encoders.networks import pretrained
from vgnsl_plugin.files import InputError
from vgnsl_plugin.grounding.protocol import Candidates, Query

_PLACES = 30  # for one phrase
_COSINE_A_LOGIT = 0.1  # about the inverse of the scale in OWL-ViT's class head


def load_detector(name: str, device: str | None) -> "Detector":
    """The detector with this `name` on Hugging Face, or in this folder, on a torch `device`."""
    target = usable_device(device)
    try:
        auto = transformers.AutoModelForZeroShotObjectDetection
        model, report = pretrained(auto, name, output_loading_info=True)
        if report["missing_keys"]:
            raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
        processor = pretrained(transformers.AutoProcessor, name)
    except Exception as error:  # a library, a download and a user's files can fail
        cause = f"can't be loaded as a zero-shot detector: {' '.join(str(error).split()):.300}"
        raise InputError(name, cause) from None
    kind = OwlDetector if model.config.model_type in ("owlvit", "owlv2") else Detector
    return kind(model.eval().float().to(target), processor)


class Detector:
    """A detector that reads the photo again with each phrase. A score is its probability."""

    language, threshold = "en", 0.25

    def __init__(self, model: Any, processor: Any) -> None:
        self.model, self.processor = model, processor

    def encode(self, photo: Any) -> Any:
        return photo

    @torch.inference_mode()
    def propose(self, encoded: Any, queries: Sequence[Query]) -> list[Candidates]:
        proposals = []
        for query in queries:
            inputs = self.processor(
                images=encoded, text=[[query.single.lower()]], return_tensors="pt"
            )
            outputs = self.model(**inputs.to(self.model.device))
            (found,) = self.processor.post_process_grounded_object_detection(
                outputs, threshold=-1.0, target_sizes=[(1, 1)]
            )
            proposals.append(
                _distinct(found["boxes"], found["scores"].logit(1e-6), found["scores"])
            )
        return proposals


class OwlDetector(Detector):
    """OWL-ViT and OWLv2, which encode each photo once and each distinct phrase once.

    The phrase and its head noun choose the box. OWL-ViT's probabilities are low for people and
    scenery that are plainly there, so the default model scores by the best cosine of a prompt.
    """

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self._is_default = model.config.vision_config.patch_size == 32  # the only one measured
        self.threshold = 0.28 if self._is_default else 0.1
        self._vectors: dict[str, torch.Tensor] = {}
        processor.tokenizer.truncation_side = "left"  # a long phrase keeps its head noun

    @torch.inference_mode()
    def encode(self, photo: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """The patches' features, (1, patches, width), and their boxes, (patches, 4)."""
        pixels = self.processor.image_processor(photo, return_tensors="pt").pixel_values
        grid = self.model.image_embedder(pixels.to(self.model.device))[0]
        boxes = self.model.box_predictor(grid.flatten(1, 2), grid)[0].cpu()
        if self.model.config.model_type == "owlv2":  # which pads a photo to a square
            boxes = boxes * max(photo.size) / torch.tensor(photo.size * 2)
        return grid.flatten(1, 2), box_convert(boxes, "cxcywh", "xyxy")

    @torch.inference_mode()
    def propose(self, encoded: Any, queries: Sequence[Query]) -> list[Candidates]:
        if not queries:
            return []
        features, boxes = encoded
        texts = [t for q in queries for t in (q.single, q.name or q.text, f"a photo of {q.single}")]
        vectors = self._embed([text.lower() for text in texts])
        logits, patches = self.model.class_predictor(features, vectors[None])
        logits = (logits[0, :, 0::3] + logits[0, :, 1::3]).T.cpu() / 2  # (queries, patches)
        scores = logits.sigmoid()
        if self._is_default:
            # Near-duplicate boxes split the evidence for a thing, so they vote for each other.
            logits = (logits.exp() @ box_iou(boxes, boxes).nan_to_num() ** 4).log()
            best = (normalize(patches[0]) @ vectors[2::3].T).amax(0)[:, None].cpu()
            scores = best - _COSINE_A_LOGIT * (logits.amax(1, keepdim=True) - logits)
        return [_distinct(boxes, *own) for own in zip(logits, scores)]

    def _embed(self, texts: list[str]) -> torch.Tensor:
        """Unit vectors, (texts, dim). Those of recent texts are kept."""
        if len(self._vectors) > 50_000:
            self._vectors.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            clip, length = (
                self.model.base_model,
                self.model.config.text_config.max_position_embeddings,
            )
            tokens = self.processor.tokenizer(
                new, padding=True, truncation=True, max_length=length, return_tensors="pt"
            )
            pooled = clip.text_model(**tokens.to(self.model.device)).pooler_output
            self._vectors.update(zip(new, normalize(clip.text_projection(pooled))))
        return torch.stack([self._vectors[text] for text in texts])


def _distinct(boxes: torch.Tensor, logits: torch.Tensor, scores: torch.Tensor) -> Candidates:
    """The best of the `boxes`, (boxes, 4), without duplicates. A point is a box's centre."""
    kept = nms(boxes := boxes.clamp(0, 1), logits, 0.5)[:_PLACES]
    edges, *rest = (np.array(column[kept].tolist()) for column in (boxes, logits, scores))
    return Candidates(edges, (edges[:, :2] + edges[:, 2:]) / 2, *rest)
