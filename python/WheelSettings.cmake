# When pip builds the wheel: chooses LLVM 22 and its Clang, and names all that is missing at once.

function(_enzyme_mlir_wheel_prefix result)
  if(NOT "$ENV{LLVM_PREFIX}" STREQUAL "")
    file(REAL_PATH "$ENV{LLVM_PREFIX}" prefix EXPAND_TILDE)
    set(${result} ${prefix} PARENT_SCOPE)
    return()
  endif()
  # The order is that of enzyme_mlir/_toolchain.py.
  set(prefixes /usr/lib/llvm-22 ${Python_ROOT_DIR})
  foreach(name clang-22 clang)
    find_program(_enzyme_mlir_${name} ${name})
    if(_enzyme_mlir_${name})
      file(REAL_PATH ${_enzyme_mlir_${name}} program)
      cmake_path(GET program PARENT_PATH folder)
      cmake_path(GET folder PARENT_PATH prefix)
      list(APPEND prefixes ${prefix})
    endif()
  endforeach()
  set(${result} /usr/lib/llvm-22 PARENT_SCOPE)
  foreach(prefix ${prefixes})
    if(EXISTS ${prefix}/bin/clang AND EXISTS ${prefix}/lib/clang/22)
      set(${result} ${prefix} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Adds to the lists `problems` and `packages`.
macro(_enzyme_mlir_wheel_lacks problem package)
  list(APPEND problems "${problem}")
  list(APPEND packages ${package})
endmacro()

function(_enzyme_mlir_wheel_check prefix)
  set(problems)
  set(packages)
  # Each Debian package, with a file that shows it is there.
  set(needed
    clang-22=bin/clang++ clang-22=lib/clang/22 lld-22=bin/ld.lld llvm-22=bin/llvm-link
    llvm-22-dev=lib/cmake/llvm/LLVMConfig.cmake libmlir-22-dev=lib/cmake/mlir/MLIRConfig.cmake
    mlir-22-tools=bin/mlir-tblgen libclang-22-dev=include/clang/Basic/ParsedAttrInfo.h)
  foreach(pair ${needed})
    string(REGEX MATCH "(.*)=(.*)" pair ${pair})
    string(REPLACE lib/ lib64/ twin ${CMAKE_MATCH_2})
    if(NOT EXISTS ${prefix}/${CMAKE_MATCH_2} AND NOT EXISTS ${prefix}/${twin})
      _enzyme_mlir_wheel_lacks(${prefix}/${CMAKE_MATCH_2} ${CMAKE_MATCH_1})
    endif()
  endforeach()

  # Clang takes the headers of the latest GCC, even if only its C compiler is installed.
  set(clang ${prefix}/bin/clang++)
  execute_process(COMMAND ${clang} -xc++ -fsyntax-only -include cstdlib /dev/null
                  ERROR_VARIABLE errors)
  if(errors MATCHES "file not found")
    execute_process(COMMAND ${clang} -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
    if(libgcc MATCHES "/([0-9]+)/libgcc")
      _enzyme_mlir_wheel_lacks("the C++ library's headers" libstdc++-${CMAKE_MATCH_1}-dev)
    else()
      _enzyme_mlir_wheel_lacks("the C++ library's headers" g++)
    endif()
  endif()

  if(NOT EXISTS ${Python_INCLUDE_DIR}/Python.h)
    cmake_path(GET Python_INCLUDE_DIR FILENAME python)
    _enzyme_mlir_wheel_lacks(${Python_INCLUDE_DIR}/Python.h ${python}-dev)
  endif()

  if(problems)
    list(REMOVE_DUPLICATES packages)
    list(JOIN problems "\n   " problems)
    list(JOIN packages " " packages)
    set(other "To use an LLVM 22 from elsewhere, set LLVM_PREFIX to the folder of its bin/clang.")
    if(NOT prefix STREQUAL /usr/lib/llvm-22 AND packages MATCHES -22)
      set(other "Then set LLVM_PREFIX=/usr/lib/llvm-22. Or add the same parts to ${prefix}.")
    endif()
    # CMake rewraps no line that starts with a space.
    message(FATAL_ERROR
      " enzyme-mlir cannot be built, since these are missing:\n   ${problems}\n"
      " On Debian or Ubuntu, run:\n   sudo apt-get install ${packages}\n"
      " If apt does not know a package, add LLVM's repository first: https://apt.llvm.org\n"
      " ${other}")
  endif()
endfunction()

if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL Linux)
  message(FATAL_ERROR "enzyme-mlir runs only on Linux")
elseif(NOT SKBUILD_SABI_COMPONENT)
  message(FATAL_ERROR "enzyme-mlir needs CPython 3.11 or later, in a build that has the GIL")
endif()

_enzyme_mlir_wheel_prefix(llvm_prefix)
_enzyme_mlir_wheel_check(${llvm_prefix})
list(PREPEND CMAKE_PREFIX_PATH ${llvm_prefix})

# The compiler and the flags that the tests run on, whatever CC and CXX say. Assertions stay on.
set(CMAKE_C_COMPILER ${llvm_prefix}/bin/clang CACHE FILEPATH "" FORCE)
set(CMAKE_CXX_COMPILER ${llvm_prefix}/bin/clang++ CACHE FILEPATH "" FORCE)
set(CMAKE_CXX_FLAGS_RELEASE -O1 CACHE STRING "")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
