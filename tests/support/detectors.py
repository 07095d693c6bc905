"""Tiny zero-shot detectors with random weights. Each function gives a model and its processor."""

import json
from string import ascii_lowercase

import torch
import transformers as hf

_SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
_SIZES["num_attention_heads"] = 2


def _letter_tokenizer(folder):
    letters = [letter + end for letter in ascii_lowercase for end in ("", "</w>")]
    tokens = ["!", *letters, "<|startoftext|>", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    files = str(folder / "vocab.json"), str(folder / "merges.txt")
    return hf.CLIPTokenizer(*files, pad_token="!", model_max_length=16)


def _tiny_owl(folder, family, image_size, patch_size):
    def part(name):
        return getattr(hf, family + name)

    vision = _SIZES | {"image_size": image_size, "patch_size": patch_size}
    config = part("Config")(text_config=_SIZES, vision_config=vision, projection_dim=8)
    model = part("ForObjectDetection")(config)
    for weight in model.parameters():  # the library's initial ones saturate the sigmoids
        torch.nn.init.normal_(weight, std=0.3)
    images = part("ImageProcessor")(size={"height": image_size, "width": image_size})
    return model, part("Processor")(images, _letter_tokenizer(folder))


def tiny_owlvit(folder):
    """It has the default model's patch size, and so is scored as that model is."""
    return _tiny_owl(folder, "OwlViT", image_size=128, patch_size=32)


def tiny_owlv2(folder):
    return _tiny_owl(folder, "Owlv2", image_size=32, patch_size=8)


def tiny_grounding_dino(folder):
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n.\ncup\n")
    text = _SIZES | {"model_type": "bert", "vocab_size": 7}
    swin = hf.SwinConfig(embed_dim=8, depths=[1, 1], num_heads=[1, 1], out_indices=[1, 2])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "num_feature_levels": 2}
    sizes |= {"num_queries": 5, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    config = hf.GroundingDinoConfig(backbone_config=swin, text_config=text, **sizes)
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 64, "longest_edge": 96})
    processor = hf.GroundingDinoProcessor(images, hf.BertTokenizer(str(folder / "vocab.txt")))
    return hf.GroundingDinoForObjectDetection(config), processor
