# Gathers the typed code that a call reaches, with all that cannot be differentiated cut off.

"""
The function that is differentiated. Each value is in a box of its own, so that all parameters are
pointers and a shadow is just another box.
"""
function entry(result::Base.RefValue{R}, f, arguments::Vararg{Any,N}) where {R,N}
    value = f[](map(getindex, arguments)...)
    R === Nothing || (result[] = value)
    return nothing
end

mutable struct Program
    const interpreter::Interpreter
    "What the boxes hold: the result, the function and its arguments."
    const types::Vector{Any}
    "The first is that of `entry`."
    const instances::Vector{CodeInstance}
    const sources::Vector{CodeInfo}
    "What each cut stands for."
    const sites::Vector{Union{ErrorPath,UnsupportedError}}
    "Whether anything but the result is written to memory."
    may_write::Bool
end

"The program of `entry` for boxes of these `types`."
function Program(types::Vector{Any}, world::UInt)
    program = Program(Interpreter(world), types, [], [], [], false)
    boxes = Tuple{(Base.RefValue{T} for T in types)...}
    match = Base._which(Base.signature_type(entry, boxes); world)
    add!(program, Compiler.specialize_method(match), String[])
    return program
end

"Whether no method or constant that `program` depends on is another in `world`."
is_current(program::Program, world) =
    program.instances[1].min_world <= world <= program.instances[1].max_world

"Adds `method` and its callees. It is called from `callers`."
function add!(program::Program, method::MethodInstance, callers::Vector{String})
    known = findfirst(instance -> instance.def === method, program.instances)
    known === nothing || return program.instances[known]
    instance = Compiler.typeinf_ext(program.interpreter, method, Compiler.SOURCE_MODE_NOT_REQUIRED)
    source = Compiler.typeinf_code(program.interpreter, method, true)
    instance isa CodeInstance && source isa CodeInfo ||
        throw(UnsupportedError("Julia cannot infer $method", STABILIZE, callers))
    edited = copy(source)
    push!(program.instances, instance)
    push!(program.sources, edited)
    cut!(program, Body(method, source), edited, callers)
    return instance
end

"Makes `edited`, a copy of `body`, stop wherever it would fail or do what is refused."
function cut!(program, body, edited, callers)
    code = body.source.code
    blocks = Compiler.compute_basic_blocks(code).blocks
    returning = returning_blocks(code, blocks)
    used = BitSet()
    for b in returning, i in blocks[b].stmts
        Compiler.foreachssa(value -> push!(used, value.id), code[i])
    end
    reached, pending = BitSet(1), BitSet(1)
    while !isempty(pending)
        b = popfirst!(pending)
        if !(b in returning)
            path = ErrorPath(body, blocks, b)
            stop!(program, edited, path.start:last(blocks[b].stmts), path,
                  [value => type_of(body, value) for value in path.inputs])
        elseif keep!(program, body, edited, blocks[b], used, callers)
            union!(pending, setdiff(blocks[b].succs, reached))
            union!(reached, pending)
        end
    end
end

"Adapts the statements of `block` up to the first that is refused. Returns whether none is."
function keep!(program, body, edited, block, used, callers)
    for i in block.stmts
        reason = refuse(body, i, i in used)
        if reason !== nothing
            error = UnsupportedError(reason..., [places_of(body, i); callers])
            start = max(i, first_after_phis(body.source.code, block))
            stop!(program, edited, start:last(block.stmts), error, [])
            return false
        end
        adapt!(program, body, edited, i, callers)
    end
    return true
end

function adapt!(program, body, edited, i, callers)
    statement = edited.code[i]
    statement isa Expr || return
    if statement.head === :invoke
        statement.args[1] = add!(program, callee_of(statement), [places_of(body, i); callers])
    elseif statement.head in (:gc_preserve_begin, :gc_preserve_end, :loopinfo)
        # No collection can start while a derivative runs, since it has no safepoint.
        edited.code[i] = nothing
    elseif statement.head === :foreigncall
        name = foreign_name(statement)
        program.may_write |= startswith(name, "mem")
        if occursin(SPECIAL_FUNCTIONS, name)
            statement.args[1], statement.args[5] = "extern $name", QuoteNode(:llvmcall)
        end
        resize!(statement.args, 5 + length(statement.args[3]))
    elseif stored_value(body, statement) !== nothing
        program.may_write |= edited !== program.sources[1] || statement.args[2] !== Argument(2)
    end
end

"Replaces `statements`, which end a block, by a throw of `inputs`, each a value with its type."
function stop!(program, edited, statements, site, inputs)
    push!(program.sites, site)
    function emit(statement, T)
        push!(edited.code, statement)
        push!(edited.ssavaluetypes, T)
        push!(edited.ssaflags, Compiler.IR_FLAG_NULL)
        return SSAValue(length(edited.code))
    end
    # The new code goes last, so that no statement changes its number.
    edited.code[statements] .= Ref(ReturnNode())
    edited.code[first(statements)] = GotoNode(length(edited.code) + 1)
    wrappers = [Some{T} for (_, T) in inputs]
    values = [emit(Expr(:new, W, value), W) for (W, (value, _)) in zip(wrappers, inputs)]
    Values = Tuple{wrappers...}
    all = emit(Expr(:call, tuple, values...), Values)
    stopped = emit(Expr(:new, Stopped{Values}, length(program.sites), all), Stopped{Values})
    emit(Expr(:call, throw, stopped), Union{})
    emit(ReturnNode(), Union{})
end
