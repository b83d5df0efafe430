# Makes shadows, and checks those that a caller has made.

"""
    zero_shadow(x)

A copy of `x` in which every float is zero, for use in `Duplicated`. Arrays that are one in `x` are
one in the copy. The shadow of a view is the same view of a new parent.
"""
zero_shadow(x) = isbits(x) ? zeroed(x, nothing) : zeroed(x, IdDict{Any,Any}())
zero_shadow(x::Array{<:IEEEFloat}) = zero(x)

zeroed(x::AbstractFloat, _) = zero(x)

function zeroed(x::Union{Array,Memory}, made)
    haskey(made, x) && return made[x]::typeof(x)
    shadow = made[x] = similar(x)
    for i in eachindex(x)
        isassigned(x, i) && (shadow[i] = zeroed(x[i], made))
    end
    return shadow
end

function zeroed(x::T, made) where {T}
    (x isa Opaque || !may_hold_floats(T)) && return isbits(x) ? x : deepcopy_data(x)
    ismutable(x) || return zeroed_fields(x, made)
    haskey(made, x) && return made[x]::T
    shadow = made[x] = ccall(:jl_new_struct_uninit, Any, (Any,), T)::T
    for i in 1:fieldcount(T)
        isdefined(x, i) || continue
        field = zeroed(getfield(x, i), made)
        # Unlike setfield!, this also sets a `const` field.
        ccall(:jl_set_nth_field, Cvoid, (Any, Csize_t, Any), shadow, i - 1, field)
    end
    return shadow
end

function zeroed_fields(x::T, made) where {T}
    isdefined(x, fieldcount(T)) &&
        return construct(T, ntuple(i -> zeroed(getfield(x, i), made), fieldcount(T)))
    # A constructor may leave out the last fields, as that of `Tridiagonal` does.
    fields = Any[zeroed(getfield(x, i), made) for i in 1:fieldcount(T) if isdefined(x, i)]
    return ccall(:jl_new_structv, Any, (Any, Ptr{Any}, UInt32), T, fields, length(fields))::T
end

deepcopy_data(x) = x isa Opaque ? x : deepcopy(x)

"A `T` with these fields, whatever its constructors do."
@generated construct(::Type{T}, fields::Tuple) where {T} = Expr(:splatnew, T, :fields)

"The addresses of some floats of an argument."
struct Span
    bytes::UnitRange{UInt}
    "How far these bytes are from their shadow, or it from them."
    distance::Union{UInt,Nothing}
    is_shadow::Bool
    position::Int
end

"Walks over arguments and their shadows."
mutable struct Survey
    const spans::Vector{Span}
    const seen::IdDict{Any,Any}
    position::Int
    "Whether a shadow that is not zero leaves open what the caller means."
    const needs_zeros::Bool
end

Survey(needs_zeros) = Survey(Span[], IdDict{Any,Any}(), 0, needs_zeros)

mismatch(survey, problem) =
    throw(DimensionMismatch("$(describe(survey.position)) $problem; make it with zero_shadow"))

function bytes_of(x::StridedArray{T}) where {T}
    start = UInt(pointer(x))
    isempty(x) && return start:start-1
    reaches = map((n, stride) -> (n - 1) * stride * Base.elsize(x), size(x), strides(x))
    low, high = sum(r -> min(r, 0), reaches; init = 0), sum(r -> max(r, 0), reaches; init = 0)
    return start+low:start+high+sizeof(T)-1
end

bytes_of(x) = UInt(pointer_from_objref(x)) .+ (0:sizeof(x)-1)

function note!(survey, x, shadow)
    bytes = bytes_of(x)
    isempty(bytes) && return
    distance = shadow === nothing ? nothing : first(bytes_of(shadow)) - first(bytes)
    push!(survey.spans, Span(bytes, distance, false, survey.position))
    shadow === nothing && return
    push!(survey.spans, Span(bytes_of(shadow), distance, true, survey.position))
    survey.needs_zeros && !is_zero(shadow) && reject(survey.position,
        "has a shadow that is not zero, and the function both writes to memory and returns a " *
        "float; pass seed = 0 if that float does not count, or else seed = 1")
end

"Whether the floats in `x` itself are zero."
is_zero(x::AbstractFloat) = iszero(x)
is_zero(x::StridedArray) = all(is_zero, x)
is_zero(x) = all(1:nfields(x)) do i
    !isdefined(x, i) || !has_floats_by_value(typeof(getfield(x, i))) || is_zero(getfield(x, i))
end

"Checks that `shadow` has the shape of `x`, and notes where both are. A constant has no shadow."
function visit!(survey, x::T, shadow) where {T}
    (x isa Opaque || !may_hold_floats(T)) && return
    shadow === nothing || check_shape(survey, x, shadow)
    isbitstype(T) && return
    x isa StridedArray && isbitstype(eltype(x)) && return note!(survey, x, shadow)
    if ismutable(x)
        get(survey.seen, x, survey) === shadow && return
        survey.seen[x] = shadow
    end
    visit_parts!(survey, x, shadow)
end

function visit_parts!(survey, x::Union{Array,Memory}, shadow)
    Base.isbitsunion(eltype(x)) && shadow !== nothing &&
        reject(survey.position, "has elements of type $(eltype(x)); convert them to one type")
    for i in eachindex(x)
        isassigned(x, i) || continue
        shadow === nothing || isassigned(shadow, i) || mismatch(survey, "has a shadow with gaps")
        visit_part!(survey, x[i], shadow === nothing ? nothing : Some(shadow[i]))
    end
end

function visit_parts!(survey, x::T, shadow) where {T}
    ismutable(x) && any(has_floats_by_value, fieldtypes(T)) && note!(survey, x, shadow)
    for i in 1:fieldcount(T)
        isdefined(x, i) || continue
        shadow === nothing || isdefined(shadow, i) || mismatch(survey, "has a shadow with gaps")
        other = shadow === nothing ? nothing : Some(getfield(shadow, i))
        visit_part!(survey, getfield(x, i), other)
    end
end

visit_part!(survey, x, ::Nothing) = visit!(survey, x, nothing)

function visit_part!(survey, x, shadow::Some)
    typeof(x) === typeof(shadow.value) ||
        mismatch(survey, "has a $(typeof(x)) where its shadow has a $(typeof(shadow.value))")
    visit!(survey, x, shadow.value)
end

check_shape(survey, x, shadow) = nothing

check_shape(survey, x::AbstractRange, shadow) =
    reject(survey.position, "holds a range of floats; collect it, or pass it as Const")

function check_shape(survey, x::AbstractArray, shadow)
    size(x) == size(shadow) ||
        mismatch(survey, "has an array of size $(size(x)) whose shadow has size $(size(shadow))")
    x isa Union{Array,Memory} && return
    # An element's shadow is found with the indices of the value.
    for i in 1:nfields(x)
        isdefined(x, i) && isdefined(shadow, i) || continue
        part, other = getfield(x, i), getfield(shadow, i)
        part isa AbstractArray && may_hold_floats(typeof(part)) && check_shape(survey, part, other)
        may_hold_floats(typeof(part)) || isequal(part, other) ||
            mismatch(survey, "has a view whose shadow is not the same view of its own parent")
    end
end

function check_overlap(a::Span, b::Span, may_write::Bool)
    if a.is_shadow != b.is_shadow
        shadow, value = a.is_shadow ? (a, b) : (b, a)
        reject(shadow.position,
            "has a shadow that shares memory with $(describe(value.position)); give it its own")
    end
    may_write && a.distance !== b.distance || return
    a.is_shadow && reject(b.position,
        "shares a shadow with $(describe(a.position)) but not a value, and the function writes " *
        "to memory; give it its own")
    # What is written under one name would be read under the other without its derivative.
    reject(b.position,
        "shares memory with $(describe(a.position)) but not a shadow, and the function writes " *
        "to memory; pass a copy, or both as Duplicated with one shadow")
end

"""
Throws unless the shadows of `arguments`, the first of which is the function, can be used.
`seeds_result` says that the result gets a seed that the caller has not asked for.
"""
function check_shadows(arguments::Tuple, may_write::Bool, seeds_result::Bool)
    is_plain(argument) = isbits(argument.value) && !(argument.value isa AbstractRange)
    all(is_plain, arguments) && return
    survey = Survey(may_write && seeds_result)
    foreach(arguments) do argument
        visit!(survey, argument.value, argument isa Duplicated ? argument.shadow : nothing)
        survey.position += 1
    end
    spans = sort!(survey.spans; by = span -> first(span.bytes))
    for (i, a) in enumerate(spans)
        later = Iterators.takewhile(b -> first(b.bytes) <= last(a.bytes), @view spans[i+1:end])
        foreach(b -> check_overlap(a, b, may_write), later)
    end
end
