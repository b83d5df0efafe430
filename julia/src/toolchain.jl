# Runs enzyme-mlir-opt and Clang, and loads what they make.

"The program that the environment's `variable` names, or else the first of `candidates`."
function find_program(variable, candidates, remedy)
    chosen = get(ENV, variable, "")
    for candidate in (isempty(chosen) ? candidates : [chosen])
        path = Sys.which(candidate)
        path === nothing || return path
    end
    isempty(chosen) || error("$variable names $chosen, which is no program")
    error("cannot find $(candidates[1]); $remedy, or set $variable to its path")
end

find_tool() = find_program("ENZYME_MLIR_OPT",
    ["enzyme-mlir-opt", joinpath(@__DIR__, "..", "..", "build", "bin", "enzyme-mlir-opt")],
    "build it with ./dev build")

find_clang() = find_program("ENZYME_MLIR_CLANG", ["clang-22", "clang"], "install Clang 22")

"Whether `command` succeeds, and what it prints."
function capture(command::Cmd)
    output = IOBuffer()
    process = run(ignorestatus(command), devnull, output, output)
    return success(process), String(take!(output))
end

const USE_ARITHMETIC = "use ordinary arithmetic and Base's math functions there"
const LOST_IN_CONSTANT = r"stored in the constant argument"

"The tool's first message that has `pattern`, without its remedies, which are for C."
function as_exception(output, pattern, remedy)
    lines = split(output, '\n')
    start = findfirst(contains(pattern), lines)
    start === nothing && return ErrorException("enzyme-mlir-opt has failed:\n$output")
    notes = Iterators.takewhile(contains("note: "), lines[start+1:end])
    located = match.(r"^(?:error: |warning: )?([^:]+:\d+):\d+: ", [lines[start]; notes...])
    places = [m[1] for m in located if m !== nothing && !startswith(m[1], @__DIR__)]
    text = replace(lines[start], r"^.*?(error|warning): (.*?in function .*?\): )?" => "")
    return UnsupportedError(first(split(text, "; ")), remedy, places)
end

function differentiate(input, output)
    command = `$(find_tool()) $input --autodiff-pipeline --emit-llvm -o $output`
    succeeded, messages = capture(command)
    succeeded || throw(as_exception(messages, "error: ", USE_ARITHMETIC))
    if contains(messages, LOST_IN_CONSTANT)
        throw(UnsupportedError(
            "a value with a derivative is stored in a constant argument and read back",
            "pass that buffer, or the closure that holds it, as Duplicated(x, zero_shadow(x))",
            as_exception(messages, LOST_IN_CONSTANT, "").places))
    end
    isempty(messages) || @warn "enzyme-mlir-opt says:\n$messages"
end

function link(input, library)
    runtime = joinpath(@__DIR__, "runtime.cpp")
    wrapped = eachmatch(r"^(?:WRAP|PUT_OFF)\((\w+)"m, read(runtime, String))
    wraps = ["-Wl,--wrap=$(name[1])" for name in wrapped]
    succeeded, messages = capture(`$(find_clang()) --driver-mode=g++ -O3 -march=native -fPIC -shared
        -fno-math-errno -w $input $runtime $wraps -o $library`)
    succeeded || error("Clang cannot compile the derivative; ENZYME_MLIR_CLANG must name " *
                       "Clang 22:\n$messages")
end

"Compiles the request in `text`, and returns the address of `enzyme_julia_run`."
function build(text::String)
    kept = get(ENV, "ENZYME_MLIR_KEEP", "")
    folder = isempty(kept) ? mktempdir() : mktempdir(mkpath(kept); cleanup = false)
    try
        input, output, library = joinpath.(folder, ("request.ll", "derivative.ll", "derivative.so"))
        write(input, text)
        differentiate(input, output)
        link(output, library)
        return Libc.Libdl.dlsym(Libc.Libdl.dlopen(library), :enzyme_julia_run)
    finally
        isempty(kept) && rm(folder; recursive = true)
    end
end
