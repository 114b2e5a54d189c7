"""The audit folder. findings.csv and summary.json are for people and their programs; the evidence
file is what is read back, so that saving the CSV from a spreadsheet does no harm."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from labelsift.auditing.assessment import Assessment
from labelsift.auditing.summary import findings, summarise
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.data import Labels, Source, write_csv

FORMAT_VERSION = 1
EVIDENCE, FINDINGS, SUMMARY, REPORT = (
    "evidence.safetensors",
    "findings.csv",
    "summary.json",
    "report.html",
)
_NUMBERS = ("p_wrong", "suggested", "alternative", "doubt", "neighbours", "sketch", "keys")
_FACTS = ("noise_rate", "noise_rate_interval", "signal", "notes", "ignored_columns")


def check_destination(folder: Path, data: Path | None) -> None:
    """Refuse a folder in which an audit would overwrite the user's own files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the audit with --out.")
    ours = [folder / name for name in (FINDINGS, SUMMARY, REPORT)]
    if data is not None and data.resolve() in [folder.resolve(), *(p.resolve() for p in ours)]:
        raise InputError(f"An audit in {folder} would change its input. Choose another --out.")
    taken = [path.name for path in ours if path.exists()]
    if taken and not (folder / EVIDENCE).exists():
        raise InputError(
            f"{folder} is no audit folder, yet has a {taken[0]}. Choose another --out."
        )


@contextmanager
def writing_audit(folder: Path, data: Path | None) -> Iterator[Path]:
    """Yield an empty folder. Only when the block has filled it do its files move into `folder`."""
    check_destination(folder, data)
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            yield draft
        return
    with TemporaryDirectory(prefix=".draft", dir=folder) as name:
        yield Path(name)
        for path in sorted(Path(name).iterdir()):
            path.replace(folder / path.name)


def save_assessment(assessment: Assessment, folder: Path) -> None:
    """Other files in the folder, such as review decisions, are left alone."""
    with atomic(folder / EVIDENCE) as draft:
        draft.write_bytes(_packed(assessment))
    columns = findings(assessment) | {"p_wrong": assessment.p_wrong.round(6)}
    write_csv(folder / FINDINGS, list(columns), list(columns.values()))
    with atomic(folder / SUMMARY) as draft:
        text = json.dumps(summarise(assessment), indent=2, ensure_ascii=False)
        draft.write_text(text + "\n", encoding="utf-8", errors="replace")


def load_assessment(folder: Path | str) -> Assessment:
    path = Path(folder) / EVIDENCE
    if not path.is_file():
        raise InputError(f"{folder} is not an audit folder. `labelsift audit` makes one.")
    try:
        with safe_open(path, "numpy") as file:
            if int(file.metadata()["format_version"]) > FORMAT_VERSION:
                raise InputError(f"The audit in {folder} needs a newer labelsift.")
            return _unpacked({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path} is damaged. Audit into that folder again; its review decisions are kept."
        ) from error


def _packed(assessment: Assessment) -> bytes:
    labels, source = assessment.labels, assessment.source
    arrays = {name: getattr(assessment, name) for name in _NUMBERS} | {"codes": labels.codes}
    facts: dict[str, Any] = {name: getattr(assessment, name) for name in _FACTS}
    facts["source"] = source and asdict(source)
    facts["labels"] = {"classes": labels.classes, "values": labels.values, "merged": labels.merged}
    texts = {"given": labels.given, "verdict": assessment.verdict, "reason": assessment.reason}
    for name, values in texts.items():
        places: dict[Any, int] = {}
        arrays[name] = np.array([places.setdefault(v, len(places)) for v in values], np.int32)
        facts[name] = list(places)
    arrays["facts"] = np.frombuffer(json.dumps(facts, default=str).encode(), np.uint8)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return save(contiguous, {"format_version": str(FORMAT_VERSION)})


def _unpacked(arrays: dict[str, np.ndarray]) -> Assessment:
    facts = json.loads(arrays["facts"].tobytes())
    facts["noise_rate_interval"] = tuple(facts["noise_rate_interval"])
    given, verdict, reason = (
        np.array(facts[name], object)[arrays[name]] for name in ("given", "verdict", "reason")
    )
    fields = {name: facts[name] for name in _FACTS}
    fields.update({name: arrays[name] for name in _NUMBERS})
    return Assessment(
        labels=Labels(arrays["codes"], given=given, **facts["labels"]),
        verdict=verdict,
        reason=reason,
        source=facts["source"] and Source(**facts["source"]),
        **fields,
    )
