"""A choice of k as text."""

from cartwheel.cluster.choosing.choice import Choice
from cartwheel.notes import Note
from cartwheel.render.words import aligned, rounded


def choice_text(choice: Choice) -> str:
    """The curves with each method's pick marked, and the recommendation."""
    picks = {"elbow": choice.elbow, "silhouette": choice.silhouette, "gap": choice.gap}
    picks |= {"gap (whole range)": choice.gap_peak} if choice.gap_peak != choice.gap else {}
    rows = [["k", "inertia", "silhouette", "gap", "± s.e."]]
    curves = zip(choice.inertias, choice.silhouettes, choice.gaps, choice.gap_errors, strict=True)
    for k, (inertia, width, gap, error) in enumerate(curves, 1):
        rows.append([str(k), rounded(inertia), "" if k == 1 else f"{width:.3f}", f"{gap:.3f}", f"{error:.3f}"])
    pickers = [", ".join(name for name, pick in picks.items() if pick == k) for k in range(len(rows))]
    lines = [
        line + f"  <- {names}" * bool(names) for line, names in zip(aligned(rows, 0).split("\n"), pickers, strict=True)
    ]
    return "\n".join([*lines, "", *map(str, verdict(choice))])


def verdict(choice: Choice) -> list[Note]:
    lines = [f"k = {choice.k}. {choice.reason}"]
    if (stability := choice.stability) is not None:
        word = "Stable" if stability >= 0.9 else "Fairly stable" if stability >= 0.75 else "Unstable"
        lines.append(f"{word}: refits on resampled rows agree with it to {stability:.2f} (adjusted Rand index).")
    return [*map(Note, lines), *choice.typed_notes]
