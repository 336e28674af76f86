"""Train a small network to tell the arms of a noisy spiral apart."""

import argparse
import math

import torch
from torch import Tensor, nn
from tqdm import tqdm

ARMS = 3


def spiral(points: int, seed: int) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    arms = torch.randint(ARMS, (points,), generator=generator)
    radii = 0.1 + 0.9 * torch.rand(points, generator=generator)
    noise = 0.3 * torch.randn(points, generator=generator)
    angles = 2 * math.pi * (arms / ARMS + radii) + noise
    return torch.stack([radii * angles.cos(), radii * angles.sin()], dim=1), arms


def network(width: int, batch_norm: bool) -> nn.Module:
    layers = []
    for inputs in (2, width):
        norm = nn.BatchNorm1d(width) if batch_norm else nn.Identity()
        layers += [nn.Linear(inputs, width), norm, nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, ARMS))


@torch.no_grad()
def evaluate(model: nn.Module, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    scores = model.eval()(inputs)
    return nn.functional.cross_entropy(scores, targets), (scores.argmax(1) == targets).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--batch-norm", action="store_true")
    parser.add_argument("--epochs", type=int, default=9)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    (inputs, targets), valid, test = spiral(2048, 0), spiral(500, 1), spiral(1000, 2)
    model = network(args.width, args.batch_norm)
    optimizer = torch.optim.Adam(model.parameters(), args.lr)
    for epoch in range(1, args.epochs + 1):
        model.train()
        for batch in tqdm(torch.randperm(len(inputs)).split(args.batch_size), desc="training"):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[batch]), targets[batch]).backward()
            optimizer.step()
        loss, hits = evaluate(model, *valid)
        print(f"| epoch {epoch:2} | valid loss {loss:5.3f} | valid accuracy {hits / 500:.3f}")

    print(f"Test accuracy: {evaluate(model, *test)[1] / 1000:.3f}")
    torch.save(model.state_dict(), "model.pt")


if __name__ == "__main__":
    main()
