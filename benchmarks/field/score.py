"""Compares leakmatrix's results with the truths."""

from collections import Counter
from dataclasses import dataclass

MAX_RATE_ERROR = 0.10
# A pool's bytes may be seen as heap, as mappings or as resident memory, so all host memory counts as one.
HOST_MEMORY = ("heap", "pool", "mapped", "resident")


@dataclass(frozen=True)
class Grade:
    outcome: str
    """One of "right", "false green", "false alarm", "inconclusive" and "broken" (any other status)."""
    per_turn: float | None = None
    per_second: float | None = None
    error: float | None = None
    """The relative error of `per_turn`. A leak that was found only in another resource has an error of -1."""


def grade(truth, result):
    status = result["status"]
    if status not in ("leak", "clean", "bounded"):
        return Grade("inconclusive" if status == "inconclusive" else "broken")
    if not truth["resource"]:
        return Grade("false alarm" if status == "leak" else "right")
    if status != "leak":
        return Grade("false green")
    wanted = HOST_MEMORY if truth["resource"] in HOST_MEMORY else (truth["resource"],)
    leaks = [
        leak
        for leak in result["leaks"]
        if leak["resource"] in wanted and leak.get("symptom_of") not in wanted
    ]
    if any(leak["per_iteration"] is None for leak in leaks):
        return Grade("right", per_second=sum(leak.get("per_second") or 0 for leak in leaks))
    rate = sum(leak["per_iteration"] for leak in leaks)
    return Grade("right", per_turn=rate, error=rate / truth["per_turn"] - 1)


def summary(grades):
    """Returns the score of one group, by column."""
    counts = Counter(each.outcome for each in grades)
    errors = [abs(each.error) for each in grades if each.error is not None]
    return {
        "Programs": len(grades),
        "Right": counts["right"],
        "False greens": counts["false green"],
        "False alarms": counts["false alarm"],
        "Inconclusive": f"{counts['inconclusive']} ({counts['inconclusive'] / len(grades):.0%})",
        "Broken": counts["broken"],
        f"Rates within {MAX_RATE_ERROR:.0%}": f"{sum(e <= MAX_RATE_ERROR for e in errors)} of {len(errors)}",
        "Leaks with no rate per turn": sum(each.per_second is not None for each in grades),
    }
