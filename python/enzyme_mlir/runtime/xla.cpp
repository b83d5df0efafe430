// The handlers through which XLA calls kernels. They use XLA's C interface,
// whose header compiles much faster than that of C++.
//
//   run, record   inputs                  -> outputs, ticket
//   sweep         inputs, seeds, ticket   -> gradients, ticket
//
// Only the ticket of `record` means anything. The attributes are `kernel`, a
// name; for `sweep`, `lengths`, the bytes of each output of `record`; `sizes`.

#include "xla_tapes.h"

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <xla/ffi/api/c_api.h>

using namespace enzyme_mlir;

namespace {

using Buffers = std::vector<EnzymeBuffer>;

/// A program names its kernels, since it may be cached for other processes.
struct Kernel {
  std::string name;
  size_t inputCount;
  /// For a recorder, `run` is enzyme_mlir_record.
  EnzymeEntry run, sweep, release;
  const Kernel *next;
};

/// One call of a handler. Its methods return why it failed, if it did.
class Execution {
public:
  Execution(const XLA_FFI_CallFrame &frame, const Kernel &kernel);

  const char *run();
  const char *record();
  const char *sweep();

private:
  const char *call(EnzymeEntry entry, Buffers reads, const Buffers &writes,
                   void *&tape) const;
  const char *recordAndSweep(const Buffers &seeds);
  std::vector<void *> inputAddresses() const;

  const XLA_FFI_CallFrame &frame;
  const Kernel &kernel;
  Buffers inputs, outputs;
  uint64_t *ticket;
};

} // namespace

/// Only grows, at its head, so a reader needs no lock.
static std::atomic<const Kernel *> kernels;

/// Never destroyed, since XLA's threads may still run at exit.
static TapeTable &tapes() {
  static auto *table = new TapeTable;
  return *table;
}

static const Kernel *findKernel(std::string_view name) {
  const Kernel *kernel = kernels;
  while (kernel && kernel->name != name)
    kernel = kernel->next;
  return kernel;
}

static int64_t bytesOf(XLA_FFI_DataType type) {
  switch (type) {
  case XLA_FFI_DataType_F64:
  case XLA_FFI_DataType_S64:
  case XLA_FFI_DataType_U64:
    return 8;
  case XLA_FFI_DataType_F32:
  case XLA_FFI_DataType_S32:
  case XLA_FFI_DataType_U32:
    return 4;
  case XLA_FFI_DataType_S16:
  case XLA_FFI_DataType_U16:
    return 2;
  default:
    return 1;
  }
}

static Buffers convert(void *const *arrays, int64_t count) {
  Buffers buffers;
  buffers.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto *array = static_cast<const XLA_FFI_Buffer *>(arrays[i]);
    int64_t bytes = bytesOf(array->dtype);
    for (int64_t axis = 0; axis < array->rank; ++axis)
      bytes *= array->dims[axis];
    buffers.push_back({array->data, bytes});
  }
  return buffers;
}

/// Attributes are sorted by name.
template <typename T>
static const T &attribute(const XLA_FFI_CallFrame &frame, int64_t index) {
  return *static_cast<const T *>(frame.attrs.attrs[index]);
}

static int64_t runOf(const XLA_FFI_CallFrame &frame) {
  XLA_FFI_RunId_Get_Args query{XLA_FFI_RunId_Get_Args_STRUCT_SIZE, nullptr,
                               frame.ctx, 0};
  frame.api->XLA_FFI_RunId_Get(&query);
  return query.run_id;
}

Execution::Execution(const XLA_FFI_CallFrame &frame, const Kernel &kernel)
    : frame(frame), kernel(kernel),
      inputs(convert(frame.args.args, frame.args.size)),
      outputs(convert(frame.rets.rets, frame.rets.size)),
      ticket(static_cast<uint64_t *>(outputs.back().data)) {
  outputs.pop_back();
  *ticket = 0;
}

const char *Execution::call(EnzymeEntry entry, Buffers reads,
                            const Buffers &writes, void *&tape) const {
  const auto &sizes = attribute<XLA_FFI_Array>(frame, frame.attrs.size - 1);
  reads.insert(reads.end(), writes.begin(), writes.end());
  EnzymeCall request{static_cast<const int64_t *>(sizes.data),
                     static_cast<int64_t>(sizes.size), reads.data(),
                     static_cast<int64_t>(reads.size()), tape};
  const char *failure = callWithSubnormals(entry, request);
  tape = request.tape;
  return failure;
}

std::vector<void *> Execution::inputAddresses() const {
  std::vector<void *> addresses;
  for (const EnzymeBuffer &input : inputs)
    addresses.push_back(input.bytes ? input.data : nullptr);
  return addresses;
}

const char *Execution::run() {
  void *none = nullptr;
  return call(kernel.run, std::move(inputs), outputs, none);
}

const char *Execution::record() {
  TapeList made;
  Tape &tape = made.emplace_back(kernel.release);
  if (const char *failure = call(kernel.run, inputs, outputs, tape.address))
    return failure;
  tape.inputs = inputAddresses();
  tape.run = runOf(frame);
  tape.ticket = ticket;
  tapes().add(made);
  return nullptr;
}

const char *Execution::sweep() {
  uint64_t number = *static_cast<const uint64_t *>(inputs.back().data);
  Buffers seeds(inputs.begin() + kernel.inputCount, inputs.end() - 1);
  inputs.resize(kernel.inputCount);
  TapeList taken =
      tapes().take([&](const Tape &tape) { return tape.number == number; });
  // XLA is free to move the inputs. A tape of thread-local data refuses another
  // thread, and any other failure will repeat itself.
  if (!taken.empty() && taken.front().inputs == inputAddresses() &&
      !call(kernel.sweep, seeds, outputs, taken.front().address))
    return nullptr;
  taken.clear();
  return recordAndSweep(seeds);
}

const char *Execution::recordAndSweep(const Buffers &seeds) {
  const auto &lengths = attribute<XLA_FFI_Array>(frame, 1);
  std::vector<std::unique_ptr<void, void (*)(void *)>> memory;
  Buffers values;
  for (size_t i = 0; i < lengths.size; ++i) {
    int64_t bytes = static_cast<const int64_t *>(lengths.data)[i];
    if (!memory.emplace_back(std::malloc(bytes + 1), std::free))
      return "out of memory for a copy of an output";
    values.push_back({memory.back().get(), bytes});
  }
  void *tape = nullptr;
  const char *failure = call(kernel.run, inputs, values, tape);
  return failure ? failure : call(kernel.sweep, seeds, outputs, tape);
}

/// JAX would lose a message that is no UTF-8.
static void mendEncoding(std::string &text) {
  for (size_t i = 0; i < text.size();) {
    auto first = static_cast<unsigned char>(text[i]);
    size_t wanted = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    size_t length = 1;
    while (length < wanted && (text[i + length] & 0xc0) == 0x80)
      ++length;
    if (length < wanted || (wanted > 1 && (first < 0xc2 || first > 0xf4)))
      text.replace(i, length, length, '?');
    i += length;
  }
}

/// `name` is the function's, and after a space what sets the kernel apart.
static XLA_FFI_Error *fail(const XLA_FFI_CallFrame &frame,
                           std::string_view name, const char *reason) {
  std::string message(name.substr(0, name.rfind(' ')));
  message.append(": ").append(reason);
  mendEncoding(message);
  // The run ends here.
  int64_t run = runOf(frame);
  tapes().take([&](const Tape &tape) { return tape.run == run; });
  XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE,
                                  nullptr, message.c_str(),
                                  XLA_FFI_Error_Code_ABORTED};
  return frame.api->XLA_FFI_Error_Create(&error);
}

/// XLA calls a handler once to ask for its version.
static bool answerQuery(XLA_FFI_Extension_Base *extension) {
  if (!extension || extension->type != XLA_FFI_Extension_Metadata)
    return false;
  XLA_FFI_Metadata *metadata =
      reinterpret_cast<XLA_FFI_Metadata_Extension *>(extension)->metadata;
  metadata->api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr,
                           XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
  metadata->traits = 0;
  return true;
}

static XLA_FFI_Error *handle(const XLA_FFI_CallFrame &frame,
                             const char *(Execution::*method)()) {
  if (answerQuery(frame.extension_start))
    return nullptr;
  const auto &span = attribute<XLA_FFI_ByteSpan>(frame, 0);
  std::string_view name(span.ptr, span.len);
  const Kernel *kernel = findKernel(name);
  const char *failure =
      kernel ? (Execution(frame, *kernel).*method)()
             : "the saved program calls code that this process has not "
               "loaded; lower the function that it was made from once";
  return failure ? fail(frame, name, failure) : nullptr;
}

extern "C" {

/// For one thread at a time.
void enzymeAddKernel(const char *name, size_t inputCount, EnzymeEntry run,
                     EnzymeEntry sweep, EnzymeEntry release) {
  if (!findKernel(name))
    kernels = new Kernel{name, inputCount, run, sweep, release, kernels};
}

XLA_FFI_Error *enzymeRun(XLA_FFI_CallFrame *frame) {
  return handle(*frame, &Execution::run);
}

XLA_FFI_Error *enzymeRecord(XLA_FFI_CallFrame *frame) {
  return handle(*frame, &Execution::record);
}

XLA_FFI_Error *enzymeSweep(XLA_FFI_CallFrame *frame) {
  return handle(*frame, &Execution::sweep);
}
}
