import shutil


def train(params, trial):
    lines = sum(int(file.read_text()) for file in trial.inputs["count"].glob("*/lines"))
    return {"loss": abs(params["guess"] - lines)}


def keep(params, trial):
    shutil.copy(trial.inputs["tune"] / "best.json", trial.dir)
    return {"kept": 1}
