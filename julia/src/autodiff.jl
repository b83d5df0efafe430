# The entry points, and the derivatives that this session has compiled.

struct Derivative
    "This also keeps alive the objects whose addresses are in the code."
    program::Program
    address::Ptr{Cvoid}
    "The type of the box for the result."
    Result::Type
end

const DERIVATIVES = Base.Lockable(Dict{Tuple{Mode,DataType},Derivative}())

apply(f, arguments...) = f(arguments...)

"What `types[1]` returns for arguments of the other `types`."
inferred_result(types, world) =
    Base.infer_return_type(apply, Tuple{types...}; world, interp = Interpreter(world))

"The type of what is kept of the result. An array that is returned is an argument already."
function result_type(types::Vector{Any}, world)
    R = inferred_result(types, world)
    R === Union{} && return Nothing
    all(isbitstype, Base.uniontypes(R)) && (isconcretetype(R) || !may_hold_floats(R)) &&
        return isconcretetype(R) ? R : Nothing
    isconcretetype(R) || throw(UnsupportedError(
        "the function may return any $R for arguments of types ($(join(types[2:end], ", ")))",
        "start sums at zero(T) and $STABILIZE"))
    has_floats_by_value(R) && throw(UnsupportedError(
        "the function returns a $R, which holds both floats and references",
        "return only the floats"))
    return Nothing
end

function compile(mode::Mode, marks::DataType, world::UInt)
    types = Any[mark.parameters[1] for mark in fieldtypes(marks)]
    Result = result_type(types, world)
    program = Program(Any[Result; types], world)
    has_shadow = [has_floats_by_value(Result); [!(mark <: Const) for mark in fieldtypes(marks)]]
    return Derivative(program, build(request_module(program, mode, has_shadow)), Result)
end

function find_derivative(mode::Mode, marks::DataType)
    world = Base.tls_world_age()
    return lock(DERIVATIVES) do known
        derivative = get(known, (mode, marks), nothing)
        derivative !== nothing && is_current(derivative.program, world) && return derivative
        return known[(mode, marks)] = compile(mode, marks, world)
    end
end

"The exception for what one of the derivative's own checks has printed."
function failed_check(message)
    contains(message, "out of memory") && return OutOfMemoryError()
    problem = match(r"^EnzymeMLIR: (?:\S+:\d+: )?([^;\n]*)", message)[1]
    places = [m[1] for m in eachmatch(r"(?:^EnzymeMLIR:|called from) (.+?:\d+)", message)]
    return UnsupportedError(problem, USE_ARITHMETIC, filter(!startswith(@__DIR__), places))
end

is_failed_check(error) = error isa ErrorException && startswith(error.msg, "EnzymeMLIR: ")

function call(derivative::Derivative, boxes::Vector{Any})
    failure = try
        return ccall(derivative.address, Cvoid, (Ptr{Any},), boxes)
    catch error
        error isa Stopped || is_failed_check(error) || rethrow()
        error
    end
    failure isa Stopped || throw(failed_check(failure.msg))
    resume(derivative.program.sites[failure.site], failure.values)
end

"The boxes of the result and its shadow, which starts as `seed` if there is one."
function result_boxes(::Type{R}, mode::Mode, seed) where {R}
    has_floats_by_value(R) || seed === nothing || throw(ArgumentError(
        "the function returns no floats, so it takes no seed; put it in the shadow of its output"))
    result, shadow = Base.RefValue{R}(), Base.RefValue{R}()
    GC.@preserve shadow Libc.memset(pointer_from_objref(shadow), 0, sizeof(R))
    if mode == Reverse && has_floats_by_value(R)
        R <: IEEEFloat || seed !== nothing || throw(ArgumentError(
            "the function returns a $R; pass a seed of that type, or return one float"))
        shadow[] = something(seed, 1)
    end
    return result, shadow
end

box(argument::Union{Const{T},Duplicated{T}}) where {T} = Base.RefValue{T}(argument.value)
shadow_box(::Const) = nothing
shadow_box(argument::Duplicated{T}) where {T} = Base.RefValue{T}(argument.shadow)

"Runs a derivative. Returns the result, its shadow, and what the arguments' shadows have become."
function execute(derivative, ::Type{R}, mode, arguments::Tuple, seed) where {R}
    # A function that ends with `y[n] = ...` returns that float by accident.
    seeds_result = mode == Reverse && R <: IEEEFloat && seed === nothing
    check_shadows(arguments, derivative.program.may_write, seeds_result)
    result, result_shadow = result_boxes(R, mode, seed)
    boxes = has_floats_by_value(R) ? Any[result, result_shadow] : Any[result]
    shadows = map(shadow_box, arguments)
    foreach(arguments, shadows) do argument, shadow
        push!(boxes, box(argument))
        shadow === nothing || push!(boxes, shadow)
    end
    call(derivative, boxes)
    tangent = has_floats_by_value(R) ? result_shadow[] : nothing
    return result[], tangent, map(shadow -> shadow === nothing ? nothing : shadow[], shadows)
end

with_shadow(argument::Active) = Duplicated(argument.value, zero_shadow(argument.value))
with_shadow(argument) = argument

"""
    autodiff(Reverse, f, arguments...; seed = 1) -> (; value, gradients)
    autodiff(Forward, f, arguments...) -> (; value, tangent)

Calls `f` and differentiates the call. Each argument that holds floats is wrapped in `Const`,
`Active` or `Duplicated`, and so may `f` be. `gradients` has an entry for each argument, which is
`nothing` unless it is `Active`.

In reverse mode the shadow of an array that `f` overwrites is a seed, which is used up. If `f`
writes to memory and returns a float, and a shadow is not zero, `seed` must be given.
"""
function autodiff(mode::Mode, f::F, arguments::Vararg{Any,N}; seed = nothing) where {F,N}
    mode == Reverse || seed === nothing || throw(ArgumentError("forward mode takes no seed"))
    f isa Active && reject(0, "cannot be Active; pass what it captures as arguments")
    marked = ntuple(i -> checked(mode, i == 1 ? f : arguments[i-1], i - 1), Val(N + 1))
    paired = map(with_shadow, marked)
    derivative = find_derivative(mode, typeof(paired))
    value, tangent, shadows = execute(derivative, derivative.Result, mode, paired, seed)
    mode == Forward && return (; value, tangent)
    gradients = map((argument, shadow) -> argument isa Active ? shadow : nothing, marked, shadows)
    return (; value, gradients = Base.tail(gradients))
end

"""
    gradient(f, arguments...) -> Tuple

The gradient of `f`, which returns one float, in each argument. That is `nothing` for an argument
that is wrapped in `Const` or holds no floats.
"""
function gradient(f::F, arguments::Vararg{Any,N}) where {F,N}
    mark(x::Marked) = with_shadow(x)
    mark(x) = may_hold_floats(Core.Typeof(x)) ? Duplicated(x, zero_shadow(x)) : Const(x)
    paired = (f isa Marked ? with_shadow(f) : Const(f), map(mark, arguments)...)
    derivative = find_derivative(Reverse, typeof(paired))
    derivative.Result <: IEEEFloat || explain_result(paired)
    seed = derivative.Result <: IEEEFloat ? 1 : nothing
    return Base.tail(last(execute(derivative, derivative.Result, Reverse, paired, seed)))
end

"A function that is sure to throw has no result either, and then its exception says more."
function explain_result(arguments)
    types = map(argument -> Core.Typeof(argument.value), arguments)
    R = inferred_result(types, Base.tls_world_age())
    R === Union{} && return
    remedy = R <: Number && !has_floats_by_value(R) ? "pass Float64 or Float32 arguments" :
             "use autodiff with a seed"
    throw(ArgumentError("gradient needs a function that returns one float, not a $R; $remedy"))
end
