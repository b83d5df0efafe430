"""Trains a network to throw a ball at a target in the wind, through the simulator in ball.c."""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import enzyme_mlir as em

DECLARATION = "fly(in launch[2], const wind, size steps = 100, out path[steps, 2])"
# A task is the target's distance and height in metres, and the wind in metres a second.
CENTRE, SPREAD = torch.tensor([10.0, 3.0, 0.0]), torch.tensor([5.0, 3.0, 5.0])
SHOWN = torch.tensor([[6.0, 5.0, 4.0], [10.0, 1.0, -4.0], [14.0, 4.0, 0.0]])


class Thrower(nn.Module):
    """From tasks to the paths of its throws."""

    def __init__(self) -> None:
        super().__init__()
        self.aim = nn.Sequential(nn.Linear(3, 64), nn.GELU(), nn.Linear(64, 2))
        self.fly = em.load(Path(__file__).with_name("ball.c"), DECLARATION).torch()

    def forward(self, tasks: Tensor) -> Tensor:
        launch = 10 + 5 * self.aim((tasks - CENTRE) / SPREAD)
        paths: Tensor = torch.vmap(self.fly)(launch, tasks[:, 2])
        return paths


def train(thrower: Thrower, steps: int) -> list[float]:
    optimizer = torch.optim.Adam(thrower.parameters(), lr=0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    losses = []
    for _ in range(steps):
        tasks = CENTRE + SPREAD * (2 * torch.rand(64, 3) - 1)
        miss = thrower(tasks)[:, -1] - tasks[:, :2]
        loss = miss.square().sum(1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return losses


def plot(losses: list[float], before: Tensor, after: Tensor, file: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    left.semilogy(losses, linewidth=1)
    left.set(title="Loss", xlabel="training step", ylabel="mean squared miss (m²)")
    for index, (x, y, wind) in enumerate(SHOWN.tolist()):
        colour = f"C{index}"
        right.plot(*before[index].T.tolist(), ":", color=colour)
        right.plot(*after[index].T.tolist(), color=colour, label=f"wind {wind:g} m/s")
        right.plot(x, y, "o", color=colour, fillstyle="none", markersize=10)
    right.set(title="Throws at three targets, before (dotted) and after", xlabel="distance (m)")
    right.set(ylabel="height (m)", xlim=(0, 15), ylim=(0, 10.5))
    right.legend(loc="upper center", ncols=3, frameon=False)
    figure.savefig(file, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default="training.png", help="a PNG to write")
    file = parser.parse_args().plot
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The network is too small for more.
    thrower = Thrower()
    with torch.no_grad():
        before = thrower(SHOWN)
    losses = train(thrower, steps=600)
    with torch.no_grad():
        plot(losses, before, thrower(SHOWN), file)
    print(f"the loss fell from {losses[0]:.4g} to {losses[-1]:.4g}; see {file}")


if __name__ == "__main__":
    main()
