"""The named ops of linalg: elementwise ones, contractions, convolutions and pooling."""

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

from .arrays import array
from .case import Case
from .tensors import at, each, one_of, tensor, variants

ROW = tensor(3)

UNARY: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "ceil": math.ceil,
    "erf": math.erf,
    "exp": math.exp,
    "floor": math.floor,
    "log": math.log,
    "negf": operator.neg,
    "reciprocal": lambda x: 1 / x,
    "round": round,
    "rsqrt": lambda x: x**-0.5,
    "sqrt": math.sqrt,
    "square": lambda x: x * x,
    "tanh": math.tanh,
}
BINARY: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "div": operator.truediv,
    "max": max,
    "min": min,
    "mul": operator.mul,
    "powf": math.pow,
    "sub": operator.sub,
}


def elementwise() -> Iterator[list[Case]]:
    for name, function in UNARY.items():
        body = f"%r = linalg.{name} ins(%a : $A) outs(%a : $A) -> $A"
        yield variants(f"linalg.{name}", f"{ROW} -> {ROW}", each(function), body, [(0.5, 2)])
    pair = f"{ROW}, {ROW} -> {ROW}"
    for name, binary in BINARY.items():
        body = f"%r = linalg.{name} ins(%a, %b : $A, $A) outs(%b : $A) -> $A"
        yield variants(f"linalg.{name}", pair, each(binary), body, [(0.5, 2)] * 2)
    body = f"""%less = arith.cmpf olt, %a, %b : $A
        %r = linalg.select ins(%less, %a, %b : {tensor(3, element="i1")}, $A, $A)
            outs(%a : $A) -> $A"""
    yield variants("linalg.select", pair, each(min), body)
    body = """%r = linalg.elementwise kind=#linalg.elementwise_kind<mul>
        ins(%a, %b : $A, $A) outs(%a : $A) -> $A"""
    yield variants("linalg.elementwise", pair, each(operator.mul), body)


# The indices of the two inputs and the output. A window slides along d, h and w.
CONTRACTIONS = {
    "dot": "k,k->",
    "matvec": "ik,k->i",
    "vecmat": "k,kj->j",
    "matmul": "ik,kj->ij",
    "batch_matvec": "bik,bk->bi",
    "batch_vecmat": "bk,bkj->bj",
    "batch_matmul": "bik,bkj->bij",
    "batch_reduce_matmul": "bik,bkj->ij",
    "mmt4d": "ikcm,jkfm->ijcf",
    "batch_mmt4d": "nikcm,njkfm->nijcf",
    "quantized_matmul": "ik,kj->ij",
    "quantized_batch_matmul": "bik,bkj->bij",
}
CONVOLUTIONS = {
    "conv_1d": "w,w->w",
    "conv_2d": "hw,hw->hw",
    "conv_3d": "dhw,dhw->dhw",
    "conv_1d_ncw_fcw": "ncw,fcw->nfw",
    "conv_1d_nwc_wcf": "nwc,wcf->nwf",
    "conv_2d_nchw_fchw": "nchw,fchw->nfhw",
    "conv_2d_ngchw_fgchw": "ngchw,fgchw->ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw,gfchw->ngfhw",
    "conv_2d_nhwc_fhwc": "nhwc,fhwc->nhwf",
    "conv_2d_nhwc_hwcf": "nhwc,hwcf->nhwf",
    "conv_2d_nhwgc_gfhwc": "nhwgc,gfhwc->nhwgf",
    "conv_3d_ncdhw_fcdhw": "ncdhw,fcdhw->nfdhw",
    "conv_3d_ndhwc_dhwcf": "ndhwc,dhwcf->ndhwf",
    "depthwise_conv_1d_ncw_cw": "ncw,cw->ncw",
    "depthwise_conv_1d_nwc_wc": "nwc,wc->nwc",
    "depthwise_conv_1d_nwc_wcm": "nwc,wcm->nwcm",
    "depthwise_conv_2d_nchw_chw": "nchw,chw->nchw",
    "depthwise_conv_2d_nhwc_hwc": "nhwc,hwc->nhwc",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc,hwcm->nhwcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw,cdhw->ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc,dhwc->ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc,dhwcm->ndhwcm",
}
# These have a second op, which subtracts a zero point from each input.
QUANTIZED = re.compile(r"conv_2d_(?!ngchw_fgchw)\w+|depthwise_conv_2d_nhwc\w+|conv_3d_ndhwc\w+")
CONVOLUTIONS |= {
    f"{name}_q": own for name, own in CONVOLUTIONS.items() if QUANTIZED.fullmatch(name)
}
POOLS = {
    "nwc": ("max", "min", "sum"),
    "ncw": ("max", "sum"),
    "nhwc": ("max", "min", "sum"),
    "nchw": ("max", "sum"),
    "ndhwc": ("max", "min", "sum"),
}

SIZES = dict.fromkeys("bcfgikmw", 2) | dict.fromkeys("ndh", 1) | {"j": 3}
WINDOWS = {"d": 1, "h": 2, "w": 2}
# Strides and dilations. Along w, the windows overlap.
STEPS = {"d": (1, 1), "h": (2, 1), "w": (2, 2)}


def windowed(name: str, indices: str, combine: Callable[[Any, Any, Any], Any]) -> list[Case]:
    """`combine` gives the output's next element, from that and one of each input."""
    first, second, output = indices.replace("->", ",").split(",")
    sliding = [index for index in first if index in WINDOWS]
    has_steps = sliding and len(first) > len(sliding)
    steps = {index: STEPS[index] if has_steps else (1, 1) for index in sliding}
    outer = {index: SIZES[index] for index in output}
    inner = {x.upper(): WINDOWS[x] for x in sliding}
    inner |= {x: SIZES[x] for x in first + second if x not in output}

    def place(index: str, position: dict[str, int]) -> int:
        stride, dilation = steps.get(index, (1, 0))
        return stride * position[index] + dilation * position.get(index.upper(), 0)

    @functools.cache
    def terms(*where: int) -> list[tuple[list[int], list[int]]]:
        """The elements of the two inputs that meet in this element of the output."""
        rests = itertools.product(*map(range, inner.values()))
        positions = [dict(zip([*outer, *inner], where + rest, strict=True)) for rest in rests]
        return [
            ([place(k, own) for k in first], [own[k.upper() if k in steps else k] for k in second])
            for own in positions
        ]

    def reference(a: Any, b: Any, c: Any) -> Any:
        def element(*where: int) -> Any:
            total = at(c, where)
            for x, y in terms(*where):
                total = combine(total, at(a, x), at(b, y))
            return total

        return array(list(outer.values()), element)

    final = {index: size - 1 for index, size in (outer | inner).items()}
    a = tensor(*(place(index, final) + 1 for index in first))
    b, c = tensor(*(WINDOWS.get(k, SIZES[k]) for k in second)), tensor(*outer.values())
    attributes = ", ".join(
        f"{key} = dense<{[steps[index][k] for index in sliding]}> : tensor<{len(sliding)}xi64>"
        for k, key in enumerate(("strides", "dilations"))
        if has_steps
    )
    ins = "%a, %b, %one, %two : $A, $B, i32, i32" if is_quantized(name) else "%a, %b : $A, $B"
    body = f"""%one = arith.constant 1 : i32
               %two = arith.constant 2 : i32
               %r = linalg.{name} {{{attributes}}} ins({ins}) outs(%c : $C) -> $C"""
    return variants(f"linalg.{name}", f"{a}, {b}, {c} -> {c}", reference, body)


def is_quantized(name: str) -> bool:
    return name.endswith("_q") or name.startswith("quantized")


def products(table: dict[str, str]) -> Iterator[list[Case]]:
    for name, indices in table.items():
        if is_quantized(name):
            yield windowed(name, indices, lambda total, x, y: total + (x - 1) * (y - 2))
        else:
            yield windowed(name, indices, lambda total, x, y: total + x * y)


def pools() -> Iterator[list[Case]]:
    combiners: dict[str, Callable[[Any, Any, Any], Any]] = {
        "max": lambda total, x, _: max(total, x),
        "min": lambda total, x, _: min(total, x),
        "sum": lambda total, x, _: total + x,
    }
    for layout, kinds in POOLS.items():
        window = "".join(index for index in layout if index in WINDOWS)
        for kind in kinds:
            yield windowed(
                f"pooling_{layout}_{kind}", f"{layout},{window}->{layout}", combiners[kind]
            )


def with_maps(name: str) -> list[Case]:
    maps = ", ".join(f"affine_map<(i, j, k) -> ({own})>" for own in ("k, i", "j, k", "i, j"))
    return variants(
        f"linalg.{name} with maps",
        f"{tensor(3, 2)}, {tensor(4, 3)}, {tensor(2, 4)} -> {tensor(2, 4)}",
        lambda a, b, c: array(
            (2, 4), lambda i, j: c[i][j] + sum(a[k][i] * b[j][k] for k in range(3))
        ),
        f"%r = linalg.{name} indexing_maps = [{maps}] ins(%a, %b : $A, $B) outs(%c : $C) -> $C",
    )


def in_turn(*groups: Iterator[list[Case]]) -> list[Case]:
    return [case for k, both in enumerate(itertools.chain(*groups)) for case in one_of(both, k)]


NAMED = [
    *in_turn(elementwise(), products(CONTRACTIONS)),
    *with_maps("matmul"),
    *with_maps("contract"),
]
WINDOWED = in_turn(products(CONVOLUTIONS), pools())
