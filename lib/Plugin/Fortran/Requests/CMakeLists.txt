target_sources(EnzymeMLIR PRIVATE
  Actuals.cpp
  Adapter.cpp
  Boxes.cpp
  Closures.cpp
  Dummies.cpp
  Effects.cpp
  Evidence.cpp
  Implicit.cpp
  Lower.cpp
  Match.cpp
  Requests.cpp
  Rules.cpp
  Staging.cpp
  Statements.cpp
  Support.cpp
  Ways.cpp
  Wording.cpp)

set(models ${CMAKE_CURRENT_SOURCE_DIR}/../../Models)
set(embedded ${PROJECT_BINARY_DIR}/include/EnzymeMLIR/FortranSupport.inc)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${ENZYME_MLIR_CLANG} -std=gnu2x -O2 -Xclang -disable-llvm-passes -fPIC
          -ffp-contract=off -fno-strict-aliasing -fno-stack-protector -U_FORTIFY_SOURCE
          -Wall -Werror -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/Support.c -o Support.bc
  COMMAND ${CMAKE_COMMAND} -DINPUT=Support.bc -DOUTPUT=${embedded} -P ${models}/Embed.cmake
  DEPENDS Support.c Checks.h Records.h
          ${models}/Fortran/Descriptor.h ${models}/Fortran/Form.h)
add_custom_target(EnzymeMLIRFortranSupportGen DEPENDS ${embedded})
add_dependencies(EnzymeMLIR EnzymeMLIRFortranSupportGen)
