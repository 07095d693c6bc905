import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
VERSION = re.findall(r'__version__ = "(.*)"', (ROOT / "vgnsl_plugin/__init__.py").read_text())[0]

PARSING = [
    "fast-sugiyama>=0.5.1",
    "filelock",
    "numba>=0.59",
    "numpy>=1.24",
    "pyarrow>=14.0.1",  # CVE-2023-47248
    "safetensors>=0.4",
    "spacy>=3.7,<4",
    "tqdm>=4.66.3",
]
# AllenNLP's own pins can't be met on Python 3.11 and later, so it is installed with --no-deps.
ALLENNLP_IMPORTS = [
    "base58",
    "cached-path",
    "dill",
    "fairscale",
    "h5py",
    "huggingface-hub<1",
    "jsonnet",
    "lmdb",
    "more-itertools",
    "nltk",
    "tensorboardX",
    "termcolor",
    "transformers>=4.49,<4.50",
]
PHOTOS = [
    "pillow>=10.3",
    "scipy",
    "timm>=1.0.16",
    "torch>=2.10",
    "torchvision",
    "transformers>=4.49",
]
TRAINING = [
    "matplotlib",
    "overrides>=7",
    "pydantic>=1.8",
    "scikit-learn>=1.1",
    "threadpoolctl",
]

# What `vgnsl init` copies.
DATA_FOLDERS = {
    "vgnsl_plugin.training_configs": "training_configs",
    "vgnsl_plugin.fixtures.demo": "fixtures/demo",
}

setup(
    name="vgnsl_plugin",
    version=VERSION,
    description=(
        "Unsupervised parsing learned from images and their captions (VG-NSL), and a reader of"
        " captions: their objects, scene graphs, grades and places in the photo"
    ),
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=[*find_packages(include=["vgnsl_plugin*"]), *DATA_FOLDERS],
    package_dir=DATA_FOLDERS,
    package_data={
        "vgnsl_plugin": ["py.typed", "bundled/*/*", "**/*.txt"],
        "vgnsl_plugin.training_configs": ["**/*.jsonnet", "**/*.libsonnet"],
        "vgnsl_plugin.fixtures.demo": ["*"],
    },
    include_package_data=False,
    install_requires=PARSING,
    extras_require={
        "photos": PHOTOS,
        "train": [*ALLENNLP_IMPORTS, *PHOTOS, *TRAINING],
        "ja": ["sudachipy>=0.6.8", "sudachidict_core"],
        "dev": [
            "build",
            "hypothesis",
            "mkdocs<2",
            "mkdocs-material",
            "mypy",
            "networkx",
            "nltk",
            "pycocoevalcap",
            "pycocotools",
            "pytest",
            "pytest-xdist",
            "ray[data]",
            "ruff",
            "setuptools>=70.1",
        ],
    },
    entry_points={
        "console_scripts": ["vgnsl = vgnsl_plugin.cli:main"],
        "spacy_factories": [
            "vgnsl_parser = vgnsl_plugin.pipeline.factory:make_parser",
            "vgnsl_graph = vgnsl_plugin.pipeline.factory:make_graph",
        ],
    },
)
