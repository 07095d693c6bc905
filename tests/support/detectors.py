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


def _with_small_weights(model):
    for weight in model.parameters():  # the library's initial ones saturate the sigmoids
        torch.nn.init.normal_(weight, std=0.3)
    return model


def tiny_owlvit(folder):
    """It has the default model's patch size, and so is scored as that model is."""
    vision = _SIZES | {"image_size": 128, "patch_size": 32}
    config = hf.OwlViTConfig(text_config=_SIZES, vision_config=vision, projection_dim=8)
    images = hf.OwlViTImageProcessor(size={"height": 128, "width": 128})
    processor = hf.OwlViTProcessor(images, _letter_tokenizer(folder))
    return _with_small_weights(hf.OwlViTForObjectDetection(config)), processor


def tiny_owlv2(folder):
    vision = _SIZES | {"image_size": 32, "patch_size": 8}
    config = hf.Owlv2Config(text_config=_SIZES, vision_config=vision, projection_dim=8)
    images = hf.Owlv2ImageProcessor(size={"height": 32, "width": 32})
    processor = hf.Owlv2Processor(images, _letter_tokenizer(folder))
    return _with_small_weights(hf.Owlv2ForObjectDetection(config)), processor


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
