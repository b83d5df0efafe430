# Code that is sure to throw allocates and formats text, which a derivative cannot do. So it is cut
# off: the derivative hands over the values that it needs and unwinds, and then it is interpreted.

"What a derivative throws at a cut. Each value is in a `Some`, so that a union needs no box."
mutable struct Stopped{Values<:Tuple}
    const site::Int
    const values::Values
end

"The code from statement `start` of `body` on, which never returns."
struct ErrorPath
    body::Body
    start::Int
    inputs::Vector{Union{SSAValue,Argument}}
end

"The blocks that can be reached from `starts` along `edges`, which is `:succs` or `:preds`."
function closure(blocks, starts, edges::Symbol)
    found = BitSet(starts)
    pending = collect(found)
    while !isempty(pending)
        for next in getfield(blocks[pop!(pending)], edges)
            next == 0 || next in found || (push!(found, next); push!(pending, next))
        end
    end
    return found
end

function returning_blocks(code, blocks)
    returns(block) = (last = code[block.stmts[end]]; last isa ReturnNode && isdefined(last, :val))
    return closure(blocks, findall(returns, blocks), :preds)
end

"The first statement of `block` after its phi nodes."
function first_after_phis(code, block)
    return something(findlast(i -> code[i] isa PhiNode, block.stmts), 0) + first(block.stmts)
end

function ErrorPath(body, blocks, entry::Int)
    code = body.source.code
    start = first_after_phis(code, blocks[entry])
    inside = BitSet(i for b in closure(blocks, entry, :succs) for i in blocks[b].stmts)
    used = Any[]
    for i in inside
        statement = code[i]
        if statement isa PhiNode
            append!(used, statement.values[k] for (k, edge) in enumerate(statement.edges)
                    if edge in inside && isassigned(statement.values, k))
        elseif !Meta.isexpr(statement, (:gc_preserve_begin, :gc_preserve_end))
            foreach(use -> push!(used, use[]), Compiler.userefs(statement))
        end
    end
    setdiff!(inside, first(blocks[entry].stmts):start-1)
    is_input(value) = value isa Argument || (value isa SSAValue && !(value.id in inside))
    return ErrorPath(body, start, unique(filter(is_input, used)))
end

operand(known, value::Union{SSAValue,Argument}) = known[value]
operand(_, value::QuoteNode) = value.value
operand(_, value::GlobalRef) = getglobal(value.mod, value.name)
operand(_, value) = value

evaluate(known, statement::PiNode) = operand(known, statement.val)
evaluate(known, statement) = operand(known, statement)

function evaluate(known, statement::Expr)
    head, parts = statement.head, statement.args
    values(range) = Any[operand(known, part) for part in parts[range]]
    if head === :call || head === :invoke
        f, arguments... = values((head === :call ? 1 : 2):length(parts))
        return f(arguments...)
    elseif head === :new || head === :splatnew
        return Core.eval(Main, Expr(head, map(QuoteNode, values(eachindex(parts)))...))
    elseif head === :foreigncall
        arguments = map(QuoteNode, values(6:5+length(parts[3])))
        return Core.eval(Main, Expr(head, parts[1:5]..., arguments...))
    end
    return head === :boundscheck ? true : nothing
end

"Sets the phi nodes that start at statement `i`, all at once, and returns the statement after them."
function enter!(known, code, from, i)
    chosen = Pair{SSAValue,Any}[]
    while code[i] isa Union{PhiNode,Nothing}
        phi = code[i]
        k = phi === nothing ? nothing : findfirst(==(from), phi.edges)
        if k !== nothing && isassigned(phi.values, k)
            push!(chosen, SSAValue(i) => operand(known, phi.values[k]))
        end
        i += 1
    end
    merge!(known, Dict(chosen))
    return i
end

"Whether `statement` reports that there is no method for arguments that have one."
function is_false_alarm(known, statement)
    Meta.isexpr(statement, :call) || return false
    f, arguments... = Any[operand(known, part) for part in statement.args]
    return f === Core.throw_methoderror && applicable(arguments...)
end

"Runs what the derivative has left undone, which throws."
function resume(path::ErrorPath, values)
    known = Dict{Any,Any}(zip(path.inputs, map(some -> some.value, values)))
    code, i = path.body.source.code, path.start
    while !(code[i] isa ReturnNode || is_false_alarm(known, code[i]))
        statement, next = code[i], i + 1
        if statement isa GotoNode
            next = statement.label
        elseif statement isa GotoIfNot
            operand(known, statement.cond) || (next = statement.dest)
        elseif !(statement isa Core.EnterNode)
            known[SSAValue(i)] = evaluate(known, statement)
        end
        i = enter!(known, code, i, next)
    end
    # Base's own methods have run, and only these two return another type than their overlays.
    throw(UnsupportedError(
        "cannot differentiate code that needs an Array from reshape or vec, which give a view here",
        "let it accept any AbstractArray", places_of(path.body, i - (code[i] isa ReturnNode))))
end

resume(error::UnsupportedError, _) = throw(error)
