"""The settings of the paper's training, and of ours."""

from dataclasses import dataclass, replace

from q2_batchcorrect.spec.count_methods import AbacoOptions


@dataclass(frozen=True)
class Recipe:
    widths: tuple[int, ...]
    steps: tuple[int, int, int]  # In each phase.
    rates: tuple[float, float, float]
    adversary_rate: float  # For the encoder's step against the discriminator.
    scaled: bool  # Log-ratios in, a depth offset out, and a falling rate.
    batch_size: int


PUBLISHED = Recipe((512, 256, 128), (1000, 2000, 2000), (1e-3, 1e-3, 1e-6), 1e-3, False, 1024)
# The default reads the batch-free distribution from the decoder's average over batches, so it needs no third phase.
DEFAULT = Recipe((128, 64), (250, 150, 0), (4e-3, 2e-3, 0.0), 1e-3, True, 256)


def recipe_for(options: AbacoOptions) -> Recipe:
    recipe = PUBLISHED if options.as_published else DEFAULT
    length, speed = options.training_length, options.learning_speed
    first, second, third = (round(steps * length) for steps in recipe.steps)
    rates = recipe.rates[0] * speed, recipe.rates[1] * speed, recipe.rates[2] * speed
    return replace(recipe, steps=(first, second, third), rates=rates, adversary_rate=recipe.adversary_rate * speed)
