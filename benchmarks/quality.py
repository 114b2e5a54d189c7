"""How right the flags are, beside the peers on the same rows: python -m benchmarks.quality"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import pandas as pd
from threadpoolctl import threadpool_limits

import labelsift
from benchmarks import peers, quality_report
from benchmarks.scores import score_audit, score_detection
from benchmarks.tasks import DATA, HELD_OUT, DataSet, Task, set_names
from labelsift.common.parallel import cores
from labelsift.denoiser import shipped

QUICK_SETS = ("adult", "cifar10n", "credit_g", "noisyag_med", "segment", "trec6", "wrench_trec")
CIFAR_LABELS = ("noisy_aggregate", "noisy_random1", "noisy_worst")


@cache
def paper_mede() -> peers.PaperMeDe:
    source = DataSet("texture", pd.read_parquet(DATA / "source" / "texture.parquet"))
    return peers.PaperMeDe(source.dense, source.codes())


def score_task(task: Task, with_peers: bool = True, image_model: str | None = None) -> list[dict]:
    data, labels = task.data, task.labels
    audit = labelsift.audit(data.inputs, data.classes[labels], image_model=image_model)
    scores = {"labelsift": score_audit(audit.assessment, task.wrong)}
    scores["labelsift"]["cautioned"] = "cannot prove much" in " ".join(audit.assessment.notes)
    if with_peers:
        probs = peers.tutorial_probs(data.matrix, labels, data.kind == "table")
        detections = {
            "cleanlab": peers.cleanlab_filter(labels, probs),
            "Datalab": peers.datalab(labels, data.dense),
            "prediction differs": peers.prediction_differs(labels, probs),
            "AUM": peers.aum(labels, data.dense),
            "MeDe-C": paper_mede()(labels, data.dense),
        }
        lent = detections["cleanlab"], detections["Datalab"]
        if (ours := data.other_embeddings) is not None:
            probs = peers.tutorial_probs(ours, labels, is_table=False)
            lent = peers.cleanlab_filter(labels, probs), peers.datalab(labels, ours)
        detections |= zip(quality_report.WITH_OUR_ENCODER, lent, strict=True)
        scores |= {name: score_detection(found, task.wrong) for name, found in detections.items()}
    about = {"set": data.name, "rows": len(labels), "noise": task.noise, "real": task.real}
    about["held_out"] = data.name in HELD_OUT
    return [about | {"method": method} | figures for method, figures in scores.items()]


def score_set(name: str, rows: int) -> list[dict]:
    assert name not in shipped().sources, f"the denoiser was trained on {name}"
    # Loaded first, so that the limit on threads reaches their libraries.
    import sklearn.ensemble  # noqa: F401

    with threadpool_limits(1):
        records = [row for task in DataSet.load(name, rows).tasks() for row in score_task(task)]
    print(f"{name} is done", flush=True)
    return records


def score_cifar() -> pd.DataFrame:
    """All rows, with the default encoder for thumbnails and with the smallest one."""
    return pd.DataFrame(
        row | {"encoder": size}
        for size in ("with-registers-base", "small")
        for task in DataSet.load("cifar10n").tasks()
        if task.noise in CIFAR_LABELS
        for row in score_task(task, with_peers=False, image_model=f"facebook/dinov2-{size}")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="seven sets of 1,000 rows")
    parser.add_argument("--part", choices=("all", "development", "held-out"), default="all")
    options = parser.parse_args()
    names = [name for name in set_names(options.part) if name in QUICK_SETS or not options.quick]
    rows = [1_000 if options.quick else 5_000] * len(names)
    # cleanlab's own workers fail inside a spawned process.
    with ProcessPoolExecutor(cores(), get_context("fork")) as pool:
        scores = pd.DataFrame([row for part in pool.map(score_set, names, rows) for row in part])
    if options.quick or options.part != "all":
        print(quality_report.tables(scores))
    else:
        quality_report.publish(scores, score_cifar())


if __name__ == "__main__":
    main()
