"""COCO's detection format with `tokens_positive`, as MDETR and GLIP read it."""

from collections.abc import Iterable
from typing import Any

from vgnsl_plugin.corpora.captions import Caption
from vgnsl_plugin.grounding.table import Album


def to_coco(album: Album, captions: Iterable[Caption]) -> dict[str, Any]:
    """An image for each caption whose photo is usable, and an annotation for each instance."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for caption in captions:
        if not (result := album.result(name := caption.image or "", caption.text)):
            continue
        (width, height), rows = result
        image = {"id": len(images) + 1, "file_name": album.files[name], "caption": caption.text}
        images.append(image | {"width": width, "height": height, "original_id": caption.id})
        for entity, row in {row["entity"]: row for row in rows}.items():
            spans = [[own["start"], own["end"]] for own in rows if own["entity"] == entity]
            for left, top, right, bottom in row["boxes"]:
                box = left * width, top * height, (right - left) * width, (bottom - top) * height
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": len(images), "category_id": 1}
                    | {"bbox": [round(x, 2) for x in box], "area": round(box[2] * box[3], 2)}
                    | {"iscrowd": 0, "tokens_positive": spans, "score": row["score"]}
                )
    header = {"info": {"version": "1"}, "licenses": [], "categories": [{"id": 1, "name": "object"}]}
    return header | {"images": images, "annotations": annotations}
