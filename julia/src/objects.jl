# Stand-ins for the small objects that Base allocates, or asks its runtime about.

"What a `Ref` holds. A broadcast makes one for each scalar such as the `2` of `x .^ 2`."
struct Fixed{T} <: Ref{T}
    value::T
end

Base.getindex(fixed::Fixed) = fixed.value

@inline fixed(x) = x
@inline fixed(x::Base.RefValue{T}) where {T} = Fixed{T}(x[])

Base.Experimental.@overlay OVERLAYS @inline Broadcast.Broadcasted(
    style::Broadcast.BroadcastStyle, f::F, arguments::Tuple,
) where {F} = Broadcast.Broadcasted(style, f, map(fixed, arguments), nothing)

@overlay function Base.reshape(x::Array, dimensions::Dims)
    all(>=(0), dimensions) && prod(widen, dimensions; init = Int128(1)) == length(x) ||
        fail_like(reshape, x, dimensions)
    return Base.ReshapedArray(x, dimensions, ())
end

# A symbol keeps its hash in its third word, so a `Dict` of them needs no call of the runtime.
@overlay Base.objectid(name::Symbol) = unsafe_load(Ptr{UInt}(pointer_from_objref(name)), 3)
