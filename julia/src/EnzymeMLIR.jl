"""
Derivatives of type-stable Julia functions that do not allocate, made from their LLVM IR by
`enzyme-mlir-opt`. See [`gradient`](@ref) and [`autodiff`](@ref).
"""
module EnzymeMLIR

using Base: IEEEFloat
using Core: Argument, CodeInfo, CodeInstance, GotoIfNot, GotoNode, MethodInstance
using Core: PhiNode, PiNode, ReturnNode, SSAValue
using LinearAlgebra: LinearAlgebra, BLAS, Adjoint, Hermitian, Symmetric, Transpose

export Active, Const, Duplicated, Forward, Reverse, UnsupportedError
export autodiff, gradient, zero_shadow

# The compiler's interfaces change with each minor version.
v"1.12-" <= VERSION < v"1.13-" || error("EnzymeMLIR needs Julia 1.12, and this is $VERSION")
const Compiler = Base.Compiler

include("errors.jl")
include("arguments.jl")
include("shadows.jl")
include("inference.jl")
include("math.jl")
include("arrays.jl")
include("objects.jl")
include("refusals.jl")
include("error_paths.jl")
include("program.jl")
include("llvm.jl")
include("request.jl")
include("toolchain.jl")
include("autodiff.jl")

# Compiling Julia's compiler for our interpreter takes many seconds, so it is done only once.
if Base.generating_output()
    let sample(x, p) = sum(i -> log(x[i]) * p^2.5, eachindex(x))
        types = Any[Float64, typeof(sample), Vector{Float64}, Float64]
        program = Program(types, Base.get_world_counter())
        request_module(program, Reverse, [true, false, true, true])
    end
    precompile(find_derivative, (Mode, DataType))
    precompile(call, (Derivative, Vector{Any}))
    precompile(visit!, (Survey, Vector{Float64}, Vector{Float64}))
end

end
