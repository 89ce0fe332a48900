"""Whether each covariate's effect is kept at its own size, and whether any was invented."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.bridged_effects import share_kept
from q2_batchcorrect.assess.evaluating.judging import Judgement, Row
from q2_batchcorrect.assess.nouns import Nouns
from q2_batchcorrect.data.paired import Paired
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.metrics.effects import Effects, Share, decorrelating, unit_means
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.stats.bases import orthonormal_basis

_FEWEST_MEASURED = 5  # Samples in which a feature is seen in both tables,
_LEAST_MEASURED = 0.05  # and their share. A rarer feature's effect is far from normal.
_NEW_EFFECT = 3  # Standard errors: an invented effect grew by more than this,
_BEYOND_NOISE = 6  # and by more than this many standard deviations of what the correction added to the feature.
_FAINT_GROWTH = 1.5  # Half that gain counts too, if the effect grew this many times,
_FEWEST_FAINT = 5  # in this many features
_LEAST_FAINT = 0.01  # and this share of them.
_QUESTION = "Biology kept?"
_RULE = (
    "Each covariate's effects in the corrected table, against the raw table's effects within batches. Lost if under "
    f"{thresholds.EFFECT_KEPT:.0%} is kept and the interval ends below {thresholds.BIOLOGY_KEPT:.0%}. Invented if "
    f"{{features}} gain an effect, or the effects grow by over {thresholds.EFFECT_INFLATED - 1:.0%} against their "
    "noise."
)
_PROTECT = 'to keep it whole, name the covariate when correcting and set protect to "always"'


@dataclass(frozen=True)
class _Covariate:
    """One covariate, or several that nearly determine each other."""

    name: str
    answer: str
    kept: Share | None = None
    harm: str = ""
    cost: str = ""
    doubt: str = ""
    caution: str = ""
    rows: tuple[Row, ...] = ()


def judge_effects(paired: Paired, design: Design, names: pd.Series, nouns: Nouns) -> Judgement:
    rule = _RULE.format(features=nouns.features)
    if not design.covariates:
        return Judgement(Finding(_QUESTION, None, "No covariate was named, so this was not checked.", rule), np.nan)
    fewest = max(_FEWEST_MEASURED, _LEAST_MEASURED * len(paired.measured))
    usable = paired.measured.sum(axis=0) >= min(fewest, paired.measured.sum(axis=0).max())
    before = paired.before.values[:, usable]
    after = paired.after.values[:, usable]
    intercept = np.ones((len(before), 1))
    batches = np.hstack([column.matrix() for column in design.batch_columns])
    pieces = [covariate.matrix() for covariate in design.covariates]
    units = _units(design)
    if units is not None:
        model = orthonormal_basis(np.hstack([intercept, batches, *pieces])).astype(np.float32)
        shares = decorrelating(units, before - model @ (model.T @ before))[:, None]
        before, after, intercept, batches, *pieces = (
            each - shares.astype(each.dtype) * unit_means(units, each)
            for each in (before, after, intercept, batches, *pieces)
        )
    judged = []
    for family in np.unique(design.families):
        members = design.families == family
        tested = np.hstack([pieces[index] for index in np.flatnonzero(members)])
        others = np.hstack([intercept, *(pieces[index] for index in np.flatnonzero(~members))])
        name = " + ".join(design.covariates[index].name for index in np.flatnonzero(members))
        known = np.any([design.covariates[index].known for index in np.flatnonzero(members)], axis=0)
        rows = slice(None) if known.all() else known
        effects = Effects.of(before[rows], after[rows], tested[rows], others[rows], batches[rows])
        found = _judge(name, effects, names.to_numpy()[paired.features[usable]], nouns)
        judged.append(_with_replicates(found, share_kept(paired, design, members)))
    return _together(judged, rule)


def _units(design: Design) -> np.ndarray | None:
    """Codes for the subjects or, failing those, for the specimens."""
    if design.roles.subjects is not None:
        return design.roles.subjects.values
    if design.roles.replicates is None:
        return None
    codes = design.roles.replicates.values
    return np.unique(np.where(codes < 0, -1 - np.arange(len(codes)), codes), return_inverse=True)[1]


def _judge(name: str, effects: Effects | None, features: np.ndarray, nouns: Nouns) -> _Covariate:
    if effects is None:
        doubt = f"the batches leave no comparison of '{name}' within them, so its effect may have gone with theirs"
        return _Covariate(name, f"The effect of '{name}' cannot be told from that of the batches.", doubt=doubt)
    invented = _invention(name, effects, features)
    everything = np.ones(len(features), bool)
    strong = effects.strong
    stands_out = effects.p_values.min() * len(features) <= thresholds.EFFECT_P
    within = effects.kept(everything, overall=False)
    # A sound correction keeps even chance differences within batches, so their loss shows an effect that was there.
    has_shrunk = within.estimate < thresholds.EFFECT_RUINED and effects.was_changed
    if not (stands_out or has_shrunk) and effects.evidence(everything) > thresholds.EFFECT_P:
        answer = f"'{name}' showed no clear effect within the raw batches, so the share kept is unknown."
        surviving = (effects.raw * effects.overall).sum() / ((effects.raw**2).sum() or np.nan)
        caution = ""
        if surviving < thresholds.EFFECT_KEPT:
            caution = f"Of any effect of '{name}', as little as {max(surviving, 0):.0%} may be kept."
        return _Covariate(name, f"{answer} {caution}".strip() + _sentence(invented), harm=invented, caution=caution)

    overall = effects.kept(everything, overall=True)
    shares = {"effect kept": overall, "effect kept within batches": within}
    answer = f"Of the effect of '{name}', {overall} is kept; within batches, {within.estimate:.0%}."
    lost = within if has_shrunk or _is_lost(within) else None
    scope = "its effect"
    if strong.any() and not strong.all() and effects.evidence(~strong) <= thresholds.EFFECT_P:
        for kind, chosen in (("strong", strong), ("weak", ~strong)):
            shares[f"{kind} effects kept"] = effects.kept(chosen, overall=True)
            part = effects.kept(chosen, overall=False)
            if lost is None and part.high < thresholds.EFFECT_RUINED:
                lost = part
                scope = f"its {kind} effects"
        answer += (
            f" That is {shares['strong effects kept']} for the {counted(strong.sum(), nouns.feature)} with a clear "
            f"effect, and {shares['weak effects kept']} for the weak effects of the rest."
        )
    harm = invented
    cost = ""
    doubt = ""
    if lost is not None and lost.estimate < thresholds.EFFECT_RUINED:
        harm = f"biology was lost (for '{name}', {max(lost.estimate, 0):.0%} of {scope} within batches is left)"
    elif lost is not None:
        cost = f"only {within} of the effect of '{name}' is kept, even within batches"
    elif within.low > thresholds.EFFECT_INFLATED * max(effects.stretch, 1):
        harm = f"biology was inflated (the effect of '{name}' is {within.estimate:.0%} of what it was)"
    elif _is_lost(overall):
        cost = f"only {overall} of the effect of '{name}' is kept, as part of it lay between the batches ({_PROTECT})"
    elif overall.low < thresholds.EFFECT_IN_DOUBT and overall.estimate >= thresholds.BIOLOGY_KEPT:
        doubt = f"as little as {max(overall.low, 0):.0%} of the effect of '{name}' may be kept, or all of it"
    elif overall.estimate < thresholds.EFFECT_RUINED or overall.low < thresholds.EFFECT_IN_DOUBT:
        doubt = f"the effect of '{name}' may be largely lost, as {overall} of it is kept"
    rows = _rows(name, shares)
    return _Covariate(name, answer + _sentence(invented), overall, harm, cost, doubt, rows=tuple(rows))


def _with_replicates(found: _Covariate, kept: Share | None) -> _Covariate:
    """Where few samples compare the groups within batches, replicates are the better yardstick of the whole effect."""
    within = {metric: value for _, _, metric, _, value in found.rows if "within batches" in metric}
    if kept is None or found.harm or within.get("effect kept within batches, high", 1) < thresholds.BIOLOGY_KEPT:
        return found
    name = found.name
    answer = f"Of the effect of '{name}', as the replicates that link the batches show it, {kept} is kept."
    cost = f"only {kept} of the effect of '{name}' is kept, going by the replicates" if _is_lost(kept) else ""
    doubt = ""
    if not cost and kept.low < thresholds.EFFECT_IN_DOUBT:
        doubt = f"the effect of '{name}' may be largely lost, as {kept} of it is kept"
    rows = _rows(name, {"effect kept": kept}) + [row for row in found.rows if row[2] in within]
    return _Covariate(name, answer, kept, cost=cost, doubt=doubt, rows=tuple(rows))


def _rows(name: str, shares: dict[str, Share]) -> list[Row]:
    return [
        ("corrected", name, f"{metric}{end}", "", value)
        for metric, share in shares.items()
        for end, value in (("", share.estimate), (", low", share.low), (", high", share.high))
    ]


def _is_lost(share: Share) -> bool:
    return share.estimate < thresholds.EFFECT_KEPT and share.high < thresholds.BIOLOGY_KEPT


def _invention(name: str, effects: Effects, features: np.ndarray) -> str:
    """A clause, if the covariate stands out more than it did: in single features, or in all of them together."""
    before, after, variances = effects.sizes_against_noise()
    gains = np.linalg.norm(after - before, axis=0)
    sizes_before = np.linalg.norm(before, axis=0)
    sizes_after = np.linalg.norm(after, axis=0)
    is_clear = special.chdtrc(len(after), sizes_after**2) * len(features) <= thresholds.EFFECT_P
    # A feature whose noise was narrowed shows its old effect better, but has no new one.
    moves = np.minimum(gains, np.linalg.norm(effects.within - effects.raw, axis=0))
    is_written = gains**2 > _BEYOND_NOISE**2 * len(after) * variances
    gained = is_written & is_clear & (sizes_after > 2 * sizes_before) & (moves > _NEW_EFFECT)
    faintly = is_written & (sizes_after > _FAINT_GROWTH * sizes_before) & (moves > _NEW_EFFECT / 2)
    if faintly.sum() >= max(_FEWEST_FAINT, _LEAST_FAINT * len(features)):
        gained |= faintly
    if gained.any():
        return f"biology was invented ({listed(features[gained], 3)} gained an effect of '{name}')"
    growth = np.sqrt((after**2).sum() / ((before**2).sum() or 1))
    if growth > thresholds.EFFECT_INFLATED and (gains**2).sum() > 2 * len(after) * variances.sum():
        return (
            f"biology was invented (against the noise, the effects of '{name}' are {growth:.1f} times what they were)"
        )
    return ""


def _sentence(clause: str) -> str:
    return clause and f" {clause[0].upper()}{clause[1:]}."


def _together(judged: list[_Covariate], rule: str) -> Judgement:
    harm = "; ".join(each.harm for each in judged if each.harm)
    cost = "; ".join(each.cost for each in judged if each.cost)
    doubt = "; ".join(each.doubt for each in judged if each.doubt)
    measured = {each.name: each.kept for each in judged if each.kept is not None}
    least = min((share.estimate for share in measured.values()), default=np.nan)
    is_sure = all(share.low >= thresholds.EFFECT_RUINED for share in measured.values())
    passed = None
    if harm or cost:
        passed = False
    elif least >= thresholds.EFFECT_KEPT and is_sure and not doubt:
        passed = True
    remarks = [each.caution for each in judged if each.caution]
    if measured and not (cost or doubt):
        name = min(measured, key=lambda name: measured[name].estimate)
        rank = ", the least of any covariate" if len(measured) > 1 else ""
        share = measured[name]
        # A high estimate with a wide interval would reassure more than it should.
        is_vague = share.low < thresholds.EFFECT_RUINED and share.estimate >= thresholds.BIOLOGY_KEPT
        kept = f"between {share.low:.0%} and {share.high:.0%}" if is_vague else str(share)
        remarks.insert(0, f"Of the effect of '{name}', {kept} is kept{rank}.")
    finding = Finding(_QUESTION, passed, " ".join(each.answer for each in judged), rule)
    rows = tuple(row for each in judged for row in each.rows)
    return Judgement(finding, least, harm, remark=" ".join(remarks), cost=cost, doubt=doubt, rows=rows)
