"""The built-in trainer's parameters, and which of them conflict."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from mltasks.plan import Value

MODELS = ("lstm", "cnn", "rnn", "gru", "pointer")
ACTIVATIONS = ("softmax", "sigmoid", "relu", "tanh", "softplus", "linear")
LOSSES = (
    "categorical_crossentropy",
    "binary_crossentropy",
    "categorical_hinge",
    "kl_divergence",
    "mean_absolute_error",
    "mean_squared_error",
)
# With `copy`, rarer cells are named only as candidates, so a step's time is bounded.
MOST_CELLS_WITH_COPY = 4096
COPY_WIDTH = 64  # Of the layers that score its candidates.

_ADAM_BETAS = {"beta1": "beta_1", "beta2": "beta_2"}
# Each of Keras's optimizers, with the argument that takes each of the sheet's betas.
OPTIMIZERS: Mapping[str, Mapping[str, str]] = {
    "Adadelta": {},
    "Adafactor": {},
    "Adagrad": {},
    "Adam": _ADAM_BETAS,
    "Adamax": _ADAM_BETAS,
    "AdamW": _ADAM_BETAS,
    "Ftrl": {},
    "Lamb": _ADAM_BETAS,
    "Lion": _ADAM_BETAS,
    "Nadam": _ADAM_BETAS,
    "RMSprop": {"beta1": "momentum"},
    "SGD": {"beta1": "momentum"},
}
_BETAS = {name.lower(): betas for name, betas in OPTIMIZERS.items()}
_NOT_IN_POINTER = {
    "word2vec": "no embedding",
    "embed_dim": "no embedding",
    "copy": "its candidates in any case",
    "activation": "a softmax output only",
    "loss": "categorical cross-entropy only",
}


@dataclass(frozen=True)
class Settings:
    """How to train on a prepared dataset. Names are in lower case."""

    model: str = "lstm"
    word2vec: bool = False
    n_steps: int = 5
    epochs: int = 10
    batch_size: int = 64
    embed_dim: int = 100
    units: int = 128
    layers: int = 1
    hidden: int | None = None  # The width of a dense layer before the output.
    dropout: float = 0.0
    activation: str = "softmax"
    loss: str = "categorical_crossentropy"
    optimizer: str = "adam"
    lr: float | None = None  # None, here and for the betas, is the optimizer's own default.
    beta1: float | None = None
    beta2: float | None = None
    patience: int | None = None
    seed: int = 0
    test_share: float = 0.0  # Of each user's rows; taken from the end of the validation part.
    copy: bool = False  # Whether a recurrent model also scores the pointer model's candidates.

    @classmethod
    def from_params(cls, params: Mapping[str, Value]) -> "Settings":
        """Pick the settings out of a planned trial's parameters, which also describe its data."""
        given: dict[str, Any] = {
            name: value for name in _NAMES if (value := params.get(name)) is not None
        }
        return cls(**given)

    @property
    def has_candidates(self) -> bool:
        return self.copy or self.model == "pointer"

    def network_only(self) -> "Settings":
        """Without those that change the values that a compiled program works on, but not it."""
        return replace(
            self, word2vec=False, epochs=1, lr=None, patience=None, seed=0, test_share=0.0
        )

    def optimizer_arguments(self) -> dict[str, float]:
        """The keyword arguments for the Keras optimizer."""
        arguments = {"lr": "learning_rate", **_BETAS[self.optimizer]}
        return {
            argument: value
            for name, argument in arguments.items()
            if (value := getattr(self, name)) is not None
        }

    def advice_on_losing(self) -> str:
        """What to try if the model does not beat the baselines."""
        if self.has_candidates:
            return 'Name more of the dataset\'s columns, such as a signal, in a column "features".'
        return 'Put yes in a column "copy", so that models can name cells of a user\'s history.'

    def conflicts(self, filled: Collection[str] = ()) -> Iterator[tuple[str, str]]:
        """Each parameter that the others would leave without effect, with cause and fix."""
        for beta in ("beta1", "beta2"):
            if getattr(self, beta) is not None and beta not in _BETAS[self.optimizer]:
                yield beta, f"{self.optimizer} has no {beta}. Empty the cell, or use Adam."
        if self.model == "pointer":
            for name, part in _NOT_IN_POINTER.items():
                # The defaults of the others are true of the pointer model too.
                unused = name == "embed_dim" and name in filled
                if unused or getattr(self, name) != getattr(Settings, name):
                    yield (
                        name,
                        f"the pointer model has {part}. Empty the cell, or give it its own row.",
                    )
        elif self.copy and self.activation != "softmax":
            yield (
                "activation",
                "with copy, the output is a softmax. Empty the cell, or turn copy off.",
            )


_NAMES = tuple(field.name for field in fields(Settings))
