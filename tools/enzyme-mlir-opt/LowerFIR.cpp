// Recognizes FIR, and has enzyme-mlir-lower-fir lower it.

#include "Fortran.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
namespace fs = sys::fs;

bool mlir::autodiff::isFIRInput(MemoryBufferRef input) {
  StringRef extension = sys::path::extension(input.getBufferIdentifier());
  return extension == ".fir" || extension == ".hlfir" ||
         input.getBuffer().contains("fir.defaultkind");
}

bool mlir::autodiff::hasSourceLines(MemoryBufferRef input) {
  return input.getBuffer().contains(" loc(");
}

static Expected<std::string> findLowerer() {
  SmallString<256> path(sys::path::parent_path(
      fs::getMainExecutable(nullptr, reinterpret_cast<void *>(&findLowerer))));
  sys::path::append(path, "enzyme-mlir-lower-fir");
  if (fs::can_execute(path))
    return path.str().str();
  return createStringError(
      "this is FIR, which needs " + path +
      "; install Flang's libraries (libflang-22-dev) and build EnzymeMLIR "
      "again, or pass the output of 'flang -fc1 -emit-llvm' instead");
}

/// Creates an empty file that `remover` will remove.
static Expected<std::string> createTemporary(FileRemover &remover) {
  SmallString<256> path;
  if (std::error_code error = fs::createTemporaryFile("fir", "", path))
    return createStringError("cannot create a temporary file: " +
                             error.message());
  remover.setFile(path);
  return path.str().str();
}

static Error runLowerer(ArrayRef<StringRef> command) {
  std::string problem;
  int status = sys::ExecuteAndWait(command.front(), command, std::nullopt, {},
                                   0, 0, &problem);
  if (status == 0)
    return Error::success();
  return createStringError(
      "Flang's passes cannot lower this FIR" +
      (problem.empty() ? "" : " (" + problem + ")") +
      "; it must be what 'flang -fc1 -emit-hlfir' or '-emit-fir' of LLVM 22 "
      "writes");
}

static Expected<std::unique_ptr<MemoryBuffer>> lower(MemoryBufferRef input,
                                                     bool optimize, bool hint) {
  // The input may have come through a pipe, which cannot be read twice.
  FileRemover removeCopy, removeOutput;
  std::string program, copy, output;
  auto writeInput = [&](raw_ostream &stream) {
    stream << input.getBuffer();
    return Error::success();
  };
  if (Error error = findLowerer().moveInto(program))
    return error;
  if (Error error = createTemporary(removeCopy).moveInto(copy))
    return error;
  if (Error error = createTemporary(removeOutput).moveInto(output))
    return error;
  if (Error error = writeToOutput(copy, writeInput))
    return error;
  StringRef name = input.getBufferIdentifier();
  if (Error error = runLowerer({program, copy, "-o", output, "--name", name,
                                optimize ? "--optimize=1" : "--optimize=0",
                                hint ? "--hint=1" : "--hint=0"}))
    return error;
  auto bitcode = MemoryBuffer::getFile(output);
  if (!bitcode)
    return errorCodeToError(bitcode.getError());
  return MemoryBuffer::getMemBufferCopy((*bitcode)->getBuffer(), name);
}

std::unique_ptr<MemoryBuffer>
mlir::autodiff::lowerFIR(MemoryBufferRef input, bool optimize, bool hint) {
  std::unique_ptr<MemoryBuffer> bitcode;
  if (Error error = lower(input, optimize, hint).moveInto(bitcode))
    WithColor::error(errs(), input.getBufferIdentifier())
        << toString(std::move(error)) << "\n";
  return bitcode;
}
