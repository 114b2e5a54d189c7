"""The report's pictures, as HTML and inline SVG whose size does not grow with the data."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from labelsift.auditing.assessment import Assessment
from labelsift.auditing.summary import Confusion
from labelsift.review.markup import NOTHING, counted, html, joined, named, percent, shortened
from labelsift.review.projection import plane

_OPEN_LINES = 12
_MAX_LINES = 300
_MATRIX_SIDE = 12
_BINS = 20
_MAP_ROWS = 2500
_MAP_MARKS = 250
_MAP_NAMES = 14
_MAP_WIDTH, _MAP_HEIGHT = 600, 440
_COLOURS = "#4e8fd1 #f0a93b #4fae7b #a47fd0 #45b8c4 #b48a64 #e58fc0 #a3ad3f #7d8aa0 #5b5fd6".split()  # noqa: SIM905


def class_bars(audit: Assessment) -> Markup:
    labelled = audit.labels.codes >= 0
    codes, count = audit.labels.codes[labelled], len(audit.labels.classes)
    rows = np.bincount(codes, minlength=count)
    wrong = np.bincount(codes, audit.p_wrong[labelled], count)
    shares = wrong / rows.clip(1)
    order = [code for code in np.argsort(-shares, kind="stable").tolist() if rows[code]]
    lines = [
        _bar(
            named(audit.labels.classes[code]),
            shares[code] / max(shares.max(), 0.01),
            html("{:,.0f} of {:,} <b>{}</b>", wrong[code], rows[code], percent(shares[code])),
        )
        for code in order[:_MAX_LINES]
    ]
    return _bars(lines, f"The next {len(lines) - _OPEN_LINES} of {len(order):,} classes")


def confusion_bars(audit: Assessment, pairs: Sequence[Confusion], count: int) -> Markup:
    names = audit.labels.classes
    lines = [
        _bar(
            html("<bdi>{}</bdi> → <bdi>{}</bdi>", named(names[given]), named(names[proposed])),
            rows / pairs[0].rows,
            html("<b>{:,}</b>", rows),
        )
        for given, proposed, rows in pairs[:count]
    ]
    return _bars(lines, f"The next {len(lines) - _OPEN_LINES} confusions")


def _bar(name: str, length: float, figure: Markup) -> Markup:
    template = '<tr><th>{}</th><td class="bar"><i style="width:{:.1%}"></i></td><td>{}</td></tr>'
    return html(template, name, length, figure)


def _bars(lines: Sequence[Markup], more: str) -> Markup:
    table = '<table class="bars">{}</table>'
    shown = html(table, joined(lines[:_OPEN_LINES]))
    if rest := joined(lines[_OPEN_LINES:]):
        shown += html("<details><summary>{}</summary>{}</details>", more, html(table, rest))
    return shown


def confusion_matrix(audit: Assessment, pairs: Sequence[Confusion]) -> Markup:
    """With many classes, only those of the largest confusions, so that the names stay legible."""
    names = audit.labels.classes
    if len(names) <= _MATRIX_SIDE:
        down = across = list(range(len(names)))
    else:
        down = list(dict.fromkeys(pair.given for pair in pairs))[:_MATRIX_SIDE]
        proposed = (pair.proposed for pair in pairs if pair.given in down)
        across = list(dict.fromkeys(proposed))[:_MATRIX_SIDE]
    rows = {(pair.given, pair.proposed): pair.rows for pair in pairs}

    def cell(given: int, proposed: int) -> Markup:
        if not (count := rows.get((given, proposed))):
            return Markup('<td class="same"></td>' if given == proposed else "<td></td>")
        heat = 0.1 + 0.9 * count / pairs[0].rows
        figure = f"{count / 1000:.0f}k" if count >= 10_000 else count
        tone = "hot" if heat > 0.6 else "warm"
        return html('<td class="{}" style="--heat:{:.0%}">{}</td>', tone, heat, figure)

    def heading(code: int) -> Markup:
        name = names[code]
        return html('<th title="{}"><bdi>{}</bdi></th>', shortened(name, 200), shortened(name, 28))

    return html(
        '<div class="scroll"><table class="matrix"><thead><tr><td>Labelled ↓<br>Looks like →</td>'
        "{}</tr></thead>{}</table></div>",
        joined(map(heading, across)),
        joined(
            html("<tr>{}{}</tr>", heading(given), joined(cell(given, other) for other in across))
            for given in down
        ),
    )


def score_histogram(audit: Assessment) -> Markup:
    """Heights are square roots, or the sound rows would dwarf the rest."""
    bins = (np.nan_to_num(audit.p_wrong) * _BINS).astype(int).clip(0, _BINS - 1)
    counts = {
        verdict: np.bincount(bins[audit.verdict == verdict], minlength=_BINS)
        for verdict in ("wrong", "check", "ok")
    }
    totals = np.sum(list(counts.values()), axis=0)
    columns = (
        html(
            '<div title="{:.0%} to {:.0%}: {}" style="height:{:.1%}"><span>{}</span>{}</div>',
            position / _BINS,
            (position + 1) / _BINS,
            counted(total, "row"),
            (total / totals.max()) ** 0.5,
            f"{total / 1000:.0f}k" if total >= 1000 else total or "",
            joined(
                html('<i class="{}" style="flex:{}"></i>', verdict, of_bin[position])
                for verdict, of_bin in counts.items()
                if of_bin[position]
            ),
        )
        for position, total in enumerate(totals)
    )
    return html(
        '<div class="histogram">{}</div><div class="axis">{}</div><p class="legend">{}</p>',
        joined(columns),
        joined(html("<span>{}%</span>", tick) for tick in range(0, 101, 25)),
        joined(html('<span><i class="{0}"></i>{0}</span>', verdict) for verdict in counts),
    )


def row_map(audit: Assessment, worst: np.ndarray) -> Markup:
    """A sample of rows coloured by label, with a ring around the flagged ones among `worst`."""
    if not audit.sketch.shape[1]:
        return NOTHING
    codes, names = audit.labels.codes, audit.labels.classes
    marked = worst[audit.verdict[worst] != "ok"][:_MAP_MARKS]
    sample = np.random.default_rng(0).choice(len(codes), min(len(codes), _MAP_ROWS), replace=False)
    rows = np.concatenate([marked, sample[codes[sample] >= 0]])
    places = (plane(audit.sketch[rows]) * [_MAP_WIDTH - 24, _MAP_HEIGHT - 24] + 12).round()
    labels = codes[rows]
    dots = (
        html(
            '<path stroke="{}" d="{}"/>',
            colour,
            "".join(f"M{x:.0f} {y:.0f}h0" for x, y in places[labels % len(_COLOURS) == i].tolist()),
        )
        for i, colour in enumerate(_COLOURS)
    )
    rings = (
        html(
            '<circle cx="{:.0f}" cy="{:.0f}" r="3.5" fill="{}">'
            "<title>row {}: \u2068{}\u2069 → \u2068{}\u2069</title></circle>",
            *place,
            _COLOURS[codes[row] % len(_COLOURS)],
            row,
            shortened(names[codes[row]]),
            shortened(names[audit.suggested[row]]),
        )
        for row, place in zip(marked, places, strict=False)
    )
    return html(
        '<svg class="map" viewBox="0 0 {} {}" role="img" aria-label="A map of the rows">'
        "{}{}{}</svg>",
        _MAP_WIDTH,
        _MAP_HEIGHT,
        joined(dots),
        joined(rings),
        _place_names(places[len(marked) :], labels[len(marked) :], names),
    )


def _place_names(places: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> Markup:
    """The largest classes, each where it is densest, unless another name is in the way."""
    sizes = np.bincount(labels)
    written: list[tuple[float, float, float, int, str]] = []
    largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), 3 * _MAP_NAMES)]
    for code in largest.tolist():
        own = places[labels == code][:60]
        x, y = own[(np.abs(own[:, None] - own).sum(axis=2) < 50).sum(axis=1).argmax()]
        name = shortened(names[code], 24)
        reach = 3.6 * len(name) + 4
        x, y = min(max(x, reach), _MAP_WIDTH - reach), max(y, 16)
        if all(abs(x - u) > reach + other or abs(y - v) > 18 for u, v, other, *_ in written):
            written.append((x, y, reach, code, name))
    return joined(
        html('<text x="{:.0f}" y="{:.0f}">{}</text>', x, y, name)
        for x, y, _, _, name in written[:_MAP_NAMES]
    )
