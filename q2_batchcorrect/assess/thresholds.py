"""The limits behind every verdict. Reports state them."""

EFFECT_P = 0.01  # A batch effect is real at this p-value; stricter than usual, since several distances are tried.
NEGLIGIBLE_EFFECT = 0.1  # Of the variation. `check` says "no need" only if a batch effect this large is ruled out.
SIGNIFICANT = 0.05  # For what is left of a batch effect, for biology, and as the false discovery rate.
BATCH_REMOVED = 0.95  # Of the batch R2 above chance.
ABUNDANCE_REMOVED = 0.9  # Of the same, where presence is untouched and so leaves some.
BATCH_WORSE = 1.1  # Batch R2, after over before.
BIOLOGY_KEPT = 0.9  # Biology R2, after over before.
DISTANCES_KEPT = 0.75  # Spearman's correlation within batches.
PREDICTION_MARGIN = 0.02  # In AUC, or as a share of RMSE.
PREDICTION_TIE = 0.05  # In the same. A difference that is surely smaller is a tie.
USEFUL_SKILL = 0.1  # In the same, above chance. A model that is surely worse does not carry to a new batch.
FEWEST_PREDICTED = 10  # Held-out subjects outside the largest group, for any verdict on prediction.
LEAKED_AUC = 0.06  # Above what the label's tie to the batches explains.
FREE_DISCOVERIES = 1  # More than the raw table gives, for one freely shuffled label.
CONFOUNDED_DISCOVERIES = 2  # The same, for one label shuffled within batches.
FREE_SHUFFLES = 0.2  # The share of the shuffles that may give more. Chance gives `SIGNIFICANT`.
CONFOUNDED_SHUFFLES = 0.5  # The same, within batches, where the raw table's own discoveries come and go.
FEWEST_AUDITED = 12  # Independent samples, for `audit` to clear a method or `compare` to choose one.
PLANTED_KEPT = 0.75  # Of a strong planted effect.
TIE = 0.05  # Between two methods, as a share of the error with no correction.
OUT_OF_REACH = 0.2  # Of the same. A method this far behind gets no further trials.
