"""A RayCluster for KubeRay 1.6 or later, and the recipe of its images."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from provision.node_lock import CUDA_LOCK, NODE_LOCK, locked_versions
from rayrig_common.errors import InputError

_IDLE_SECONDS = 120
_HEAD = {"cpu": "2", "memory": "8Gi"}
# KubeRay appends to the cluster's name, and the results must be DNS labels.
_NAME = r"[a-z]([-a-z0-9]{0,51}[a-z0-9])?"
_IMAGE = r"[a-z0-9][\w./:@-]*"

_RECIPE = """\
# rayrig's node environment, for Ray on Kubernetes:
#   docker build --target cpu -t IMAGE .
#   docker build --target gpu -t GPU_IMAGE .
FROM python:{python}-slim-bookworm AS base
# KubeRay's health probes call wget.
RUN apt-get update \\
    && apt-get install -y --no-install-recommends procps wget \\
    && rm -rf /var/lib/apt/lists/*
COPY requirements.lock /tmp/
RUN pip install --no-cache-dir --require-hashes --no-deps -r /tmp/requirements.lock
# With this file, Ray does not ask cloud metadata addresses who it runs on.
RUN useradd --create-home --uid 1000 ray && echo '{{}}' >/home/ray/ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
WORKDIR /home/ray

FROM base AS gpu
COPY cuda.lock /tmp/
RUN pip uninstall -y tensorflow-cpu \\
    && pip install --no-cache-dir --require-hashes --no-deps -r /tmp/cuda.lock
# GKE mounts the driver there, and leaves it to the image to find it.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib PATH=$PATH:/usr/local/nvidia/bin
USER 1000

FROM base AS cpu
USER 1000
"""


@dataclass(frozen=True)
class ManifestOptions:
    """The options of `rayrig kuberay`. Sizes are those of one worker."""

    name: str = "rayrig"
    image: str = "rayrig-node"
    gpu_image: str | None = None  # None: `image`, with -gpu after its name or tag.
    cpus: int = 4
    memory: str = "16Gi"
    min_workers: int = 0
    max_workers: int = 8
    gpus: int = 1
    max_gpu_workers: int = 2


def manifest(options: ManifestOptions) -> str:
    _check(options)
    size = {"cpu": str(options.cpus), "memory": options.memory}
    groups = [_group("cpu", options.min_workers, options.max_workers, _pod(options.image, size))]
    if options.max_gpu_workers:
        image = options.gpu_image or f"{options.image}-gpu"
        pod = _pod(image, size | {"nvidia.com/gpu": str(options.gpus)})
        pod["spec"]["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists"}]
        groups.append(_group("gpu", 0, options.max_gpu_workers, pod))
    spec = {
        "rayVersion": locked_versions()["ray"],
        "authOptions": {"mode": "token"},
        "enableInTreeAutoscaling": True,
        "autoscalerOptions": {"version": "v2", "idleTimeoutSeconds": _IDLE_SECONDS},
        "headGroupSpec": {
            "rayStartParams": {"num-cpus": "0"},  # The scheduler runs there, and no trial.
            "template": _pod(options.image, _HEAD),
        },
        "workerGroupSpecs": groups,
    }
    head = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": options.name}}
    return _usage(options.name) + yaml.safe_dump(head | {"spec": spec}, sort_keys=False)


def write_recipe(folder: Path) -> None:
    """A folder to build from. What is there already is replaced only by the same."""
    versions = locked_versions()
    files = {
        folder / "Dockerfile": _RECIPE.format_map(versions),
        folder / "requirements.lock": NODE_LOCK.read_text(),
        folder / "cuda.lock": CUDA_LOCK.read_text(),
    }
    try:
        for path, text in files.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} would be overwritten. Remove it, or name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None


def _check(options: ManifestOptions) -> None:
    for flag, text, pattern, form in (
        ("name", options.name, _NAME, "up to 53 small letters, digits and dashes"),
        ("image", options.image, _IMAGE, "a name such as example.org/team/rayrig-node:1"),
        ("gpu-image", options.gpu_image or options.image, _IMAGE, "an image's name"),
        ("memory", options.memory, r"[1-9]\d*[MGT]i?", "a size such as 16Gi"),
    ):
        if not re.fullmatch(pattern, text, re.ASCII):
            raise InputError(f'--{flag} "{text}" is not one that Kubernetes takes. Give {form}.')
    if options.min_workers > options.max_workers:
        raise InputError(f"--min-workers is above --max-workers, which is {options.max_workers}.")
    if "@" in options.image and options.max_gpu_workers and not options.gpu_image:
        raise InputError("--image has a digest. Add --gpu-image, or --max-gpu-workers 0.")


def _group(name: str, least: int, most: int, pod: dict[str, Any]) -> dict[str, Any]:
    counts = {"replicas": least, "minReplicas": least, "maxReplicas": most}
    return {"groupName": name, **counts, "rayStartParams": {}, "template": pod}


def _pod(image: str, size: dict[str, str]) -> dict[str, Any]:
    resources = {"requests": dict(size), "limits": dict(size)}  # Ray goes by the limits.
    container = {"name": "ray", "image": image, "resources": resources}
    # The autoscaler replaces a pod whose Ray has ended, and cannot tell a restarted one from it.
    return {"spec": {"restartPolicy": "Never", "containers": [container]}}


def _usage(name: str) -> str:
    # KubeRay keeps the last 50 characters, and puts an r for a digit or dash that then leads.
    secret = re.sub(r"^[^a-z]", "r", name[-50:])
    return f"""\
# kubectl apply -f THIS_FILE
# kubectl port-forward service/{name}-head-svc 8265 &
# export RAY_AUTH_TOKEN=$(kubectl get secret {secret} -o jsonpath='{{.data.auth_token}}' \
| base64 -d)
# rayrig sweep grid.xlsx -i http://127.0.0.1:8265
"""
