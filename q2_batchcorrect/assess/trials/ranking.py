"""The words and the page of `compare`. A ranking has a row for each method, best first."""

from functools import partial

import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.trials.closeness import UNCORRECTED
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot, Section

_INVENTING = ["shuffled-label AUC", "detections invented"]
_ERASING = ["strong effects kept", "weak effects kept", "detections lost"]
_DESCRIBING = ["batch removed", "biology kept", "distances kept", "seconds"]


def recommendation(
    ranking: pd.DataFrame, winners: list[str], faults: dict[str, list[str]], has_batch_effect: bool, n_independent: int
) -> tuple[bool, str]:
    if len(ranking) == 1:
        return False, "No method is recommended: each one refused this study."
    if n_independent < thresholds.FEWEST_AUDITED:
        return False, f"Cannot tell: {n_independent} independent samples are too few to rank the methods."
    if not has_batch_effect:
        return True, "No method is recommended, and none is needed: the batches differ no more than chance allows."
    name, *tied = winners
    if name == UNCORRECTED:
        cause = "each one leaks or does harm"
        if len(faults) < len(ranking) - 1:
            cause = "none that is safe comes clearly closer to a known truth than the uncorrected table does"
        return False, f"No method is recommended: {cause}. Keep the raw table, and test it with `differential`."
    row = ranking.loc[name]
    sentences = [
        f"Use {name}: on studies made from your table, it removes {1 - row['error left']:.0%} of the error that the "
        "batches cause, and no leak was found."
    ]
    if tied:
        sentences.append(f"It ties with {', '.join(tied)}.")
    elif len(ranking) - len(faults) > 2:
        sentences.append("No other safe method comes as close to the truth.")
    if row.get("detections invented", 0) > 0:
        sentences.append(f"It invents detections ({row['detections invented']:.1%} of those in the raw table).")
    kept = row.reindex(["strong effects kept", "weak effects kept"])
    if (kept < thresholds.PLANTED_KEPT).any():
        sentences.append("It keeps about {:.0%} of a strong planted effect and {:.0%} of a weak one.".format(*kept))
    return True, " ".join(sentences)


def ranking_sections(
    ranking: pd.DataFrame, winners: list[str], faults: dict[str, list[str]], refusals: dict[str, str], measure: str
) -> list[Section]:
    ranking = ranking.rename_axis("method")
    remarks = dict.fromkeys(winners, "Tied for first" if len(winners) > 1 else "First")
    remarks |= {name: f"Cannot win: {'; '.join(own)}" for name, own in faults.items()}
    beside = [name for name in (*_INVENTING, *_ERASING) if name in ranking]
    shown = ranking.reindex(columns=["error left", *beside, *_DESCRIBING])
    shown.insert(1, "remark", [remarks.get(name, "") for name in ranking.index])
    errors = ranking.filter(regex="^error left|^made-up").astype({"made-up studies": int})
    draw = partial(figures.bars, panels={"Error left (1 is no correction)": ranking[["error left"]]}, label="")
    parts: list[Part] = [
        "Methods are ranked by how close they come to a known truth. How well they mix the batches does not count, "
        "since noise and invented values mix them best. 'Error left' is the distance to the truth as a share of the "
        f"uncorrected table's, and methods within {thresholds.TIE} of the best tie. A tie goes to no correction, then "
        "to a method that invents no detection, then to the default. A method cannot win if it leaks a shuffled "
        "label, or empties or scrambles the samples.",
        Plot("ranking", draw, "Shorter is closer to the truth."),
        Numbers("ranking", shown, "The methods, best first."),
        "The other columns come from your own table. Inventing: a shuffled-label AUC of 0.5 is no leak, and detections "
        "are a share of the raw table's. Erasing: the share of a planted effect of the first covariate that survives; "
        "this is one quick round, and audit gives intervals. 'Batch removed' is the share of the R2 above chance, by "
        "the worst distance and batch column, or on shared features alone if no zero was changed. 'Biology "
        "kept' is R2 after over before, for the first covariate; it grows when batch is removed.",
    ]
    if refusals:
        frame = pd.DataFrame(list(refusals.items()), columns=["method", "reason"])
        parts.append(Numbers("refusals", frame, "Methods that refused this study."))
    making = (
        "Your samples were dealt anew to your batches, each within its own group, which gives a table with your design "
        "and no batch effect. It was then given batch effects measured from your table, of two kinds: a bias in each "
        "feature's level, and a change in its whole distribution. Some methods assume the first and some the second. "
        f"The error is the {measure} between each corrected sample and its truth. Close calls got more studies, "
        "and a method that was far behind after the first two has no interval."
    )
    return [
        Section("Ranking", parts),
        Section(
            "The known truth", [making, Numbers("truth", errors, "Error left, with its 95% interval, and by kind.")]
        ),
    ]
