"""Takes a gradient under Inductor. It is a script, so that another process can do the same."""

import ctypes
import json
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.utils import counters

import enzyme_mlir as em


def main() -> dict[str, Any]:
    torch.set_num_threads(1)  # Their number is part of the caches' keys.
    source = Path(__file__).with_name("torch_layers.c")
    probed = em.load(source, "probed(in x[n], const where, size n, out y[n])").torch()
    probe = (ctypes.c_int64 * 3)()
    where = torch.tensor(ctypes.addressof(probe))

    @torch.compile(fullgraph=True, dynamic=True)
    def twice(x: torch.Tensor, where: torch.Tensor) -> Any:
        return probed(probed(x / 2, where) - 1, where)

    counters.clear()
    gradients = []
    for n in (3, 5):
        x = torch.linspace(0, 1, n, dtype=torch.float64, requires_grad=True)
        gradients += torch.autograd.grad(twice(x, where), x, torch.ones_like(x))[0].tolist()
    return {
        "gradients": gradients,
        "runs": probe[0],
        "graphs": counters["stats"]["unique_graphs"],
        "autograd hits": counters["aot_autograd"]["autograd_cache_hit"],
        "inductor hits": counters["inductor"]["fxgraph_cache_hit"],
    }


if __name__ == "__main__":
    print(json.dumps(main()))
