# Defines the targets that turn differentiation on for a user's C, C++ or Fortran
# target. The installed package and add_subdirectory share this file.

include_guard(GLOBAL)
cmake_policy(VERSION 3.20)

function(_enzyme_mlir_add_user_targets plugin headers)
  if(TARGET EnzymeMLIR::Differentiate)
    return()
  endif()
  add_library(EnzymeMLIR::Differentiate INTERFACE IMPORTED GLOBAL)
  target_include_directories(EnzymeMLIR::Differentiate INTERFACE ${headers})
  target_compile_options(EnzymeMLIR::Differentiate INTERFACE
    $<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-fpass-plugin=${plugin}>
    # ccache notices a new plugin only under this name.
    $<$<COMPILE_LANGUAGE:C,CXX>:-fplugin=${plugin}>)
  set_property(TARGET EnzymeMLIR::Differentiate PROPERTY ENZYME_MLIR_PLUGIN ${plugin})

  add_library(EnzymeMLIR::DifferentiateLTO INTERFACE IMPORTED GLOBAL)
  target_link_libraries(EnzymeMLIR::DifferentiateLTO INTERFACE EnzymeMLIR::Differentiate)
  target_compile_options(EnzymeMLIR::DifferentiateLTO INTERFACE
    $<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-flto=full>)
  target_link_options(EnzymeMLIR::DifferentiateLTO INTERFACE
    -flto=full -fuse-ld=lld -Wl,--load-pass-plugin=${plugin})
  set_property(TARGET EnzymeMLIR::DifferentiateLTO PROPERTY INTERFACE_LINK_DEPENDS ${plugin})

  # Usage requirements can neither check a compiler nor give objects a dependency.
  # So the users are looked up once the whole project has been read.
  cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR}
                 CALL _enzyme_mlir_finish_users "${CMAKE_SOURCE_DIR}")
endfunction()

# Sets `result` to whether `target` gets the plugin's flag, directly or not.
function(_enzyme_mlir_is_user target result)
  set(${result} FALSE PARENT_SCOPE)
  get_property(pending TARGET ${target} PROPERTY LINK_LIBRARIES)
  set(seen "")
  list(LENGTH pending count)
  while(count GREATER 0)
    list(POP_FRONT pending library)
    string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" library "${library}")
    if(library STREQUAL "EnzymeMLIR::Differentiate")
      set(${result} TRUE PARENT_SCOPE)
      return()
    elseif(TARGET "${library}" AND NOT library IN_LIST seen)
      list(APPEND seen ${library})
      get_property(inherited TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${inherited})
    endif()
    list(LENGTH pending count)
  endwhile()
endfunction()

function(_enzyme_mlir_check_compiler target folder language)
  foreach(fact "" _ID _VERSION)
    get_directory_property(compiler${fact} DIRECTORY ${folder}
                           DEFINITION CMAKE_${language}_COMPILER${fact})
  endforeach()
  if(compiler_ID MATCHES "^(Clang|LLVMFlang)$" AND compiler_VERSION MATCHES "^22\\.")
    return()
  endif()
  set(program_C clang-22)
  set(program_CXX clang++-22)
  set(program_Fortran flang-22)
  message(FATAL_ERROR
    "The target '${target}' uses EnzymeMLIR's plugin, which needs Clang or Flang 22. "
    "But its ${language} compiler is ${compiler_ID} ${compiler_VERSION} (${compiler}). "
    "Configure a new build folder with -DCMAKE_${language}_COMPILER=${program_${language}}.")
endfunction()

# Checks the compilers of `target`, and rebuilds its objects when the plugin changes.
function(_enzyme_mlir_finish_user target folder)
  get_target_property(plugin EnzymeMLIR::Differentiate ENZYME_MLIR_PLUGIN)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  string(GENEX_STRIP "${sources}" sources)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} OUTPUT_VARIABLE path)
    if(NOT EXISTS ${path})
      get_target_property(generated ${target} BINARY_DIR)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${generated} OUTPUT_VARIABLE path)
    endif()
    get_property(language SOURCE ${path} TARGET_DIRECTORY ${target} PROPERTY LANGUAGE)
    if(language MATCHES "^(C|CXX|Fortran)$")
      _enzyme_mlir_check_compiler(${target} ${folder} ${language})
      set_property(SOURCE ${path} TARGET_DIRECTORY ${target}
                   APPEND PROPERTY OBJECT_DEPENDS ${plugin})
    endif()
  endforeach()
endfunction()

function(_enzyme_mlir_finish_users folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    _enzyme_mlir_is_user(${target} is_user)
    if(is_user)
      _enzyme_mlir_finish_user(${target} ${folder})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _enzyme_mlir_finish_users(${child})
  endforeach()
endfunction()
