"""The settings of the paper's training, and of ours."""

from dataclasses import dataclass, replace

from q2_batchcorrect.spec.count_methods import AbacoOptions


@dataclass(frozen=True)
class Recipe:
    widths: tuple[int, ...]
    steps: tuple[int, ...]  # In each of the three phases.
    rates: tuple[float, ...]
    adversary_rate: float  # For the encoder's step against the discriminator.
    scaled: bool  # Log-ratios in, a depth offset out, and a falling rate.
    batch_size: int


PUBLISHED = Recipe(
    widths=(512, 256, 128),
    steps=(1000, 2000, 2000),
    rates=(1e-3, 1e-3, 1e-6),
    adversary_rate=1e-3,
    scaled=False,
    batch_size=1024,
)
# The default reads the batch-free distribution from the decoder's average over batches, so it needs no third phase.
DEFAULT = Recipe(
    widths=(128, 64),
    steps=(250, 150, 0),
    rates=(4e-3, 2e-3, 0.0),
    adversary_rate=1e-3,
    scaled=True,
    batch_size=256,
)


def recipe_for(options: AbacoOptions) -> Recipe:
    recipe = PUBLISHED if options.as_published else DEFAULT
    return replace(
        recipe,
        steps=tuple(round(steps * options.training_length) for steps in recipe.steps),
        rates=tuple(rate * options.learning_speed for rate in recipe.rates),
        adversary_rate=recipe.adversary_rate * options.learning_speed,
    )
