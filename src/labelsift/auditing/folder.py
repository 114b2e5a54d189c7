"""The audit folder. findings.csv and summary.json are for people and their programs; the evidence
file is what is read back, so that saving the CSV from a spreadsheet does no harm."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from labelsift.auditing.assessment import Assessment, factorized
from labelsift.auditing.summary import findings, summarise
from labelsift.common.atomic import atomic
from labelsift.common.destination import check_folder
from labelsift.common.errors import InputError
from labelsift.data import Labels, Source, write_csv
from labelsift.data.source import followed

FORMAT_VERSION = 1
EVIDENCE, FINDINGS, SUMMARY, REPORT, DECISIONS, ROWS = FILES = (
    "evidence.safetensors",
    "findings.csv",
    "summary.json",
    "report.html",
    "decisions.sqlite",
    "audited-rows.npz",
)
_NUMBERS = ("p_wrong", "suggested", "alternative", "doubt", "neighbours", "sketch", "keys")
_FACTS = ("noise_rate", "noise_rate_interval", "signal", "notes", "ignored_columns")
_OBJECTS = ("verdict", "reason", "splits", "files")
_AUDIT_AGAIN = "Audit into that folder again; its review decisions are kept."


def check_destination(folder: Path, data: Path | None) -> None:
    """Refuse a folder in which an audit would overwrite the user's own files."""
    # An audit adds no rows to a folder of data, so `labelsift audit .` may write below it.
    below = data is not None and data.resolve() in folder.resolve().parents and data.is_dir()
    inputs = [] if data is None or below else [data]
    ours = FILES if _has_held_an_audit(folder) else ()
    check_folder(folder, "an audit", replaced=FILES, ours=ours, inputs=inputs)


def save_assessment(assessment: Assessment, folder: Path) -> None:
    """Other files in the folder, such as review decisions, are left alone."""
    save_evidence(assessment, folder)
    save_findings(assessment, folder)


def save_evidence(assessment: Assessment, folder: Path) -> None:
    with atomic(folder / EVIDENCE) as draft:
        draft.write_bytes(_packed(assessment))


def save_findings(assessment: Assessment, folder: Path) -> None:
    """With the summary."""
    columns = findings(assessment) | {"p_wrong": assessment.p_wrong.round(6)}
    write_csv(folder / FINDINGS, list(columns), list(columns.values()))
    with atomic(folder / SUMMARY) as draft:
        text = json.dumps(summarise(assessment), indent=2, ensure_ascii=False)
        draft.write_text(text + "\n", encoding="utf-8", errors="replace")


def load_assessment(folder: Path | str) -> Assessment:
    path = Path(folder) / EVIDENCE
    if not path.is_file():
        if _has_held_an_audit(Path(folder)):
            raise InputError(f"{path} is missing. {_AUDIT_AGAIN}")
        raise InputError(f"{folder} is not an audit folder. `labelsift audit` makes one.")
    try:
        with safe_open(path, "numpy") as file:
            about = file.metadata()
            if int(about["format_version"]) <= FORMAT_VERSION:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                if "checksum" in about and about["checksum"] != _checksum(arrays):
                    raise ValueError("the checksum differs")
                assessment = _unpacked(arrays)
                source = assessment.source and followed(assessment.source, Path(folder))
                return replace(assessment, source=source)
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged. {_AUDIT_AGAIN}") from error
    raise InputError(f"The audit in {folder} needs a newer labelsift.")


def _has_held_an_audit(folder: Path) -> bool:
    """Any one of its files may have been lost."""
    if (folder / EVIDENCE).exists() or (folder / DECISIONS).exists():
        return True
    try:
        return {"format_version", "noise_by_class"} <= set(
            json.loads((folder / SUMMARY).read_bytes())
        )
    except OSError, TypeError, ValueError:
        return False


def _packed(assessment: Assessment) -> bytes:
    labels, source = assessment.labels, assessment.source
    arrays = {name: getattr(assessment, name) for name in _NUMBERS} | {"codes": labels.codes}
    facts: dict[str, Any] = {name: getattr(assessment, name) for name in _FACTS}
    facts["source"] = source and asdict(source)
    facts["labels"] = {"classes": labels.classes, "values": labels.values, "merged": labels.merged}
    facts["label_column"], facts["columns"] = labels.column, assessment.columns
    objects = {"given": labels.given} | {name: getattr(assessment, name) for name in _OBJECTS}
    for name, values in objects.items():
        if values is not None:
            arrays[name], facts[name] = factorized(values)
    arrays["facts"] = np.frombuffer(json.dumps(facts, default=str).encode(), np.uint8)
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return save(arrays, {"format_version": str(FORMAT_VERSION), "checksum": _checksum(arrays)})


def _unpacked(arrays: dict[str, np.ndarray]) -> Assessment:
    facts = json.loads(arrays["facts"].tobytes())
    facts["noise_rate_interval"] = tuple(facts["noise_rate_interval"])
    fields: dict[str, Any] = {name: facts[name] for name in _FACTS}
    fields |= {name: arrays[name] for name in _NUMBERS}
    for name in {"given", *_OBJECTS} & set(arrays):
        fields[name] = np.array(facts[name], object)[arrays[name]]
    labels = facts["labels"] | {"column": facts.get("label_column")}
    return Assessment(
        labels=Labels(arrays["codes"], given=fields.pop("given"), **labels),
        source=facts["source"] and Source(**facts["source"]),
        columns=facts.get("columns"),
        **fields,
    )


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return " ".join(f"{crc32(arrays[name].reshape(-1).data):08x}" for name in sorted(arrays))
