# Loops in place of calls of C and BLAS. They take no shortcut for a factor of 0 or 1, which would
# lose the derivative in that factor.

@overlay function Base.unsafe_copyto!(to::MemoryRef{T}, from::MemoryRef{T}, n) where {T}
    isbitstype(T) || return invokelatest(unsafe_copyto!, to, from, n)::typeof(to)
    if UInt(pointer(to)) <= UInt(pointer(from))
        foreach(i -> @inbounds(memoryref(to, i)[] = memoryref(from, i)[]), 1:Int(n))
    else
        foreach(i -> @inbounds(memoryref(to, i)[] = memoryref(from, i)[]), Int(n):-1:1)
    end
    return to
end

const Dense = StridedArray{<:Float}
const Scalar = Union{Real,Complex}
const Numbers = AbstractArray{<:Scalar}
const Strided = StridedVecOrMat{<:Scalar}
const Factor = Union{Strided,(W{<:Scalar,<:Strided} for W in
                              (Adjoint, Transpose, Symmetric, Hermitian))...}

@overlay BLAS.nrm2(x::Dense) = LinearAlgebra.generic_norm2(x)
@overlay BLAS.asum(x::Dense) = sum(abs, x)

@overlay function LinearAlgebra.dot(x::Dense, y::Dense)
    length(x) == length(y) || fail_like(LinearAlgebra.dot, x, y)
    total = zero(promote_type(eltype(x), eltype(y)))
    for i in 1:length(x)
        @inbounds total += x[i] * y[i]
    end
    return total
end

@overlay function LinearAlgebra.dot(
    x::AbstractVector{<:Number}, A::AbstractMatrix{<:Number}, y::AbstractVector{<:Number},
)
    (axes(x, 1), axes(y, 1)) == axes(A) || fail_like(LinearAlgebra.dot, x, A, y)
    total = zero(promote_type(eltype(x), eltype(A), eltype(y)))
    for j in axes(A, 2), i in axes(A, 1)
        @inbounds total += conj(x[i]) * A[i, j] * y[j]
    end
    return total
end

"`β * y`, where as in BLAS a zero `β` overwrites even a NaN."
@inline scaled(β, y) = iszero(β) && !isfinite(y) ? zero(y) : β * y

@overlay function LinearAlgebra.axpby!(α::Scalar, x::Numbers, β::Scalar, y::Numbers)
    length(x) == length(y) || fail_like(LinearAlgebra.axpby!, α, x, β, y)
    for (i, j) in zip(eachindex(x), eachindex(y))
        @inbounds y[j] = α * x[i] + scaled(β, y[j])
    end
    return y
end

@overlay LinearAlgebra.axpy!(α::Scalar, x::Numbers, y::Numbers) =
    LinearAlgebra.axpby!(α, x, true, y)

@overlay function LinearAlgebra.rmul!(x::Dense, α::Real)
    for i in eachindex(x)
        @inbounds x[i] *= α
    end
    return x
end

@overlay LinearAlgebra.lmul!(α::Real, x::Dense) = LinearAlgebra.rmul!(x, α)

"""
An `α` or `β` of `mul!` that never admits to being 0 or 1. Nor does BLAS take it, so each kind of
matrix multiplies with its own loops in Julia.
"""
struct Scale{T} <: Number
    value::T
    Scale(value::Scalar) = new{typeof(value)}(value)
end

Base.iszero(::Scale) = false
Base.isone(::Scale) = false
Base.isreal(scale::Scale) = scale.value isa Real
Base.conj(scale::Scale) = Scale(conj(scale.value))
Base.:*(scale::Scale, x::Scalar) = scaled(scale.value, x)
Base.:*(x::Scalar, scale::Scale) = scale * x
# LinearAlgebra asks so whether the factors have the type of the elements.
Base.promote(α::Scale, β::Scalar, element::Scalar) = (α, β, element)

const Operand = Union{AbstractArray,Scalar,LinearAlgebra.UniformScaling}

@overlay LinearAlgebra.mul!(C::AbstractArray, A::Operand, B::Operand, α::Scalar, β::Scalar) =
    LinearAlgebra.mul!(C, A, B, Scale(α), Scale(β))

@overlay function LinearAlgebra.mul!(C::Strided, A::Factor, B::Factor, α::Scale, β::Scale)
    (size(A, 2), size(C, 1), size(C, 2)) == (size(B, 1), size(A, 1), size(B, 2)) ||
        fail_like(LinearAlgebra.mul!, C, A, B, α.value, β.value)
    !isempty(C) && (C === A || C === B) &&
        throw(ArgumentError("the output of mul! must not be one of its factors"))
    return multiply!(C, A, B, α, β)
end

# The product of all other matrices. Base's skips the zeros of `B`.
@overlay LinearAlgebra._generic_matmatmul_nonadjtrans!(C, A, B, α, β) = multiply!(C, A, B, α, β)

@inline function multiply!(C, A, B, α, β)
    @inbounds for j in axes(C, 2)
        for i in axes(C, 1)
            C[i, j] *= β
        end
        for k in axes(A, 2)
            factor = B[k, j] * α
            for i in axes(C, 1)
                C[i, j] += A[i, k] * factor
            end
        end
    end
    return C
end
