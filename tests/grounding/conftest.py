import random

import pytest
import torch

from tests.support.commands import train
from tests.support.shapes import SHAPES, shapes_photo
from vgnsl_plugin.cli import main


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Trained from photos of two shapes each and their captions, through a tiny random ViT."""
    import transformers as hf

    folder = tmp_path_factory.mktemp("shapes")
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "intermediate_size": 8, "image_size": 64, "patch_size": 4}
    config = hf.ViTConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
    hf.ViTModel(config).save_pretrained(folder / "vit")
    hf.ViTImageProcessor(size=64).save_pretrained(folder / "vit")

    generator, rows = random.Random(0), ["image,caption"]
    for number in range(160):
        names = generator.sample(list(SHAPES), 2)
        places = [(x + generator.random() / 5, generator.uniform(0.15, 0.85)) for x in (0.15, 0.65)]
        generator.shuffle(places)
        shapes_photo((64, 64), dict(zip(names, places))).save(folder / f"{number}.png")
        rows.append(f"{number}.png,a {names[0]} beside a {names[1]}")
    (folder / "captions.csv").write_text("\n".join(rows) + "\n")
    options = ["--output", folder / "corpus", "--encoder", folder / "vit", "--grid", 8]
    assert main(["prepare", str(folder / "captions.csv"), *map(str, options), "--regions"]) == 0
    settings = {
        "train_data_path": folder / "corpus/train_caps.txt",
        "validation_data_path": folder / "corpus/dev_caps.txt",
        "model.embedding_dim": 16,
        "data_loader.batch_size": 8,
        "trainer.num_epochs": 5,
    }
    train(folder / "run", settings, config="vgnsl_regions")
    return str(folder / "run/model.tar.gz")
