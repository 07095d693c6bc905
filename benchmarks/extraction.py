"""Time feature extraction against a plain PyTorch loop, on the same photos and weights.

    python benchmarks/extraction.py PHOTO_FOLDER --encoder timm/resnet50.a1_in1k

Both start with the network loaded. The plain loop is a DataLoader with the same transform.
Ours includes saving the parts that let a run resume.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch
from PIL import Image

from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.encoders.encoder import Encoder
from vgnsl_plugin.encoders.networks import load_network
from vgnsl_plugin.photos.extraction import extract


class Photos(torch.utils.data.Dataset):
    def __init__(self, paths: list[Path], encoder: Encoder) -> None:
        self.paths, self.transform = paths, encoder.transform

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--encoder", default="resnet50")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[4, 32], help="of the loop")
    parser.add_argument("--workers", type=int, default=0, help="of the loop's DataLoader")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    paths = sorted(path for path in arguments.photos.rglob("*") if is_photo_name(path.name))
    encoder = Encoder(arguments.encoder)
    network = load_network(arguments.encoder).module.eval().to(encoder.device)

    def plain(photos: list[Path], batch_size: int) -> np.ndarray:
        loader = torch.utils.data.DataLoader(
            Photos(photos, encoder), batch_size, num_workers=arguments.workers
        )
        with torch.no_grad():
            return torch.cat([network(batch.to(encoder.device)).cpu() for batch in loader]).numpy()

    def ours(photos: list[Path]) -> np.ndarray:
        with tempfile.TemporaryDirectory() as work:
            return np.array(list(extract(photos, encoder, Path(work))[0]), np.float32)

    runs = {"vgnsl prepare": ours}
    for size in arguments.batch_sizes:
        runs[f"plain loop, batches of {size}"] = lambda photos, size=size: plain(photos, size)
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in runs}
    features = {name: run(paths[:4]) for name, run in runs.items()}  # warms each one up
    for _ in range(arguments.repeats):
        for name, run in runs.items():
            wall, cpu = time.perf_counter(), time.process_time()
            features[name] = run(paths)
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))

    print(f"{len(paths)} photos, {encoder.device}, {torch.get_num_threads()} threads, medians")
    print(f"{'':28}{'photos/s':>10}{'per CPU s':>11}{'least cosine':>14}")
    for name in runs:
        wall, cpu = (len(paths) / median(seconds) for seconds in zip(*times[name]))
        pair = (torch.from_numpy(features[key]) for key in (name, "vgnsl prepare"))
        print(f"{name:28}{wall:10.1f}{cpu:11.1f}{torch.cosine_similarity(*pair).min():14.6f}")


if __name__ == "__main__":
    main()
