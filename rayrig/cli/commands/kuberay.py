"""`rayrig kuberay`: a Ray on Kubernetes to run sweeps on."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rayrig.cli import output

app = typer.Typer()


def _count(least: int, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = Option(metavar="N", min=least, help=text)
    return option


@app.command()
def kuberay(
    image: Annotated[
        str, Option(help="The nodes' container image, built from --recipe.")
    ] = "rayrig-node",
    gpu_image: Annotated[
        str | None, Option(help="The GPU workers' image.  [default: IMAGE-gpu]")
    ] = None,
    name: Annotated[str, Option(help="The cluster's name.")] = "rayrig",
    cpus: Annotated[int, _count(1, "Cores of each worker.")] = 4,
    memory: Annotated[str, Option(metavar="SIZE", help="Memory of each worker.")] = "16Gi",
    min_workers: Annotated[int, _count(0, "CPU workers that stay when idle.")] = 0,
    max_workers: Annotated[int, _count(0, "The most CPU workers to scale up to.")] = 8,
    gpus: Annotated[int, _count(1, "GPUs of each GPU worker.")] = 1,
    max_gpu_workers: Annotated[
        int, _count(0, "The most GPU workers to scale up to; 0 for none.")
    ] = 2,
    recipe: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the images' Dockerfile and lock here.")
    ] = None,
) -> None:
    """Print a RayCluster manifest for KubeRay. Its CPU and GPU workers autoscale."""
    from provision.kuberay import ManifestOptions, manifest, write_recipe

    text = manifest(
        ManifestOptions(
            name, image, gpu_image, cpus, memory, min_workers, max_workers, gpus, max_gpu_workers
        )
    )
    if recipe:
        write_recipe(recipe)
        output.notice(f"Build the images as {recipe / 'Dockerfile'} says, and push them.")
    sys.stdout.write(text)
