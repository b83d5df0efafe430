# Says which statements of Julia's typed IR cannot be part of a derivative.

"The typed code of one method instance."
struct Body
    instance::MethodInstance
    source::CodeInfo
    static_parameters::Vector{Compiler.VarState}
end

Body(instance, source) = Body(instance, source, Compiler.sptypes_from_meth_instance(instance))

lattice_type(body, value) = Compiler.argextype(value, body.source, body.static_parameters)
type_of(body, value) = Compiler.widenconst(lattice_type(body, value))
"The function that `value` is, or `nothing` if that is not known."
function_of(body, value) = Compiler.singleton_type(lattice_type(body, value))

const STABILIZE = "make the function type-stable (see @code_warntype): pass global variables as " *
                  "arguments or make them const, and give fields concrete types"
const PREALLOCATE = "allocate it outside and pass it as Duplicated(buffer, zero(buffer)), or use " *
                    "a tuple, @views or an in-place operation"
const MOVE_OUT = "do that outside the differentiated function"

"The builtins that Julia compiles to plain loads and arithmetic."
const PLAIN_BUILTINS = Any[
    ===, <:, getfield, getglobal, isa, isdefined, isdefinedglobal, nfields, throw, tuple, typeof,
    typeassert, fieldtype, Core.compilerbarrier, Core.donotdelete, Core.ifelse, Core.sizeof,
    Core.memoryref_isassigned, Core.memoryrefget, Core.memoryrefnew, Core.memoryrefoffset,
]

"The functions of libm that Base lacks, and that packages reach with `ccall`."
const SPECIAL_FUNCTIONS = r"^(erfc?|[lt]gamma|[jy][01n])f?$"

"The foreign calls that Julia compiles without its runtime."
const INLINE_FOREIGN = r"^(extern |llvm\.|(jl_value_ptr|memmove|memcpy|memset)$)"

function foreign_name(call::Expr)
    target = call.args[1]
    Meta.isexpr(target, :call) && (target = target.args[2])
    target isa QuoteNode && (target = target.value)
    target isa Tuple && (target = target[1])
    return target isa Union{Symbol,String} ? String(target) : "a pointer"
end

"The value that `statement` writes to memory, if it is a store."
function stored_value(body, statement)
    Meta.isexpr(statement, :call) || return nothing
    f = function_of(body, statement.args[1])
    f === setfield! && return Some(statement.args[4])
    (f === Core.memoryrefset! || f === Core.Intrinsics.pointerset) && return Some(statement.args[3])
    return nothing
end

function refuse_call(body, call::Expr)
    f = function_of(body, call.args[1])
    stored = stored_value(body, call)
    if stored !== nothing
        # The garbage collector would not learn of the store, nor of the one in the shadow.
        T = type_of(body, something(stored))
        return all(isbitstype, Base.uniontypes(T)) ? nothing :
               ("cannot differentiate storing a $T in an array or a mutable struct",
                "copy its elements with .=, and do not resize arrays")
    end
    (f isa Core.IntrinsicFunction || any(plain -> plain === f, PLAIN_BUILTINS)) && return nothing
    f === Core.memorynew && return ("cannot differentiate the allocation of an array", PREALLOCATE)
    (f === Core.svec || f === Core._apply_iterate) &&
        return ("cannot differentiate splatting an array or a long tuple", "use a loop")
    f === invokelatest && (f = function_of(body, call.args[2]))
    name = f === nothing ? "a function that is not known" : string(f)
    is_stable = all(argument -> is_known(type_of(body, argument)), call.args)
    is_stable && return ("cannot differentiate a call of $name", MOVE_OUT)
    return ("cannot differentiate a dynamic call of $name", STABILIZE)
end

function refuse_foreign(call::Expr)
    name = foreign_name(call)
    (occursin(INLINE_FOREIGN, name) || occursin(SPECIAL_FUNCTIONS, name)) && return nothing
    startswith(name, "jl_alloc") && return ("cannot differentiate an allocation", PREALLOCATE)
    return ("cannot differentiate a ccall of $name", "write it in Julia, or $MOVE_OUT")
end

function refuse_new(body, T)
    ismutabletype(T) || return nothing
    # A `ccall` makes these for its arguments, and is the real obstacle.
    for call in filter(statement -> Meta.isexpr(statement, :foreigncall), body.source.code)
        takes_it = any(P -> P <: Ptr && T === Base.RefValue{eltype(P)}, call.args[3])
        takes_it && refuse_foreign(call) !== nothing && return refuse_foreign(call)
    end
    T === Core.Box && return ("cannot differentiate a closure that assigns to a captured variable",
                              "use a loop, or return the new value")
    return ("cannot differentiate the allocation of a $T", PREALLOCATE)
end

is_known(T) = all(member -> isconcretetype(member) || Base.isType(member), Base.uniontypes(T))

"The problem with statement `i` and its remedy, or `nothing`."
function refuse(body, i, is_used::Bool)
    statement = body.source.code[i]
    statement isa Union{Core.EnterNode,Core.UpsilonNode} &&
        return ("cannot differentiate try, catch or finally", MOVE_OUT)
    head = statement isa Expr ? statement.head : nothing
    T = type_of(body, SSAValue(i))
    reason = head === :call ? refuse_call(body, statement) :
             head === :foreigncall ? refuse_foreign(statement) :
             head === :new || head === :splatnew ? refuse_new(body, T) : nothing
    (reason !== nothing || head === :gc_preserve_begin) && return reason
    head === :invoke && !isdispatchtuple(callee_of(statement).specTypes) &&
        return ("cannot differentiate a call whose arguments have no known types", STABILIZE)
    is_used && !is_known(T) || return nothing
    what = statement isa GlobalRef ? "the global $(statement.name)" : "a value"
    return ("cannot differentiate code that uses $what of type $T", STABILIZE)
end

callee_of(call::Expr) =
    call.args[1] isa CodeInstance ? Compiler.get_ci_mi(call.args[1]) : call.args[1]::MethodInstance

"The calls in `body` that statement `i` was inlined through, the innermost first."
function places_of(body, i)
    scopes = Base.IRShow.buildLineInfoNode(body.source.debuginfo, body.instance, i)
    filter!(scope -> !startswith(String(scope.file), @__DIR__), scopes)
    return ["$(Base.IRShow.method_name(s)) at $(s.file):$(s.line)" for s in reverse(scopes)]
end
