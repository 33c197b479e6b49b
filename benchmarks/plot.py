"""Agreement against speed."""

from pathlib import Path

from matplotlib.figure import Figure

# A speed ratio, and a percentage of agreement.
Point = tuple[float, float]


def plot_cascade(
    cascades: dict[str, dict[float, Point]], masked: dict[str, Point], path: Path
) -> None:
    """Both are by precision; `cascades` then by margin."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(
        xscale="log",
        xlabel="Times as fast as sorted transformers batches",
        ylabel="Decisions the same as float32's (%)",
    )
    for side, (precision, points) in zip((-1, 1), cascades.items(), strict=True):
        speeds, agreements = zip(*points.values(), strict=True)
        (line,) = axes.plot(
            speeds, agreements, "o-", label=f"One pass, {precision}, by margin"
        )
        color = line.get_color()
        axes.plot(*masked[precision], "s", color=color, label=f"Masked LM, {precision}")
        for margin, point in points.items():
            axes.annotate(
                f"{margin:g}",
                point,
                (10 * side, 7 * side),
                textcoords="offset points",
                ha="center",
                va="center",
                color=color,
            )
    ticks = [2, 3, 5, 10, 25, 50, 100]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.margins(0.06)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
