"""History: what `fit` returns."""


class History(dict):
    """What `fit` recorded: a list for each of "loss", "val_loss" and the metrics, by epoch.

    The lists are also attributes. `.stopped` says why it ended early, if it did, and
    `.best_epoch` is the epoch whose weights early stopping kept. Epochs count from 0.

    >>> history = fit(Linear(1, 1), [1, 2], [2, 4], epochs=3, progress=False)
    >>> len(history.loss), history.stopped
    (3, None)
    """

    stopped: str | None = None
    best_epoch: int | None = None

    def __getattr__(self, name: str) -> list[float]:
        if name not in self:
            raise AttributeError(f"This history has no {name!r}, only {', '.join(self)}.")
        return self[name]

    def __repr__(self) -> str:
        parts = [f"{len(self['loss'])} epochs", self._latest(), self.stopped]
        return f"<History: {', '.join(filter(None, parts))}>"

    def _latest(self) -> str:
        return ", ".join(f"{name} {values[-1]:.4g}" for name, values in self.items() if values)
