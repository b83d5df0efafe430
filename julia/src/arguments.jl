# Modes, and the marks that say which arguments have derivatives.

@enum Mode Reverse Forward

"`Const(x)`: an argument without a derivative."
struct Const{T}
    value::T
    # A type is passed as `Type{T}`, so that the function is specialized on it.
    Const(value) = new{Core.Typeof(value)}(value)
end

"`Active(x)`: in reverse mode, a float or an immutable struct of them. Its gradient is returned."
struct Active{T}
    value::T
end

"""
`Duplicated(x, dx)`: an argument with a shadow of the same type and shape. Reverse mode adds the
gradient to `dx`, and forward mode takes `dx` as the tangent.
"""
struct Duplicated{T}
    value::T
    shadow::T
    function Duplicated(value::T, shadow::S) where {T,S}
        T === S || throw(ArgumentError(
            "a $T needs a shadow of the same type, not a $S; make one with zero_shadow"))
        return new{T}(value, shadow)
    end
end

const Marked = Union{Const,Active,Duplicated}

"Values whose fields are no concern of a derivative."
const Opaque = Union{Type,Module,Symbol,AbstractString,Task,IO}

"Whether a `T` may hold floats, in itself or behind references."
Base.@assume_effects :foldable function may_hold_floats(@nospecialize(T), outer = ())
    T <: AbstractFloat && return true
    (T <: Opaque || T in outer) && return false
    T isa Union && return may_hold_floats(T.a, outer) || may_hold_floats(T.b, outer)
    isconcretetype(T) || return true
    parts = T <: Union{Array,Memory} ? (eltype(T),) : fieldtypes(T)
    return any(part -> may_hold_floats(part, (outer..., T)), parts)
end

"Whether a `T` has floats of its own, which a copy of it does not share."
Base.@assume_effects :foldable function has_floats_by_value(@nospecialize(T))
    T <: IEEEFloat && return true
    return isconcretetype(T) && !ismutabletype(T) && any(has_floats_by_value, fieldtypes(T))
end

describe(position) = position == 0 ? "the function" : "argument $position"

reject(position, message) = throw(ArgumentError("$(describe(position)) $message"))

"The mark of an argument, after checking that it makes sense in `mode`."
function checked(::Mode, x, position)
    position == 0 || !may_hold_floats(Core.Typeof(x)) ||
        reject(position, "holds floats; wrap it in Const, Active or Duplicated")
    return Const(x)
end

checked(::Mode, x::Const, position) = x

function checked(mode::Mode, x::Active{T}, position) where {T}
    mode == Reverse || reject(position, "is Active; forward mode takes Duplicated(x, dx)")
    isbitstype(T) || reject(position, "is a $T, which lives in memory; use Duplicated(x, dx)")
    has_floats_by_value(T) || reject(position, "is a $T, which has no gradient; pass a float")
    return x
end

function checked(mode::Mode, x::Duplicated{T}, position) where {T}
    may_hold_floats(T) || reject(position, "is a $T, which has no derivative; pass floats")
    mode == Reverse && has_floats_by_value(T) && reject(position,
        "is a $T, whose shadow cannot be changed; use Active(x), Duplicated(Ref(x), Ref(dx)) " *
        "or gradient")
    return x
end
