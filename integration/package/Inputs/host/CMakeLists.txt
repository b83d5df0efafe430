cmake_minimum_required(VERSION 3.20)
project(Host C CXX)
find_package(EnzymeMLIR REQUIRED COMPONENTS Libraries)

add_executable(host host.c)
target_link_libraries(host PRIVATE EnzymeMLIR::CAPI)
target_compile_options(host PRIVATE -std=c99 -pedantic -Wall -Werror)

# Every public header compiles with only the installed ones at hand.
file(GLOB_RECURSE headers RELATIVE ${EnzymeMLIR_INCLUDE_DIR} ${EnzymeMLIR_INCLUDE_DIR}/EnzymeMLIR/*.h)
list(TRANSFORM headers REPLACE "(.+)" "#include <\\1>\n")
file(WRITE ${PROJECT_BINARY_DIR}/headers.cpp ${headers} [[
int main() {
  mlir::DialectRegistry registry;
  mlir::autodiff::registerDialects(registry);
  return mlir::MLIRContext(registry).getOrLoadDialect("autodiff") ? 0 : 1;
}
]])
add_executable(headers ${PROJECT_BINARY_DIR}/headers.cpp)
target_link_libraries(headers PRIVATE EnzymeMLIR::Library)
