target_sources(EnzymeMLIR PRIVATE
  Differentiate.cpp
  Names.cpp
  Reporter.cpp
  Trace.cpp
  Copy/AfterMarks.cpp
  Copy/CallTargets.cpp
  Copy/Classes.cpp
  Copy/Copy.cpp
  Copy/IndirectCalls.cpp
  Copy/LineTables.cpp
  Device/Libdevice.cpp
  Device/Operands.cpp
  Device/Restrict.cpp
  Device/Shuffles.cpp
  Device/TapeBuffers.cpp
  Engine/Diagnostics.cpp
  Engine/Engine.cpp
  Engine/LinkBack.cpp
  Engine/Locations.cpp
  Engine/PrivateGlobals.cpp
  Engine/Remarks.cpp
  Exceptions/ErrorPaths.cpp
  Exceptions/Exceptions.cpp
  Exceptions/HostCopies.cpp
  Exceptions/LandingPads.cpp
  Exceptions/Mirror.cpp
  Exceptions/Unwind.cpp
  Fortran/Accesses.cpp
  Fortran/Descriptors.cpp
  Fortran/Expand.cpp
  Fortran/Facts.cpp
  Fortran/Forms.cpp
  Fortran/Intrinsics.cpp
  Fortran/Loans.cpp
  Fortran/Overlaps.cpp
  Fortran/Ownership.cpp
  Fortran/Smoothing.cpp
  Fortran/Specialize.cpp
  Fortran/Staging.cpp
  Fortran/Steps.cpp
  Fortran/TypeInfo.cpp
  LTO/Deferred.cpp
  LTO/NewFunctions.cpp
  LTO/Originals.cpp
  LTO/Snapshot.cpp
  LTO/Unprotected.cpp
  Registrations/ParameterAccess.cpp
  Registrations/Registrations.cpp
  Registrations/RuleAdapters.cpp
  Registrations/StandIns.cpp
  Requests/Aliases.cpp
  Requests/Bind.cpp
  Requests/Builtins.cpp
  Requests/PackedFloats.cpp
  Requests/Record.cpp
  Requests/Request.cpp
  Requests/Resolve.cpp
  Requests/Shadows.cpp
  Requests/Signature.cpp
  Requests/Tapes.cpp
  Requests/Unmerge.cpp
  Requests/Wrappers.cpp
  Rust/Build.cpp
  Rust/Captures.cpp
  Rust/Formatting.cpp
  Rust/Library.cpp
  Rust/Passes.cpp
  Rust/Symbols.cpp
  Rust/Vtables.cpp
  Rust/Wording.cpp
  Rust/Words.cpp
  Simplify/Addresses.cpp
  Simplify/ByteLoops.cpp
  Simplify/FloatPairs.cpp
  Simplify/InlineBudget.cpp
  Simplify/Lanes.cpp
  Simplify/Mantissas.cpp
  Simplify/Marks.cpp
  Simplify/MixedWords.cpp
  Simplify/Models.cpp
  Simplify/NamedScopes.cpp
  Simplify/RolledLoops.cpp
  Simplify/Scanf.cpp
  Simplify/Shield.cpp
  Simplify/ShortLoops.cpp
  Simplify/Simplify.cpp
  Simplify/Unions.cpp
  Simplify/Variadics.cpp
  Simplify/WideResults.cpp
  Simplify/X86Intrinsics.cpp
  Types/Layout.cpp
  Types/SourceTypes.cpp
  Types/TypeFacts.cpp)

add_library(EnzymeMLIRPlugin MODULE Plugin.cpp)
target_link_libraries(EnzymeMLIRPlugin PRIVATE EnzymeMLIR)
target_compile_definitions(EnzymeMLIRPlugin PRIVATE ENZYME_MLIR_VERSION="${PROJECT_VERSION}")
set_target_properties(EnzymeMLIRPlugin PROPERTIES PREFIX "" DEBUG_POSTFIX "")
_enzyme_mlir_publish(EnzymeMLIRPlugin Plugin)

# The attributes are Clang's business, but the same plugin must load in hosts
# without Clang. So it links no Clang library, and refers to Clang weakly.
find_path(ENZYME_MLIR_CLANG_HEADERS clang/Basic/ParsedAttrInfo.h
          PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(ENZYME_MLIR_CLANG_HEADERS)
  find_program(ENZYME_MLIR_OBJCOPY llvm-objcopy
               PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
  foreach(source Registrations/Attributes.cpp Copy/TrackLines.cpp)
    get_filename_component(name ${source} NAME_WE)
    add_library(EnzymeMLIR${name} OBJECT ${source})
    add_custom_command(OUTPUT Weak${name}.o
      COMMAND ${ENZYME_MLIR_OBJCOPY} --wildcard --weaken-symbol=*5clang*
              $<TARGET_OBJECTS:EnzymeMLIR${name}> Weak${name}.o
      DEPENDS EnzymeMLIR${name} $<TARGET_OBJECTS:EnzymeMLIR${name}>
      VERBATIM)
    target_sources(EnzymeMLIRPlugin PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/Weak${name}.o)
  endforeach()
else()
  message(WARNING "Clang's headers are missing, so Clang will ignore attributes such as "
                  "[[enzyme::inactive]]. On Debian, install libclang-22-dev.")
endif()

# The models are embedded as bitcode. They are compiled as for -O2, which adds
# type tags, but not optimized, which could change their derivatives.
find_program(ENZYME_MLIR_CLANG clang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_program(ENZYME_MLIR_LINK llvm-link PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS Models/*.h)
function(_enzyme_mlir_embed_models name folder)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.c)
  set(models)
  foreach(source ${sources})
    string(MAKE_C_IDENTIFIER ${source} model)
    add_custom_command(OUTPUT ${model}.bc
      COMMAND ${ENZYME_MLIR_CLANG} -std=gnu2x -O2 -Xclang -disable-llvm-passes -fPIC
              -ffp-contract=off -fno-stack-protector -U_FORTIFY_SOURCE -Wall -Werror
              -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${model}.bc
      DEPENDS ${source} ${headers})
    list(APPEND models ${model}.bc)
  endforeach()
  set(embedded ${PROJECT_BINARY_DIR}/include/EnzymeMLIR/${name}.inc)
  add_custom_command(OUTPUT ${embedded}
    COMMAND ${ENZYME_MLIR_LINK} ${models} -o ${name}.bc
    COMMAND ${CMAKE_COMMAND} -DINPUT=${name}.bc -DOUTPUT=${embedded}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/Models/Embed.cmake
    DEPENDS ${models} Models/Embed.cmake)
  add_custom_target(EnzymeMLIR${name}Gen DEPENDS ${embedded})
  add_dependencies(EnzymeMLIR EnzymeMLIR${name}Gen)
endfunction()
_enzyme_mlir_embed_models(Models Models)
_enzyme_mlir_embed_models(FortranModels Models/Fortran)
