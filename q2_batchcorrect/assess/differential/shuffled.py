"""The same test on labels that mean nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from q2_batchcorrect.assess.differential.wording import rate_of
from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.differential.answer import Answer
from q2_batchcorrect.inference.differential.effects import tested_q_values
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.inference.differential.unrecorded import with_hidden_factors
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.stats.inflation import inflation_factor

BEYOND_CHANCE = 0.01  # The shuffles fail if chance would give so many of them findings less often than this.
MOST_SHUFFLES = 20
FEWEST_SHUFFLES = 5
_CELLS_IN_ALL = 20_000_000  # Sets the number of shuffles, so that a large table's report is not slow.
_TRIES = 5  # For each shuffle, since in a tiny study many give the real groups back.
_STREAM = 3
_QUESTION = "Is the test sound on shuffled labels?"


@dataclass(frozen=True)
class Shuffled:
    counts: pd.DataFrame  # A row for each shuffle and contrast: findings, and the inflation factor.
    p_values: list[np.ndarray]  # Of each shuffle.
    rate: float
    scope: str  # What was tested, if that is not the whole table.

    @classmethod
    def of(cls, answer: Answer, rows: np.ndarray) -> "Shuffled":
        study, question, scope = answer.kind.part(answer.study, answer.question, rows)
        options = answer.options
        cells = len(question.batch) * len(study.profile().feature_ids)
        wanted = int(np.clip(_CELLS_IN_ALL // cells, FEWEST_SHUFFLES, MOST_SHUFFLES))
        counts = []
        p_values = []
        for number, fake in enumerate(_fakes(question, wanted, options.random_seed), start=1):
            adjusted, _ = with_hidden_factors(fake, study, options)
            p_value = answer.kind.retest(study, adjusted, options).p_value
            found = (tested_q_values(p_value) <= options.false_discovery_rate).sum(axis=0)
            for place, contrast in enumerate(fake.contrasts):
                if not np.isnan(p_value[:, place]).all():
                    counts.append((number, contrast, found[place], inflation_factor(p_value[:, place])))
            p_values.append(p_value[~np.isnan(p_value)])
        frame = pd.DataFrame(counts, columns=["shuffle", "contrast", "findings", "inflation"])
        return cls(frame, p_values, options.false_discovery_rate, scope)

    @property
    def n_with_findings(self) -> int:
        return int((self.counts["findings"] > 0).sum())

    @property
    def most_allowed(self) -> int:
        """With nothing to find, a sound test makes any finding at all no more often than its false discovery rate."""
        trials = len(self.counts)
        chance_of_more = special.bdtrc(np.arange(trials + 1), trials, self.rate)
        return int((chance_of_more < BEYOND_CHANCE).argmax())

    @property
    def passed(self) -> bool | None:
        if self.counts["shuffle"].nunique() < FEWEST_SHUFFLES or self.most_allowed >= len(self.counts):
            return None
        return self.n_with_findings <= self.most_allowed

    @property
    def outcome(self) -> str:
        trials = counted(len(self.counts), "shuffle" if self.counts["shuffle"].is_unique else "shuffled contrast")
        if not self.n_with_findings:
            return f"None of {trials} gave a finding{self.scope}."
        most = self.counts["findings"].max()
        return f"{self.n_with_findings} of {trials} gave any finding{self.scope}, and the worst gave {most:,}."

    def finding(self, answer: Answer) -> Finding:
        if self.passed is None:
            return Finding(_QUESTION, None, "The study allows too few shuffles to check the test.", "")
        rule = (
            f"A sound test gives findings in up to {rate_of(answer)} of shuffles. It fails here if more than "
            f"{self.most_allowed} of the {len(self.counts)} do."
        )
        return Finding(_QUESTION, self.passed, self.outcome, rule)


def _fakes(question: Question, count: int, seed: int) -> list[Question]:
    """All different, none the real variable, and none one that the batches determine."""
    rng = np.random.default_rng([seed, _STREAM])
    fakes = []
    seen = {_grouping(question)}
    for _ in range(_TRIES * count):
        fake = question.shuffled(rng)
        if _grouping(fake) not in seen and not fake.design.is_confounded(fake.variable.matrix()):
            seen.add(_grouping(fake))
            fakes.append(fake)
        if len(fakes) == count:
            break
    return fakes


def _grouping(question: Question) -> bytes:
    """The same for the same groups under other names."""
    variable = question.variable
    return (variable.values if variable.is_numeric else pd.factorize(variable.values)[0]).tobytes()
