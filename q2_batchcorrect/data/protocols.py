"""What methods and reports may ask of any kind of table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.paired import Coverage, Paired
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.spec.ports import Method
from q2_batchcorrect.stats.variables import Variable

if TYPE_CHECKING:  # These are slow to load.
    from skbio import TreeNode

    from q2_batchcorrect.metrics.prediction import Predictors


Self = TypeVar("Self")


class BiomTable(Protocol):
    @property
    def matrix_data(self) -> sparse.spmatrix: ...

    def ids(self, axis: str = ...) -> np.ndarray: ...


UserTable: TypeAlias = pd.DataFrame | BiomTable  # A DataFrame has samples in rows.
Values: TypeAlias = Any  # A table's numbers, in the form that its own kind of study and its methods use.


class Profile(Protocol):
    """A table as reports see it."""

    judged: ClassVar[tuple[str, ...]]  # The distances that a verdict rests on.
    biology_distance: ClassVar[str]
    identity_distance: ClassVar[str]
    axis: ClassVar[str]  # These four word the figures.
    unit: ClassVar[str]
    log_scale: ClassVar[bool]
    test: ClassVar[str]

    @property
    def feature_ids(self) -> pd.Index: ...

    @property
    def values(self) -> Values: ...

    def like(self: Self, values: Values) -> Self:
        """Other values for the same samples and features, as a method gives them."""

    def take(self: Self, rows: np.ndarray) -> Self: ...

    def sharing(self: Self, design: Design) -> Self:
        """Also measuring the features that the batches have in common, where that is not all of them."""

    def distances(self, names: Sequence[str] = ...) -> dict[str, np.ndarray]: ...

    def mixing_space(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Distances for the mixing scores, and the coordinates behind them if those are few."""

    def predictors(self) -> "Predictors": ...

    def p_values(self, design: Design, options: ThreadOptions) -> np.ndarray:
        """A row for the batch, and then one for each covariate."""

    def feature(self, index: int) -> np.ndarray:
        """Its value in each sample, in `unit`."""

    def sample_measures(self) -> dict[str, np.ndarray]: ...

    def densities(self, batch: Variable) -> pd.DataFrame: ...

    def keeps_presence(self: Self, other: Self) -> bool: ...

    def change_to(self: Self, other: Self) -> np.ndarray:
        """How far each feature moved, on average."""

    def losses_to(self: Self, other: Self) -> dict[str, int]:
        """How many values appeared or vanished, by the way that they did."""

    def coverage_in(self: Self, other: Self, design: Design) -> Coverage | None:
        """The same, against what a sound correction can do. None if every cell always holds a value."""

    def masked_alike(self: Self, other: Self) -> tuple[Self, Self]:
        """Both tables, without the cells in which this one has no measurement to compare."""

    def paired_with(self: Self, other: Self, design: Design) -> Paired: ...


class Samples(Protocol):
    """Samples sorted by ID, without the excluded ones, and what the metadata says of them."""

    @property
    def sample_ids(self) -> pd.Index: ...

    @property
    def n_excluded(self) -> int: ...

    @property
    def metadata(self) -> pd.DataFrame: ...

    @property
    def design(self) -> Design: ...

    @property
    def notes(self) -> tuple[str, ...]: ...


class Study(Samples, Protocol):
    """A table and its metadata, validated and joined."""

    @property
    def holds(self) -> str:
        """One of the kinds of data in `spec/ports.py`."""

    @property
    def n_features(self) -> int:
        """In the whole table, of which a profile may hold a draw."""

    def with_design(self: Self, design: Design) -> Self: ...

    def with_notes(self: Self, *notes: str) -> Self: ...

    def require_suited(self, name: str, method: Method) -> None:
        """Refuse a method for another kind of data."""

    def require_correctable(self) -> None: ...

    def cautions(self) -> list[str]: ...

    def overlap_note(self) -> str: ...

    def sharing(self) -> dict[str, np.ndarray]:
        """What each batch has in common with the others."""

    def profile(self, as_counts: bool = False, phylogeny: "TreeNode | None" = None) -> Profile: ...

    def testbed(self) -> "Testbed": ...

    def known_truth(self) -> "KnownTruth": ...

    def profile_notes(self) -> list[str]:
        """What a report on the profile must say of it."""

    def matching(self, raw: Profile, corrected: Any) -> tuple[Profile, Profile, list[str]]:
        """This study's profile and that of a user's corrected table, in a form that both can take, and notes."""


class Testbed(Protocol):
    """A study to put known effects in. A large table is cut to a part of its features, so that trials are quick."""

    sizes: ClassVar[dict[str, float]]  # A strong and a weak effect, on the scale of `logs`.
    size_words: ClassVar[dict[str, str]]

    @property
    def study(self) -> Study: ...

    @property
    def is_whole(self) -> bool: ...

    @property
    def values(self) -> Values: ...

    @property
    def candidates(self) -> np.ndarray:
        """The features on which an effect can be measured."""

    def planted(self: Self, features: np.ndarray, shifts: np.ndarray, rng: np.random.Generator) -> Self:
        """With `shifts` (samples by those features) added on the scale of `logs`."""

    def logs(self, values: Values, features: np.ndarray) -> np.ndarray:
        """Samples by those features, on the scale on which effects add. NaN is missing."""


class KnownTruth(Protocol):
    """Studies with a known answer: the user's samples, dealt anew to batches that differ as the real ones do."""

    kinds: ClassVar[tuple[str, ...]]  # Of batch effect.
    measure: ClassVar[str]  # What `error` is.

    def trial(self, kind: str, sources: np.ndarray, rng: np.random.Generator) -> tuple[Study, Any]:
        """A study in which each sample is replaced by its row in `sources`, and the truth behind it."""

    def error(self, values: Values, truth: Any) -> float:
        """How far corrected values are from the truth, but for a bias common to all samples, which is a free choice."""
