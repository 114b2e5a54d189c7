"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something the user can put right. The message is one line: what was found, and what to do."""


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the '{extra}' extra. In the labelsift folder: pip install \".[{extra}]\""
    )
