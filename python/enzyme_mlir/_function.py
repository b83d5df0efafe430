"""A loaded function, and its derivatives on NumPy's arrays."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._arrays import Arrays, Derivatives, Slot, present, present_blocks
from ._declaration import Parameter
from ._jacobian import jacobian
from ._kernel import Sizes
from ._loaded import Loaded

if TYPE_CHECKING:
    from mindspore.nn import Cell
    from torch.nn import Module


class Function:
    """What `load` returns. Calling it gives the outputs: one value, or a tuple of several.

    Its arguments are the inputs and constants, and the sizes that no shape reveals. Derivatives are
    with respect to every `in` and `inout` argument, unless `wrt` selects some. Tangents, seeds and
    gradients come as outputs do: one value, or a tuple. Integer outputs have none.
    """

    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._kernel, self._wrt = loaded, loaded.kernel, loaded.wrt
        self._signature = signature = loaded.signature
        self._varied = [signature.inputs[index] for index in loaded.wrt]
        self._active_outputs = [signature.outputs[index] for index in loaded.kernel.active_outputs]
        self._slots = [
            (position, Slot(signature, p).take, p.column_major)
            for position, p in zip(signature.input_positions, signature.inputs, strict=True)
        ]
        self._tangent_slots = Derivatives(signature, "tangent", self._varied)
        self._seed_slots = Derivatives(signature, "seed", self._active_outputs)
        self._unit_seed: Arrays = []

    @property
    def declaration(self) -> str:
        """With the types that the source has."""
        return self._loaded.declaration

    def __repr__(self) -> str:
        return f"<enzyme_mlir.Function {self.declaration}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._loaded,)

    def wrt(self, *names: str) -> "Function":
        """The same function, whose derivatives are with respect to these inputs, in this order."""
        active = {self._kernel.inputs[index].name: index for index in self._kernel.active_inputs}
        if not names or len(set(names)) < len(names) or not all(name in active for name in names):
            raise ValueError(
                f"{self._signature.function}: wrt takes one or more of ({', '.join(active)}), "
                f"each once, but got {names}"
            )
        return Function(replace(self._loaded, wrt=tuple(active[name] for name in names)))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return present(self._kernel(*self._bind(args, kwargs)), self._signature.outputs)

    def grad(self, /, *args: Any, **kwargs: Any) -> Any:
        """The gradient of a function with one real output, which is a scalar."""
        seed = self._scalar_seed("grad")
        sizes, inputs = self._bind(args, kwargs)
        return present(self._kernel.vjp(self._wrt)(sizes, inputs + seed), self._varied)

    def value_and_grad(self, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        """Both from one run, as `scipy.optimize.minimize(..., jac=True)` wants them."""
        seed = self._scalar_seed("value_and_grad")
        sizes, inputs = self._bind(args, kwargs)
        return self._split(self._kernel.vjp(self._wrt, True)(sizes, inputs + seed), self._varied)

    def jvp(self, /, *args: Any, tangents: Any, **kwargs: Any) -> tuple[Any, Any]:
        """The outputs, and their tangents in the direction `tangents`. Uses forward mode."""
        self._require_derivative()
        sizes, inputs = self._bind(args, kwargs)
        inputs += self._tangents(tangents, inputs)
        return self._split(self._kernel.jvp(self._wrt, True)(sizes, inputs), self._active_outputs)

    def vjp(self, /, *args: Any, seeds: Any, **kwargs: Any) -> tuple[Any, Any]:
        """The outputs, and the gradient of their inner product with `seeds`. Uses reverse mode."""
        self._require_derivative()
        sizes, inputs = self._bind(args, kwargs)
        inputs += self._seeds(seeds, sizes)
        return self._split(self._kernel.vjp(self._wrt, True)(sizes, inputs), self._varied)

    def pullback(self, /, *args: Any, **kwargs: Any) -> tuple[Any, Callable[[Any], Any]]:
        """The outputs, and a function from seeds to gradients, whose first call uses their tape."""
        self._require_derivative()
        sizes, inputs = self._bind(args, kwargs)
        # The caller may change the arguments before the sweep.
        inputs = [array.copy() for array in inputs]
        outputs, recorder = self._kernel.new_outputs(sizes), self._kernel.recorder(self._wrt)
        tape = recorder.record(sizes, inputs, outputs, inputs) if recorder else None
        if not tape:
            self._kernel.run(sizes, inputs, outputs)

        def pull(seeds: Any) -> Any:
            arrays, again = self._seeds(seeds, sizes), self._kernel.vjp(self._wrt)
            gradients = again.new_outputs(sizes)
            if not (tape and tape.sweep(arrays, gradients)):
                again.run(sizes, inputs + arrays, gradients)
            return present(gradients, self._varied)

        return present(outputs, self._signature.outputs), pull

    def jacobian(
        self, /, *args: Any, mode: Literal["forward", "reverse"] | None = None, **kwargs: Any
    ) -> Any:
        """Has the axes of the output, then those of the input. Several are `[output][input]`."""
        self._require_derivative()
        if mode not in ("forward", "reverse", None):
            raise ValueError(f"mode must be 'forward' or 'reverse', but is {mode!r}")
        blocks = jacobian(self._kernel, *self._bind(args, kwargs), self._wrt, mode)
        return present_blocks(blocks, self._active_outputs, self._varied)

    def hessian(self, /, *args: Any, **kwargs: Any) -> Any:
        """The Jacobian of the gradient."""
        seed = self._scalar_seed("hessian")
        sizes, inputs = self._bind(args, kwargs)
        blocks = jacobian(self._kernel.vjp(self._wrt), sizes, inputs + seed, self._wrt, None)
        return present_blocks(blocks, self._varied, self._varied)

    def hvp(self, first: Any, direction: Any, /, *rest: Any, **kwargs: Any) -> Any:
        """The Hessian times `direction`, which follows the first argument as in SciPy's `hessp`."""
        seed = self._scalar_seed("hvp")
        sizes, inputs = self._bind((first, *rest), kwargs)
        inputs += self._tangents(direction, inputs)
        # Reverse over forward is the faster order, by up to four times.
        kernel = self._kernel.jvp(self._wrt).vjp(self._wrt)
        return present(kernel(sizes, inputs + seed), self._varied)

    def torch(self, *, tape: bool = True) -> "Module":
        """A layer for PyTorch. Without `tape`, backward runs the function again instead."""
        require("torch")
        from ._torch import Layer

        return Layer(self._loaded, tape)

    def jax(self, *, tape: bool = True) -> Callable[..., Any]:
        """A function for JAX's transformations. Without `tape`, a gradient runs it again."""
        require("jax")
        from ._jax import Layer

        return Layer(self._loaded, tape)

    def tensorflow(self, *, tape: bool = True) -> Callable[..., Any]:
        """A function of tensors. Without `tape`, backward runs the function again instead."""
        require("tensorflow")
        from ._tensorflow import TensorFunction

        return TensorFunction(self._loaded, tape)

    def mindspore(self, *, tape: bool = True) -> "Cell":
        """A cell for MindSpore. Without `tape`, backward runs the function again instead."""
        require("mindspore")
        from ._mindspore import FunctionCell

        return FunctionCell(self._loaded, tape)

    def _bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Sizes, Arrays]:
        """Does what `Signature.bind` does, but faster."""
        signature = self._signature
        values = signature.arrange(args, kwargs)
        arrays: Arrays = []
        shapes: list[Sizes] = []
        for position, take, is_transposed in self._slots:
            array = take(values[position])
            arrays.append(array)
            shapes.append(array.shape[::-1] if is_transposed else array.shape)
        given = signature.given_sizes(values) if signature.size_positions else ()
        return signature.known_sizes(shapes, given), arrays

    def _split(self, arrays: Arrays, derived: list[Parameter]) -> tuple[Any, Any]:
        outputs = self._signature.outputs
        return present(arrays, outputs), present(arrays, derived, len(outputs))

    def _require_derivative(self) -> None:
        if not self._wrt or not self._active_outputs:
            lack = "real output" if self._wrt else "parameter that is declared as 'in' or 'inout'"
            raise TypeError(f"{self._signature.function} has no derivative: it has no {lack}")

    def _scalar_seed(self, method: str) -> Arrays:
        if not self._unit_seed:
            self._require_derivative()
            output, *others = self._active_outputs
            if others or output.shape:
                raise TypeError(
                    f"{method} needs one real output that is a scalar, unlike {self.declaration}; "
                    "use vjp or jacobian"
                )
            self._unit_seed = [np.ones((), output.dtype)]
        return self._unit_seed

    def _tangents(self, given: Any, inputs: Arrays) -> Arrays:
        return self._tangent_slots.take(given, [inputs[index].shape for index in self._wrt])

    def _seeds(self, given: Any, sizes: Sizes) -> Arrays:
        layouts = self._kernel.output_layouts(sizes)
        return self._seed_slots.take(given, [layouts[i][0] for i in self._kernel.active_outputs])


def require(framework: str) -> None:
    if not importlib.util.find_spec(framework):
        remedy = f"pip install 'enzyme-mlir[{framework}]'"
        raise ModuleNotFoundError(f"{framework} is missing; run: {remedy}", name=framework)
