"""The main job and its result: verdicts, the noise rate and the stored folder."""

from labelsift.auditing.assess import assess
from labelsift.auditing.assessment import Assessment
from labelsift.auditing.engine import Judgement, judge
from labelsift.auditing.folder import load_assessment, save_assessment
from labelsift.auditing.summary import summarise
from labelsift.auditing.verdicts import assign_verdicts

__all__ = [
    "Assessment",
    "Judgement",
    "assess",
    "assign_verdicts",
    "judge",
    "load_assessment",
    "save_assessment",
    "summarise",
]
