from pathlib import Path

from scoring import error


def train(params, trial):
    if params["lr"] > 1:
        raise ValueError("diverged")
    target = float(Path(params["target"]).read_text())
    for epoch in (1, 2):
        trial.report(epoch, loss=error(params["lr"], target) / epoch)
    (trial.dir / "weights.txt").write_text(f"{params['lr']} {trial.seed}\n")
    return {"loss": error(params["lr"], target) + trial.seed / 8}
