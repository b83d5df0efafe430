cmake_minimum_required(VERSION 3.20)
project(Host C CXX)
find_package(EnzymeMLIR REQUIRED COMPONENTS Libraries)

add_executable(host host.c)
target_link_libraries(host PRIVATE EnzymeMLIR::CAPI)
target_compile_options(host PRIVATE -std=c99 -pedantic -Wall -Werror)

# Every public header compiles with only the installed ones at hand. The program
# is that of docs/embedding.md.
file(GLOB_RECURSE headers RELATIVE ${EnzymeMLIR_INCLUDE_DIR} ${EnzymeMLIR_INCLUDE_DIR}/EnzymeMLIR/*.h)
list(TRANSFORM headers REPLACE "(.+)" "#include <\\1>\n")
file(WRITE ${PROJECT_BINARY_DIR}/headers.cpp ${headers} [[
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>
using namespace mlir::autodiff;

int main() {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry);
  context.loadDialect<AutodiffDialect>();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(R"(
    func.func @f(%x: f64) -> f64 { %y = math.sin %x : f64  return %y : f64 }
    func.func @df(%x: f64, %seed: f64) -> f64 { return %x : f64 })", &context);
  auto function = module->lookupSymbol<mlir::func::FuncOp>("f");
  mlir::Block &body = module->lookupSymbol<mlir::func::FuncOp>("df").front();
  auto builder = mlir::OpBuilder::atBlockBegin(&body);
  body.back().setOperands(
      DiffOp::create(builder, module->getLoc(), Mode::Reverse, function, body.getArguments(),
                     Activity::Active, Activity::Active, /*withPrimal=*/false).getResults());
  mlir::PassManager passes(&context);
  buildAutodiffPipeline(passes, PipelineOptions());
  if (passes.run(*module).failed())
    return 1;
  module->print(llvm::outs());
}
]])
add_executable(headers ${PROJECT_BINARY_DIR}/headers.cpp)
target_link_libraries(headers PRIVATE EnzymeMLIR::Library)
