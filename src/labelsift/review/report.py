"""The audit as one HTML file that needs no network and no scripts, and as a notebook cell."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from markupsafe import Markup

from labelsift.auditing.assessment import Assessment
from labelsift.auditing.splits import noise_by_split
from labelsift.auditing.summary import confusions, title
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.data.dataset import Dataset
from labelsift.review import charts
from labelsift.review.cards import Cards, proposal
from labelsift.review.learning import decided_rows
from labelsift.review.markup import NOTHING, chance, clipped, counted, html, joined, percent, styles
from labelsift.review.queue import worst_rows

Excerpts = Callable[[np.ndarray], Dataset]
"""Reads just the given rows, of data that may not fit in memory."""
Inputs = Dataset | Excerpts | None

_USUAL_ROWS = 60  # of a class, to show what is usual in it
_OPEN_CARDS = 8
_CARDS = 30
_NOTEBOOK_CARDS = 4
_MAX_LISTED = 100
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Label audit of {title}</title><style>{styles}</style></head>
<body class="labelsift"><main>{answer}{rows}<div class="panels">{panels}</div>
<footer>To settle these rows, run <code>labelsift review</code> on the audit's folder, and then
<code>labelsift fix</code> for a corrected copy. Rows count from 0.</footer></main></body></html>
"""


def write_report(assessment: Assessment, dataset: Inputs, path: str | Path) -> None:
    with atomic(Path(path)) as draft:
        draft.write_text(report_html(assessment, dataset), "utf-8", errors="replace")


def report_html(audit: Assessment, dataset: Inputs) -> str:
    worst = _worst(audit, 250)
    pairs = confusions(audit)
    many = len(audit.labels.classes) > 12
    ignored = [
        html("<tr><th>{}</th><td>{}</td></tr>", clipped(name), clipped(reason, 200))
        for name, reason in list(audit.ignored_columns.items())[:_MAX_LISTED]
    ]
    if (unlisted := len(audit.ignored_columns) - _MAX_LISTED) > 0:
        ignored.append(html("<tr><th></th><td>and {:,} more</td></tr>", unlisted))
    panels = [
        _panel(
            "Noise by class",
            "The share of each label that is expected to be wrong.",
            charts.class_bars(audit),
        ),
        _panel(
            "Commonest confusions",
            "Flagged rows by their label and the class that they look like.",
            charts.confusion_bars(audit, pairs, 60) if pairs else NOTHING,
        ),
        _panel(
            "What is taken for what",
            "Flagged rows" + (", among the most confused classes." if many else "."),
            charts.confusion_matrix(audit, pairs) if pairs else NOTHING,
        ),
        _panel(
            "Map",
            "Similar rows lie close. Colour is the given label; the worst rows have a ring.",
            charts.row_map(audit, worst),
        ),
        _panel(
            "Spread of scores",
            "Rows by the probability that their label is wrong, on a square-root scale.",
            charts.score_histogram(audit),
        ),
        _panel(
            "Columns left out",
            "The audit did not look at these." if ignored else "None: the audit used every column.",
            html('<table class="listing">{}</table>', joined(ignored)),
        ),
    ]
    return html(
        _PAGE,
        title=title(audit),
        styles=styles("cards", "report"),
        answer=_answer(audit),
        rows=_worst_cards(audit, dataset, worst[:_CARDS]),
        panels=joined(panels),
    )


def notebook_html(audit: Assessment, dataset: Inputs) -> str:
    pairs = confusions(audit)
    bars = charts.confusion_bars(audit, pairs, 5) if pairs else NOTHING
    return html(
        '<style>{}</style><div class="labelsift compact">{}{}{}</div>',
        styles("cards", "report"),
        _answer(audit),
        _worst_cards(audit, dataset, _worst(audit, _NOTEBOOK_CARDS)),
        _panel("Commonest confusions", "Flagged rows by label and suggestion.", bars),
    )


def _worst(audit: Assessment, count: int) -> np.ndarray:
    """Those that a review has settled come only when no flagged row is open."""
    labelled = audit.labels.codes >= 0
    waiting = labelled & ~decided_rows(audit)
    among = waiting if (audit.verdict[waiting] != "ok").any() else labelled
    return worst_rows(audit.p_wrong, audit.doubt, among, count)


def _answer(audit: Assessment) -> Markup:
    labelled = int((audit.labels.codes >= 0).sum())
    low, high = audit.noise_rate_interval
    wrong = round(audit.noise_rate * labelled)
    headline = f"About {wrong:,} of {labelled:,} labels {'is' if wrong == 1 else 'are'} wrong"
    rate = percent(audit.noise_rate)
    if audit.signal == "none" and high - low > 0.9:
        rate = "unknown"
        headline = f"The data cannot tell which of the {labelled:,} labels are wrong"
    unlabelled = len(audit.labels.codes) - labelled
    about = [f"Label audit of {title(audit)}", f"{len(audit.labels.classes):,} classes"]
    about += [f"{counted(unlabelled, 'row')} without a label"] if unlabelled else []
    figures = [
        ("Noise rate", rate, f"90% interval: {percent(low)} to {percent(high)}"),
        ("Wrong", f"{(audit.verdict == 'wrong').sum():,}", "each at least 90% sure"),
        ("To check", f"{(audit.verdict == 'check').sum():,}", "a person should look"),
        ("Signal", audit.signal, "how well inputs predict labels"),
    ]
    notes = [*_trust(audit), *audit.notes[:_MAX_LISTED]]
    return html(
        '<p class="about">{}</p><h1>{}</h1><p class="range">The 90% interval is {:,.0f} '
        'to {:,.0f}.</p><dl class="figures">{}</dl>{}<ul class="notes">{}</ul>',
        " · ".join(about),
        headline,
        low * labelled,
        high * labelled,
        joined(
            html("<div><dt>{}</dt><dd><b>{}</b><span>{}</span></dd></div>", *f) for f in figures
        ),
        _splits(audit),
        joined(html("<li>{}</li>", clipped(note, 600)) for note in notes),
    )


def _splits(audit: Assessment) -> Markup:
    lines = [
        html(
            "<tr><th><bdi>{}</bdi></th><td>{}</td><td>{:,}</td><td>{wrong:,}</td>"
            "<td>{check:,}</td></tr>",
            clipped(name),
            noise.in_words,
            noise.rows,
            **noise.counts,
        )
        for name, noise in noise_by_split(audit).items()
    ]
    table = (
        '<table class="splits"><tr><th>Split</th><th>Noise rate (90% interval)</th><th>Rows</th>'
        "<th>Wrong</th><th>To check</th></tr>{}</table>"
    )
    return html(table, joined(lines)) if lines else NOTHING


def _trust(audit: Assessment) -> list[str]:
    """What each verdict is worth. The audit's own notes warn of a weak signal."""
    shares = [
        f"about {chance(audit.p_wrong[rows].mean())} of the rows marked {verdict}"
        for verdict in ("wrong", "check", "ok")
        if (rows := audit.verdict == verdict).any()
    ]
    sentence = f"Expect a wrong label in {', '.join(shares)}.".replace("about <", "under ")
    return [] if audit.signal == "none" else [sentence.replace("about >", "over ")]


def _worst_cards(audit: Assessment, dataset: Inputs, worst: np.ndarray) -> Markup:
    flagged = worst[audit.verdict[worst] != "ok"]
    if not len(flagged):
        return Markup("<h2>No row is flagged</h2>")
    draw = _cards_for(audit, dataset, flagged).card
    cards = [draw(audit, row) for row in flagged]
    shown = html('<h2>The worst rows</h2><div class="cards">{}</div>', joined(cards[:_OPEN_CARDS]))
    if rest := cards[_OPEN_CARDS:]:
        more = (
            '<details class="more"><summary>{} more</summary><div class="cards">{}</div></details>'
        )
        shown += html(more, len(rest), joined(rest))
    return shown


def _cards_for(audit: Assessment, dataset: Inputs, shown: np.ndarray) -> Cards:
    if not callable(dataset):
        return Cards(dataset)
    codes, needed = audit.labels.codes, [shown, audit.neighbours[shown].ravel()]
    for code in {*codes[shown].tolist(), *(proposal(audit, row) for row in shown)}:
        members = np.flatnonzero(codes == code)
        needed.append(members[:: 1 + len(members) // _USUAL_ROWS])
    rows = np.setdiff1d(np.concatenate(needed), [-1])
    try:
        return Cards(dataset(rows), rows=rows.tolist())
    except InputError:  # the input has gone or changed, which need not cost the audit
        return Cards(None)


def _panel(heading: str, caption: str, picture: Markup) -> Markup:
    template = '<section class="panel"><h3>{}</h3><p class="caption">{}</p>{}</section>'
    return html(template, heading, caption, picture) if picture else NOTHING
