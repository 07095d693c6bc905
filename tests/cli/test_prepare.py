import json
import shlex
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from safetensors.torch import save_file
from torchvision.models.resnet import Bottleneck, ResNet

from tests.conftest import FIXTURES
from tests.support.scenes import WRITERS, flat, lines, save, write_features, write_photos
from vgnsl_plugin.cli import main
from vgnsl_plugin.corpora.encoder import encode_photos
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.corpora.record import read_record
from vgnsl_plugin.encoders.encoder import Encoder
from vgnsl_plugin.files import InputError

SCENES = {f"{n}.jpg": [f"photo {n} , first", f"photo {n} again"] for n in range(10, 22)}


def write_weights(path, seed):
    torch.manual_seed(seed)
    save_file(ResNet(Bottleneck, [1, 1, 1, 1], 1, width_per_group=2).state_dict(), path)
    return str(path)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_weights(tmp_path_factory.mktemp("weights") / "tiny.safetensors", 0)


@pytest.fixture
def prepare(tmp_path, weights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos", SCENES)
    WRITERS["csv"](tmp_path, SCENES)

    def run(*options, captions="captions.txt", output="out"):
        fixed = ["--images", "photos", "--encoder", weights, "--size", "32", "--batch-size", "1"]
        return main(["prepare", captions, "--output", output, "--device=cpu", *fixed, *options])

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def ids(split):
    return set(Path(f"out/{split}_ids.txt").read_text().split())


def test_bad_photos_are_left_out_and_no_pair_shifts(prepare, caplog, capsys):
    Path("photos/11.jpg").unlink()
    save(Path("photos/14.jpg"), Path("photos/14.jpg").read_bytes()[:-200])
    scenes = SCENES | {"12.jpg": ["photo 12 alone"]}
    WRITERS["csv"](Path(), scenes)
    assert prepare("--batch-size", "3", "--dev-size", "2", "--test-size", "1") == 0
    assert "(1): 11.jpg" in caplog.text and "(1): 14.jpg (can't be read" in caplog.text
    assert list(read_record("out")["left_out"]) == ["11.jpg", "14.jpg"]
    assert [len(ids(split)) for split in ("train", "dev", "test")] == [7, 2, 1]

    usable = [name for name in scenes if name not in ("11.jpg", "14.jpg")]
    expected = encode_photos([f"photos/{name}" for name in usable], "out")
    found = []
    for split in ("train", "dev", "test"):
        corpus = read_corpus("out", split=split)
        for tokens, row in zip(corpus.captions, corpus.features.take(corpus.image_rows)):
            nearest = np.abs(expected - row).max(1).argmin()
            np.testing.assert_allclose(row, expected[nearest], rtol=2e-3, atol=1e-4)
            found.append((usable[nearest], " ".join(tokens)))
    assert sorted(found) == sorted(pair for pair in flat(scenes) if pair[0] in usable)

    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert command[:2] == ["allennlp", "train"] and Path(command[2]).is_file()
    assert "--include-package" in command
    assert list(json.loads(command[-1]).values()) == ["out/train_caps.txt", "out/dev_caps.txt"]


def test_the_sources_splits_are_kept(prepare):
    splits = ["train"] * 6 + ["restval"] * 3 + ["val"] * 2 + ["test"]
    rows = (f"{name},{split},a b" for name, split in zip(SCENES, splits))
    save(Path("captions.txt"), lines(["image,split,caption", *rows]))
    assert prepare() == 0
    assert (len(ids("train")), ids("dev"), ids("test")) == (6, {"19.jpg", "20.jpg"}, {"21.jpg"})
    assert prepare("--restval", "--overwrite") == 0
    assert len(ids("train")) == 9
    assert prepare("--dev-images", str(save(Path("list"), "10.jpg\n")), "--overwrite") == 0
    assert (len(ids("train")), ids("dev")) == (11, {"10.jpg"})
    assert not list(Path("out").glob("test_*"))


def test_a_folder_of_photos_and_texts(prepare):
    for photo in list(write_photos(Path("in/farm"), ["1.jpg", "2.jpg"]).iterdir()):
        save(photo.with_suffix(".txt"), f"goat {photo.stem}\n")
    assert prepare("--images", "in", "--dev-size", "0", captions="in") == 0
    assert Path("out/train_ids.txt").read_text() == "farm/1.jpg\nfarm/2.jpg\n"
    assert Path("out/train_caps.txt").read_text() == "goat 1\ngoat 2\n"


def test_a_pairing_by_position_is_printed_and_checked(prepare, capsys):
    captions = (FIXTURES / "demo/train_caps.txt").read_text().splitlines()
    save(Path("a_ids.txt"), lines(f"{n}.jpg" for n in range(100)))
    save(Path("a_caps.txt"), lines(captions[:100]))
    assert prepare(captions="a_caps.txt") == 1
    assert "runs of 5 about one image" in capsys.readouterr().err
    save(Path("a_caps.txt"), lines(captions[:500]))
    assert prepare(captions="a_caps.txt") == 0
    assert "by position, with the ids beside them\ntrain: 11 photos, 55" in capsys.readouterr().out


def test_regions_are_stored_whole_and_also_give_their_mean(prepare, capsys):
    assert prepare("--regions", "--resize", "crop") == 1
    assert prepare("--regions", "--size", "64") == 0
    assert "vgnsl_regions.jsonnet" in capsys.readouterr().out
    names, stored = Path("out/train_ids.txt").read_text().split(), np.load("out/train_ims.npy")
    assert (stored.shape, stored.dtype) == ((11, 4, 2048), np.float16)
    expected = encode_photos([f"photos/{name}" for name in names], "out")
    features, rows = read_corpus("out", split="train").features, np.arange(11)
    np.testing.assert_allclose(features.take_regions(rows), expected, rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(features.take(rows), expected.mean(1), rtol=2e-3, atol=1e-4)


def test_an_image_in_two_splits_is_refused(prepare, capsys):
    save(Path("list"), "10.jpg\n")
    assert prepare("--train-images", "list", "--dev-images", "list") == 1
    assert "10.jpg is in both train and dev" in capsys.readouterr().err


def test_output_is_not_overwritten_unasked(prepare, capsys):
    save(Path("out/notes.txt"), "mine")
    assert prepare() == 0
    before = contents("out")
    assert prepare("--seed", "1") == 1
    assert "add --overwrite" in capsys.readouterr().err
    assert prepare("--overwrite", "--encoder", "gone.pth") == 1
    assert prepare("--overwrite", captions="out/train_caps.txt") == 1
    assert contents("out") == before
    assert prepare("--seed", "1", "--overwrite") == 0
    assert contents("out")["dev_ids.txt"] != before["dev_ids.txt"]
    assert contents("out")["notes.txt"] == b"mine"


def test_two_runs_cannot_share_a_folder(prepare, capsys):
    Path("out/.unfinished").mkdir(parents=True)
    with FileLock("out/.unfinished/lock"):
        assert prepare() == 1
    assert "another `vgnsl prepare`" in capsys.readouterr().err


def interrupt(patch, owner, name, at):
    """Make call number `at` of a method stop the program. Returns a counter of the calls."""
    original, calls = getattr(owner, name), count()

    def stopping(*arguments):
        if next(calls) == at:
            raise KeyboardInterrupt
        return original(*arguments)

    patch.setattr(owner, name, stopping)
    return calls


@pytest.mark.parametrize("change, redone", [(None, 4), ("photo", 8), ("option", 12)])
def test_a_run_resumes_to_the_same_result(prepare, monkeypatch, change, redone):
    save(Path("photos/16.jpg"), "damaged")
    calls = interrupt(monkeypatch, Encoder, "encode", at=9)  # the first call measures the width
    assert prepare() == 130
    assert [path.name for path in Path("out").iterdir()] == [".unfinished"]
    if change == "photo":
        save(Path("photos/10.jpg"), Path("photos/21.jpg").read_bytes())
    options = ["--resize", "squash"] if change == "option" else []
    assert prepare(*options) == 0
    assert next(calls) - 11 == redone - (change == "option")  # the damaged photo isn't encoded
    assert prepare(*options, output="whole") == 0
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("moves", [0, 2, 5, 6])
def test_a_stop_while_files_move_in_leaves_nothing_to_train_on(prepare, monkeypatch, moves):
    assert prepare("--seed", "1") == 0
    interrupt(monkeypatch, Path, "replace", at=3 + moves)  # after the three saved parts
    assert prepare("--overwrite") == 130
    assert not Path("out/train_caps.txt").exists()
    with pytest.raises(InputError, match="didn't finish"):
        read_corpus("out/dev_caps.txt")
    assert prepare() == prepare(output="whole") == 0
    assert contents("out") == contents("whole")


def test_a_failed_write_names_the_folder_and_the_cause(prepare, capsys):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))  # the saved parts are smaller
    try:
        status = prepare()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1 and "out: can't be written: File too large" in capsys.readouterr().err
    assert prepare() == prepare(output="whole") == 0
    assert contents("out") == contents("whole")


def test_new_photos_need_the_corpuss_own_weights(prepare, tmp_path):
    assert prepare() == 0
    assert encode_photos("photos/10.jpg", "out/corpus.json").shape == (2048,)
    with pytest.raises(InputError, match="gone.jpg: can't be read"):
        encode_photos("gone.jpg", "out")
    other = write_weights(tmp_path / "other.safetensors", 1)
    with pytest.raises(InputError, match="other weights"):
        encode_photos("photos/10.jpg", "out", encoder=other)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_stored_corpus_opens(tmp_path, version):
    folder = FIXTURES / f"prepared_v{version}"
    record, corpus = read_record(folder), read_corpus(folder, split="train")
    assert record["splits"]["train"] == {"images": 2, "captions": len(corpus)}
    assert corpus.image_rows.tolist() == [0, 0, 1]
    assert corpus.features.width == record["encoder"]["width"]
    with pytest.raises(InputError, match="is not the record"):
        read_record(save(tmp_path / "corpus.json", "[" * 100_000))
    with pytest.raises(InputError, match="has version 99"):
        read_record(save(tmp_path / "corpus.json", json.dumps(record | {"version": 99})))


def test_check_reports_counts_unknown_words_and_shared_images(tmp_path, capsys):
    write_features(tmp_path, ["1.jpg", "2.jpg", "1.png"], "train_")
    save(tmp_path / "train_caps.txt", "A dog\na dog runs\n\ncat\na cat\nA {x}\n")
    write_features(tmp_path, ["2.jpg", "3.jpg"], "dev_")
    save(tmp_path / "dev_caps.txt", "a bird\ndog runs\n")
    assert main(["check", str(tmp_path), "--min-count", "2", "--json"]) == 0
    train, dev = json.loads(capsys.readouterr().out)
    assert (train["captions"], train["empty_captions"], train["one_word_captions"]) == (6, 1, 1)
    assert (train["images"], train["vocabulary"], train["length"]["max"]) == (3, 3, 3)
    assert (train["unknown_percent"], dev["unknown_percent"]) == (20, 50)
    assert (train["duplicate_images"], dev["also_in_first"]) == ([["1.jpg", "1.png"]], ["2.jpg"])


def test_check_opens_the_photos(prepare, capsys):
    Path("photos/11.jpg").unlink()
    save(Path("photos/12.jpg"), "junk")
    save(Path("photos/13.jpg"), Path("photos/10.jpg").read_bytes())
    assert main(["check", "captions.txt", "--images", "photos"]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "missing photos 1: 11.jpg unreadable 1: 12.jpg (is not a JPEG" in report
    assert "duplicates 1: 10.jpg = 13.jpg" in report


def test_real_photos_give_the_reference_features(real_data, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    name = "timm/resnet50.a1_in1k"
    if not isinstance(cached := try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded")
    names = (real_data / "flickr8k/dev_ids.txt").read_text().split()[:3]
    options = ["--train-images", str(save(tmp_path / "list", lines(names))), "--dev-size", "0"]
    options += ["--encoder", cached, "--resize", "squash", "--output", str(tmp_path)]
    assert main(["prepare", str(real_data / "photos/Flickr8k.token.txt"), *options]) == 0
    found, expected = (
        torch.from_numpy(np.load(path)[:3]).float()
        for path in (tmp_path / "train_ims.npy", real_data / "flickr8k/dev_ims.npy")
    )
    assert torch.cosine_similarity(found, expected).min() > 0.999


@pytest.mark.parametrize("format", ["flickr", "coco", "karpathy", "csv", "tsv"])
def test_it_reads_the_captions_that_the_other_commands_read(prepare, format, tmp_path):
    (tmp_path / format).mkdir()
    path = WRITERS[format](tmp_path / format, SCENES)
    assert prepare("--dev-size", "0", "--split", "all", captions=str(path)) == 0
    assert read_corpus("out", split="train").captions == read_corpus(path, split="all").captions
