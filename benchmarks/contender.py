"""One timed process of the speed benchmark: contender.py WHO KIND FILE SCORES.npy

It imports only what its recipe needs, since start-up is part of the time.
"""

import sys

import numpy as np


def python_call(kind: str, path: str) -> np.ndarray:
    import labelsift

    if kind not in ("embeddings", "probabilities"):
        return labelsift.audit(path, label="label").p_wrong
    arrays = np.load(path)
    if kind == "embeddings":
        return labelsift.audit(arrays["values"], arrays["labels"]).p_wrong
    return labelsift.audit(y=arrays["labels"], probs=arrays["values"]).p_wrong


def cleanlab(kind: str, path: str) -> np.ndarray:
    from benchmarks import peers

    if kind in ("embeddings", "probabilities"):
        arrays = np.load(path)
        recipe = peers.datalab if kind == "embeddings" else peers.cleanlab_filter
        return recipe(arrays["labels"], arrays["values"]).score

    import pandas as pd

    frame = pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
    labels = pd.factorize(frame.pop("label"))[0]
    if kind == "table":
        matrix = pd.get_dummies(frame, drop_first=True).to_numpy(float)
    elif kind == "text":
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        matrix = encoder.encode(frame["text"].tolist())
    else:
        matrix = dinov2_in_float32([cell["bytes"] for cell in frame["image"]])
    return peers.cleanlab_filter(
        labels, peers.tutorial_probs(matrix, labels, kind == "table")
    ).score


def dinov2_in_float32(images: list[bytes], side: int = 140) -> np.ndarray:
    import io

    import torch
    from PIL import Image
    from transformers import AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModel.from_pretrained("facebook/dinov2-with-registers-base").eval().to(device)
    vectors = []
    for start in range(0, len(images), 32):
        opened = [
            Image.open(io.BytesIO(data)).convert("RGB") for data in images[start : start + 32]
        ]
        pixels = np.stack([image.resize((side, side), Image.BICUBIC) for image in opened]) / 255
        pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.inference_mode():
            batch = torch.tensor(pixels).float().permute(0, 3, 1, 2).to(device)
            vectors.append(model(batch).pooler_output.cpu())
    return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


if __name__ == "__main__":
    who, kind, path, out = sys.argv[1:]
    np.save(out, {"python": python_call, "cleanlab": cleanlab}[who](kind, path))
