"""The choices that shape a model. They are stored in it, so that a retrain can repeat them."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

# k = "max": no 280-character tweet has more to skip, and a longer post still takes linear time.
MAX_SKIPS = 280
# Active learning as SteM has it.
PAPERS_STRATEGY, SEED_SIZE, BUDGET = "uncertainty-confidence", 500, 400


class TrainOptions(msgspec.Struct, frozen=True, kw_only=True):
    recipe: str = "default"
    classifier: Literal["svm", "mnb"] | None = None  # None is the recipe's own
    language: Annotated[str, Meta(pattern="^[a-z]{2,3}$")] | None = None  # None is told from the texts
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    # Skipgrams have up to n terms and skip up to k. None is the recipe's own.
    n: Annotated[int, Meta(ge=1, le=3)] | None = None
    k: Annotated[int, Meta(ge=0, le=MAX_SKIPS)] | None = None
    as_published: bool = False  # recipe skipgram: in-sample scores and unweighted classes, as in the paper

    # Recipe default.
    balanced: bool = False  # treat the labels as equally common, instead of matching their shares
    from_scratch: bool = False  # do not start from the bundled model
    window_lexicon: str | None = None  # a file from `distill lexicon`, for the bundled one

    # Recipe stem: active learning and feature selection.
    strategy: str = PAPERS_STRATEGY
    seed_size: Annotated[int, Meta(ge=3)] = SEED_SIZE
    budget: Annotated[int, Meta(ge=0)] = BUDGET
    select_features: bool = False
