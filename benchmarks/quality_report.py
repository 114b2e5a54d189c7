"""The tables and the plot of the quality benchmark."""

import pandas as pd

from benchmarks.publishing import DOCS, RESULTS, markdown, replace_section

CLEANLAB = ["cleanlab", "Datalab"]
WITH_OUR_ENCODER = [f"{name}, with our text encoder" for name in CLEANLAB]


def publish(scores: pd.DataFrame, cifar: pd.DataFrame) -> None:
    scores.round(4).to_csv(RESULTS / "quality.csv", index=False)
    cifar.round(4).to_csv(RESULTS / "quality_cifar10n.csv", index=False)
    whole = cifar[["encoder", "rows", "noise", "truth", "rate", "ap", "f1", "precision"]].round(3)
    about = ["DINOv2", "Rows", "Labels", "True rate"]
    whole.columns = [*about, "Estimate", "AP", "F1", "Precision of `wrong`"]
    text = f"{tables(scores)}\n\n### CIFAR-10N\n\n{markdown(whole)}"
    replace_section("benchmarks.md", "quality", text)
    plot(scores)


def tables(scores: pd.DataFrame) -> str:
    scores = scores.assign(
        error=(scores["rate"] - scores["truth"]).abs(),
        covered=scores["truth"].between(scores["low"], scores["high"]),
        width=scores["high"] - scores["low"],
    )
    sections = {"Against the targets": _targets, "Every method": _methods, "Every set": _sets}
    return "\n\n".join(
        f"### {title}\n\n{markdown(make(scores))}" for title, make in sections.items()
    )


def _means(scores: pd.DataFrame) -> pd.DataFrame:
    """By method. Each set counts once, however many tasks it has."""
    return scores.groupby(["method", "set"]).mean(numeric_only=True).groupby("method").mean()


def _targets(scores: pd.DataFrame) -> pd.DataFrame:
    table = {
        "Measure": [
            "1 − AP, over cleanlab's",
            "The same, if cleanlab gets our text encoder",
            "1 − F1, over cleanlab's",
            'F1 less that of "the prediction differs"',
            "Precision of `wrong`",
            "`wrong` on clean data (cleanlab's flags)",
            "Error of `noise_rate`, over cleanlab's",
            "The interval covers the truth (its mean width)",
            "Calibration error of `p_wrong`",
        ],
        "Target": ["≤ 0.5", "", "≤ 0.75", "> 0", "≥ 0.90", "≤ 1%", "≤ 0.5", "≥ 85%", "≤ 0.03"],
    }
    for suffix, part in (("", scores), (", held out", scores[scores["held_out"]])):
        for real, group in part.groupby("real"):
            means, clean = _means(group), _means(group[group["noise"] == "clean"])
            ours, theirs = means.loc["labelsift"], means.loc[CLEANLAB]
            on_clean = "–"
            if not real:
                flags = clean.loc[CLEANLAB, "flagged"].min()
                on_clean = f"{clean.loc['labelsift', 'proven']:.1%} ({flags:.1%})"
            table[("Real" if real else "Simulated") + suffix] = [
                f"{(1 - ours['ap']) / (1 - theirs['ap'].max()):.2f}",
                f"{(1 - ours['ap']) / (1 - means.loc[WITH_OUR_ENCODER, 'ap'].max()):.2f}",
                f"{(1 - ours['f1']) / (1 - theirs['f1'].max()):.2f}",
                f"{ours['f1'] - means.loc['prediction differs', 'f1']:+.3f}",
                f"{ours['precision']:.2f}",
                on_clean,
                f"{ours['error'] / theirs['error'].min():.2f}",
                f"{ours['covered']:.0%} ({ours['width']:.2f})",
                f"{ours['ece']:.3f}",
            ]
    return pd.DataFrame(table)


def _cell(figures: pd.Series) -> str:
    return f"{figures['ap']:.3f} / {figures['f1']:.3f}"


def _methods(scores: pd.DataFrame) -> pd.DataFrame:
    kinds = scores["noise"].where(~scores["real"], "real")
    table = {
        f"{kind}: AP / F1": _means(group).apply(_cell, axis=1)
        for kind, group in scores[kinds != "clean"].groupby(kinds)
    }
    for real, group in scores.groupby("real"):
        name = f"Rate error, {'real' if real else 'simulated'}"
        table[name] = _means(group)["error"].map("{:.3f}".format)
    return pd.DataFrame(table).loc[scores["method"].unique()].reset_index(names="Method")


def _sets(scores: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (real, name), group in scores.groupby(["real", "set"]):
        means = _means(group)
        ours, best = means.loc["labelsift"], means.loc[CLEANLAB].max()
        behind = (ours[["ap", "f1"]] < best[["ap", "f1"]] - 0.01).any()
        rows.append(
            {
                "Set": name + " (held out)" * bool(ours["held_out"]),
                "Noise": "real" if real else "simulated",
                "labelsift: AP / F1": _cell(ours) + " **behind**" * bool(behind),
                "Best of cleanlab": _cell(best),
                "`wrong`": f"{ours['proven']:.1%}",
                "True rate": f"{ours['truth']:.1%}",
                "Estimate": f"{ours['rate']:.1%}",
            }
        )
    return pd.DataFrame(rows)


def plot(scores: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    noisy = scores[scores["noise"] != "clean"]
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    titles = {"ap": "Average precision", "f1": "F1"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for kind, group in noisy.groupby(noisy["noise"].where(~noisy["real"], "real")):
            wide = group.pivot(index=["set", "noise"], columns="method", values=measure)
            axes.scatter(wide[CLEANLAB].max(axis=1), wide["labelsift"], 22, label=kind, alpha=0.8)
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8, label="equal")
        axes.axline((1, 1), slope=0.5, color="grey", linestyle=":", label="half the mistakes")
        axes.set(xlim=(0, 1.01), ylim=(0, 1.01), title=f"{title}, a point for each task")
        axes.set(xlabel="the better cleanlab recipe", ylabel="labelsift")
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "images" / "quality.png", dpi=100)
