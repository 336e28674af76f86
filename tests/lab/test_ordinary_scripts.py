"""Scripts as people write them give the right results, on this machine and on lab nodes."""

import json
from functools import partial

import pytest

from tests.sweeping import Project

pytestmark = pytest.mark.long


@pytest.fixture(params=["here", "lab"])
def project_of(request, tmp_path):
    nodes = ["-i", request.getfixturevalue("up_lab").inventory] if request.param == "lab" else []
    return lambda trainer, rows, *options: Project(tmp_path, trainer, rows, *nodes, *options)


def column(project, name):
    return [result[name] for result in project.results()]


def file_of(project, result, name):
    return project.out / "trials" / result["trial"] / name


def test_each_trial_reloads_the_checkpoint_that_it_saved(project_of):
    script = """
        import json, sys, time
        json.dump({"lr": float(sys.argv[1])}, open("best.ckpt", "w"))
        time.sleep(2)
        print(json.dumps({"loss": json.load(open("best.ckpt"))["lr"]}))
    """
    project = project_of(script, [{"lr": "1..4"}], "--command", "python train.py {lr}")
    project.sweep("--slots", 2)
    saved = [json.loads(file_of(project, r, "best.ckpt").read_text()) for r in project.results()]
    assert (
        list(map(float, column(project, "loss"))) == [each["lr"] for each in saved] == [1, 2, 3, 4]
    )


def test_defaults_seeds_and_logging_start_anew(project_of):
    trainer = """
        import logging, os, random
        random.seed(0)
        CONFIG = {"dropout": 0.0}

        def train(params, trial):
            logging.basicConfig(filename=trial.dir / "x.log", level=logging.INFO)
            logging.info("lr %s", params["lr"])
            CONFIG.update(params)
            if params.get("fast"):
                os.environ["FAST"] = "yes"
            return {"loss": random.random(), "used": CONFIG["dropout"], "env": os.getenv("FAST")}
    """
    project = project_of(trainer, [{"lr": "1..3", "dropout": 0.5, "fast": "true"}, {"lr": "4..6"}])
    project.sweep("--slots", 1, "--order", "waves")
    for result in project.results()[3:]:
        assert (float(result["used"]), result["env"]) == (0, "")
        assert float(result["loss"]) == pytest.approx(0.8444, abs=1e-4)
        assert file_of(project, result, "x.log").read_text() == f"INFO:root:lr {result['lr']}\n"


def test_mixed_precision_stays_with_the_row_that_asks_for_it(project_of):
    trainer = """
        import keras
        keras.utils.set_random_seed(0)

        def train(params):
            if params["mixed"]:
                keras.mixed_precision.set_global_policy("mixed_float16")
            layer = keras.layers.Dense(1)
            layer.build((None, 1))
            return {"loss": float(layer.kernel[0, 0]), "dtype": layer.compute_dtype}
    """
    project = project_of(trainer, [{"x": "1..3", "mixed": mixed} for mixed in ("true", "false")])
    project.sweep("--slots", 1, "--order", "waves")
    assert column(project, "dtype") == ["float16"] * 3 + ["float32"] * 3
    assert len(set(column(project, "loss"))) == 1


def test_data_that_only_a_config_file_names_is_watched(project_of):
    trainer = """
        import os, yaml

        def train(params):
            root = yaml.safe_load(open("config.yaml"))["data_dir"]
            return {"loss": sum(float(open(f"{root}/{name}").read()) for name in os.listdir(root))}
    """
    project = project_of(trainer, [{"x": 1}])
    project.write("config.yaml", "data_dir: data")
    project.write("data/a.txt", "1")
    project.sweep()
    project.write("data/a.txt", "5")
    assert "data/a.txt" in project.sweep().stderr
    assert float(column(project, "loss")[0]) == 5


def test_a_long_line_of_json_gives_its_own_loss(project_of):
    script = """
        import json
        print(json.dumps({"loss": 0.3, "preds": [{"i": i, "loss": 0.0} for i in range(20000)]}))
    """
    project = project_of(script, [{"x": 1}], "--command", "python train.py {x}")
    project.sweep()
    assert column(project, "loss") == ["0.3"]


def test_one_lucky_seed_of_three_does_not_win(project_of):
    trainer = """
        def train(params, trial):
            if params["opt"] == "lion":
                return {"loss": float("nan") if trial.seed else 0.17}
            return {"loss": 0.22 + 0.01 * trial.seed}
    """
    project = project_of(trainer, [{"opt": "adam | lion", "repeats": 3}])
    assert "loss 0.23" in project.sweep().stdout
    assert {each["opt"] for each in project.results() if each["ranking"] == "1"} == {"adam"}
    assert "1 of 3" in project.results()[3].values()


def test_a_missing_argument_is_named(project_of):
    trainer = """
        import argparse

        def train(params):
            parser = argparse.ArgumentParser()
            parser.add_argument("--x", required=True)
            parser.parse_args()
    """
    assert "required: --x" in project_of(trainer, [{"x": 1}]).sweep(status=1).stderr


def test_keep_fetches_a_large_file_without_training_again(project_of):
    trainer = """
        import uuid

        def train(params):
            for name in ("big.pt", "other.pt"):
                open(name, "w").truncate(101 << 20)
            return {"token": f"t{uuid.uuid4()}", "loss": params["x"]}
    """
    project = project_of(trainer, [{"x": "1..2"}])
    assert "--keep big.pt" in project.sweep().stderr
    tokens, (result, _) = column(project, "token"), project.results()
    big, other = map(partial(file_of, project, result), ("big.pt", "other.pt"))
    assert not big.exists()

    project.sweep("--keep", "big.pt")
    assert (big.stat().st_size, other.exists()) == (101 << 20, False)
    assert (column(project, "token"), column(project, "attempts")) == (tokens, ["1", "1"])
    assert "already has its result" in project.sweep("--keep", "big.pt").stderr


def test_a_ray_programs_tasks_find_the_shipped_files_on_every_node(project_of):
    program = """
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On

        @ray.remote
        def spoil():
            found = f"{open('model.pt').read()} {len(open('.env').read())}"
            open("model.pt", "w").write("written")
            return found

        def train(params):
            ray.init()
            nodes = [On(node["NodeID"], soft=False) for node in ray.nodes() if node["Alive"]]
            found = ray.get([spoil.options(scheduling_strategy=on).remote() for on in nodes])
            return {"found": " ".join(set(found))}
    """
    project = project_of(program, [{"x": "1..2", "alone": "yes"}])
    project.write("model.pt", "shipped")
    project.write(".env", "TOKEN=x")
    project.sweep()
    assert column(project, "found") == ["shipped 7"] * 2
    assert file_of(project, project.results()[0], "model.pt").read_text() == "written"
