"""Each baseline's architecture and training, stated fully enough to pre-register."""

from emma.values import Value


class Recipe(Value, frozen=True):
    hidden: tuple[int, ...]  # the width of each hidden layer
    steps: int
    learning_rate: float
    batch_size: int = 128
    weight_decay: float = 0.05
    seed: int = 0

    @property
    def architecture(self) -> str:
        if not self.steps:
            return "The training set's median for a number, and its shares for classes."
        widths = " and ".join(map(str, self.hidden))
        trunk = f"shared ReLU layers of {widths} units, then " if self.hidden else ""
        return f"Standardised features, then {trunk}one linear head for each task."

    @property
    def training(self) -> dict[str, str | int | float]:
        return {
            "optimiser": "AdamW, with the learning rate falling linearly to zero",
            "loss": "absolute error of standardised numbers, plus cross-entropy of classes",
            "steps": self.steps,
            "batch_size": self.batch_size,
            "learning_rate": self.learning_rate,
            "weight_decay": self.weight_decay,
            "seed": self.seed,
        }


BASELINES = {
    "constant": Recipe(hidden=(), steps=0, learning_rate=0),
    "linear": Recipe(hidden=(), steps=1500, learning_rate=0.01),
    "backbone": Recipe(hidden=(96, 96), steps=2500, learning_rate=0.006),
}
