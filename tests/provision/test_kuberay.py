"""The RayCluster manifest, against what reads it, and the image's recipe."""

import os
from pathlib import Path
from typing import Any, Literal

import jsonschema
import kubernetes_validate
import msgspec
import pytest
import yaml

from provision.kuberay import Wishes, manifest, write_recipe
from provision.node_lock import NODE_LOCK, locked_versions
from rayrig_common.errors import InputError
from tests.command_line import rayrig


class Strict(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    """Below: names, types and choices of ray.io/v1, as KubeRay's raycluster_types.go has them."""


class Authentication(Strict):
    mode: Literal["disabled", "token"]


class Autoscaler(Strict):
    version: Literal["v1", "v2"]
    idle_timeout_seconds: int


class Head(Strict):
    template: dict[str, Any]
    ray_start_params: dict[str, str]


class Workers(Head):
    group_name: str
    replicas: int
    min_replicas: int
    max_replicas: int


class Spec(Strict):
    ray_version: str
    auth_options: Authentication
    enable_in_tree_autoscaling: bool
    autoscaler_options: Autoscaler
    head_group_spec: Head
    worker_group_specs: list[Workers]


def test_the_manifest_has_kuberays_fields_and_pods_that_kubernetes_schema_accepts():
    document = yaml.safe_load(rayrig("kuberay", "--image", "example.org/node:1").stdout)
    spec = msgspec.convert(document["spec"], Spec)

    assert (document["apiVersion"], document["kind"]) == ("ray.io/v1", "RayCluster")
    groups = [spec.head_group_spec, *spec.worker_group_specs]
    for group in groups:
        pod = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "any"}}
        kubernetes_validate.validate(pod | {"template": group.template}, "1.33", strict=True)
    images = [group.template["spec"]["containers"][0]["image"] for group in groups]
    assert images == ["example.org/node:1", "example.org/node:1", "example.org/node:1-gpu"]


def closed(schema):
    """As `kubectl apply` reads a schema: a field that it does not list is an error."""
    if "items" in schema:
        return schema | {"items": closed(schema["items"])}
    if "properties" in schema:
        fields = {name: closed(field) for name, field in schema["properties"].items()}
        return schema | {"properties": fields, "additionalProperties": False}
    return schema


@pytest.mark.skipif(
    "KUBERAY_CRD" not in os.environ, reason="KUBERAY_CRD names no copy of ray.io_rayclusters.yaml"
)
def test_the_manifest_passes_kuberays_own_schema():
    versions = yaml.safe_load(Path(os.environ["KUBERAY_CRD"]).read_text())["spec"]["versions"]
    (schema,) = (each["schema"]["openAPIV3Schema"] for each in versions if each["name"] == "v1")
    validator = jsonschema.Draft4Validator(closed(schema))
    document = yaml.safe_load(manifest(Wishes()))

    validator.validate(document)
    document["spec"]["rayVersoin"] = "2"
    assert not validator.is_valid(document)


def test_rays_autoscaler_reads_the_groups_that_were_asked_for():
    from ray.autoscaler._private.kuberay.autoscaling_config import (
        _derive_autoscaling_config_from_ray_cr as derive,
    )

    wishes = Wishes(cpus=6, memory="2Gi", min_workers=1, max_workers=5, gpus=2, max_gpu_workers=3)
    document = yaml.safe_load(manifest(wishes))
    document["metadata"]["namespace"] = "default"  # Kubernetes fills it in.

    kinds = derive(document)["available_node_types"]

    assert kinds.pop("headgroup")["resources"]["CPU"] == 0
    assert {n: (k["min_workers"], k["max_workers"], k["resources"]) for n, k in kinds.items()} == {
        "cpu": (1, 5, {"CPU": 6, "memory": 2 << 30}),
        "gpu": (0, 3, {"CPU": 6, "GPU": 2, "memory": 2 << 30}),
    }


@pytest.mark.parametrize(
    "wishes",
    [Wishes(name="My Lab"), Wishes(memory="16GB"), Wishes(image="a b"), Wishes(min_workers=9)],
)
def test_what_kubernetes_would_refuse_is_refused_here(wishes):
    with pytest.raises(InputError, match=r"^--"):
        manifest(wishes)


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
