from setuptools import find_packages, setup

setup(
    name="vgnsl_plugin",
    version="0.1.0",
    description="Unsupervised constituency parsing learned from images and their captions",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["vgnsl_plugin*"]),
    install_requires=["numpy", "numba", "safetensors", "spacy>=3.3,<4", "tqdm"],
    entry_points={"console_scripts": ["vgnsl = vgnsl_plugin.cli:main"]},
)
