"""What the phrases of a methods paragraph are made from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from q2_batchcorrect.data.protocols import Samples
from q2_batchcorrect.errors import counted
from q2_batchcorrect.spec.citations import Citation
from q2_batchcorrect.spec.version import __version__
from q2_batchcorrect.stats.variables import Variable

SOFTWARE = f"q2-batchcorrect version {__version__}"


@dataclass(frozen=True)
class Run:
    action: str
    options: Any
    study: Samples
    reference: str | None  # The batch that the others were moved to.

    def option(self, name: str) -> Any:
        """None if this action lacks it."""
        return getattr(self.options, name, None)

    @property
    def holds(self) -> str | None:
        """None for distances."""
        return getattr(self.study, "holds", None)


Phrase: TypeAlias = Callable[[Run], str]  # Whole sentences, or nothing.


@dataclass(frozen=True)
class Paragraph:
    text: str
    references: tuple[Citation, ...]

    @classmethod
    def of(cls, sentences: Iterable[str], citations: Iterable[Citation]) -> "Paragraph":
        """With those of the citations that the sentences cite."""
        text = " ".join(filter(None, sentences))
        cited = {citation for citation in citations if citation.in_text in text}
        return cls(text, tuple(sorted(cited, key=lambda citation: citation.in_full)))

    @property
    def bibliography(self) -> str:
        return "\n".join(citation.in_full for citation in self.references)

    def __str__(self) -> str:
        return f"{self.text}\n\n{self.bibliography}".rstrip()


def joined(items: Sequence[str], word: str = "and") -> str:
    """
    >>> joined(["a"]), joined(["a", "b", "c"], "or")
    ('a', 'a, b or c')
    """
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def quoted(names: Iterable[str], word: str = "and") -> str:
    return joined([f"'{name}'" for name in names], word)


def batches(columns: Sequence[Variable]) -> str:
    return joined([f"'{column.name}' ({counted(len(column.sizes), 'batch')})" for column in columns])


def covariates(variables: Sequence[Variable]) -> str:
    readings = [
        f"'{each.name}' ({'continuous' if each.is_numeric else f'categorical, {len(each.sizes)} levels'})"
        for each in variables
    ]
    return joined(readings)


def gaps(variables: Sequence[Variable]) -> str:
    """A further sentence, if any of them is missing for some samples."""
    lacking = [f"'{each.name}' for {each.n_gaps:,}" for each in variables if each.n_gaps]
    if not lacking:
        return ""
    return (
        f" Values were missing ({joined(lacking)} of the {len(variables[0].values):,} samples); those samples were "
        "kept, and each missing value was replaced in the model by its expectation given the sample's batch and other "
        "covariates, or by the study mean where a whole batch lacked it."
    )


def were(count: int) -> str:
    return "was" if count == 1 else "were"
