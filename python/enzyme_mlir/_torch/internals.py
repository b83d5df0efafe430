"""All that is used of PyTorch's private interfaces."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet

below_autograd = torch._C._AutoDispatchBelowAutograd


def bits_of(*keys: DispatchKey) -> int:
    bits = 0
    for key in keys:
        bits |= DispatchKeySet(key).raw_repr()
    return bits


PLAIN = bits_of(
    DispatchKey.CPU,
    DispatchKey.BackendSelect,
    DispatchKey.ADInplaceOrView,
    DispatchKey.AutogradCPU,
    DispatchKey.AutocastCPU,
)


def are_plain(tensors: Sequence[Tensor]) -> bool:
    """Whether the dispatcher would see only autograd: no mode, transform, subclass or lazy view."""
    bits = torch._C._dispatch_tls_local_include_set().raw_repr()
    for tensor in tensors:
        bits |= torch._C._dispatch_keys(tensor).raw_repr()
    return not bits & ~PLAIN and not torch.overrides.has_torch_function(tensors)


def expose_old_batch(tensors: Sequence[Tensor]) -> tuple[int, dict[int, Tensor]]:
    """The innermost level of the old vmap among them, and those that have it, as their axis 0."""
    depth = torch._C._vmapmode_increment_nesting()
    torch._C._vmapmode_decrement_nesting()
    for level in reversed(range(depth)):
        # A tensor that lacks the level gets the extent that is asked for.
        pairs = [[torch._remove_batch_dim(t, level, n, 0) for n in (0, 1)] for t in tensors]
        if mapped := {index: a for index, (a, b) in enumerate(pairs) if len(a) == len(b)}:
            return level, mapped
    raise RuntimeError("a batched tensor is used outside its vmap")


def hide_old_batch(tensor: Tensor, level: int) -> Tensor:
    return torch._add_batch_dim(tensor, 0, level)
