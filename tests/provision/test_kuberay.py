"""The RayCluster manifest, against what reads it, and the image's recipe."""

import jsonschema
import kubernetes_validate
import pytest
import yaml

from provision.kuberay import ManifestOptions, manifest, write_recipe
from provision.node_lock import NODE_LOCK, locked_versions
from rayrig_common.errors import InputError
from tests.command_line import rayrig


def test_the_manifest_has_pods_that_kubernetes_schema_accepts():
    document = yaml.safe_load(rayrig("kuberay", "--image", "example.org/node:1").stdout)

    groups = [document["spec"]["headGroupSpec"], *document["spec"]["workerGroupSpecs"]]
    for group in groups:
        pod = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "any"}}
        kubernetes_validate.validate(pod | {"template": group["template"]}, "1.33", strict=True)
    images = [group["template"]["spec"]["containers"][0]["image"] for group in groups]
    assert images == ["example.org/node:1", "example.org/node:1", "example.org/node:1-gpu"]


def closed(schema):
    """As `kubectl apply` reads a schema: a field that it does not list is an error."""
    if "items" in schema:
        return schema | {"items": closed(schema["items"])}
    if "properties" in schema:
        fields = {name: closed(field) for name, field in schema["properties"].items()}
        return schema | {"properties": fields, "additionalProperties": False}
    return schema


@pytest.fixture(scope="module")
def kuberay_schema(shared_data):
    """KubeRay's own definition of a RayCluster, from its ray-operator/config/crd/bases."""
    text = shared_data("kuberay/ray.io_rayclusters.yaml").read_text()
    definition = yaml.load(text, yaml.CSafeLoader)["spec"]
    (version,) = (each for each in definition["versions"] if each["storage"])
    schema = version["schema"]["openAPIV3Schema"]
    schema["properties"]["apiVersion"]["enum"] = [f"{definition['group']}/{version['name']}"]
    schema["properties"]["kind"]["enum"] = [definition["names"]["kind"]]
    return jsonschema.Draft4Validator(closed(schema))


@pytest.mark.parametrize(
    "options",
    [
        ManifestOptions(),
        ManifestOptions(max_gpu_workers=0),
        ManifestOptions("lab", "a@sha256:0f", "b", cpus=6, memory="2T", min_workers=1, gpus=2),
    ],
)
def test_the_manifest_passes_kuberays_own_schema(kuberay_schema, options):
    kuberay_schema.validate(yaml.safe_load(manifest(options)))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("rayVersion", "rayVersoin"),
        ("mode: token", "mode: tokens"),
        ("minReplicas: 0", "minReplicas: none"),
        ("ray.io/v1", "ray.io/v2"),
    ],
)
def test_that_schema_finds_a_mistake(kuberay_schema, right, wrong):
    mistaken = manifest(ManifestOptions()).replace(right, wrong)
    assert not kuberay_schema.is_valid(yaml.safe_load(mistaken))


@pytest.mark.parametrize(
    ("name", "secret"),
    [("lab", "lab"), ("abc" + "d" * 50, "d" * 50), ("ab-" + "d" * 49, "r" + "d" * 49)],
)
def test_the_token_is_read_from_the_secret_as_kuberay_names_it(name, secret):
    assert f"kubectl get secret {secret} -o" in manifest(ManifestOptions(name))


def test_rays_autoscaler_reads_the_groups_that_were_asked_for():
    from ray.autoscaler._private.kuberay.autoscaling_config import (
        _derive_autoscaling_config_from_ray_cr as derive,
    )

    options = ManifestOptions(
        cpus=6, memory="2Gi", min_workers=1, max_workers=5, gpus=2, max_gpu_workers=3
    )
    document = yaml.safe_load(manifest(options))
    document["metadata"]["namespace"] = "default"  # Kubernetes fills it in.

    kinds = derive(document)["available_node_types"]

    assert kinds.pop("headgroup")["resources"]["CPU"] == 0
    assert {n: (k["min_workers"], k["max_workers"], k["resources"]) for n, k in kinds.items()} == {
        "cpu": (1, 5, {"CPU": 6, "memory": 2 << 30}),
        "gpu": (0, 3, {"CPU": 6, "GPU": 2, "memory": 2 << 30}),
    }


@pytest.mark.parametrize(
    "options",
    [
        ManifestOptions(name="My Lab"),
        ManifestOptions(memory="16GB"),
        ManifestOptions(image="a b"),
        ManifestOptions(min_workers=9),
    ],
)
def test_what_kubernetes_would_refuse_is_refused_here(options):
    with pytest.raises(InputError, match=r"^--"):
        manifest(options)


def test_the_gpu_image_looks_for_the_driver_where_gke_mounts_it(tmp_path):
    write_recipe(tmp_path)
    stages = (tmp_path / "Dockerfile").read_text().split("\nFROM ")
    (stage,) = (each for each in stages if each.startswith("base AS gpu"))
    (line,) = (each for each in stage.splitlines() if each.startswith("ENV "))
    paths = dict(word.split("=") for word in line.split()[1:])
    assert "/usr/local/nvidia/lib64" in paths["LD_LIBRARY_PATH"].split(":")
    assert paths["PATH"].split(":") == ["$PATH", "/usr/local/nvidia/bin"]


def test_the_recipe_has_the_nodes_python_and_lock_and_spares_an_edited_one(tmp_path):
    write_recipe(tmp_path / "image")
    write_recipe(tmp_path / "image")
    dockerfile = tmp_path / "image" / "Dockerfile"
    assert f"FROM python:{locked_versions()['python']}-" in dockerfile.read_text()
    assert (tmp_path / "image" / "requirements.lock").read_bytes() == NODE_LOCK.read_bytes()

    dockerfile.write_text("edited")
    with pytest.raises(InputError, match="would be overwritten"):
        write_recipe(tmp_path / "image")
    assert dockerfile.read_text() == "edited"
