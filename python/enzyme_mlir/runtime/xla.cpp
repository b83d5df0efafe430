// The handler through which XLA calls every kernel. It uses XLA's C interface,
// whose header compiles much faster than that of C++.

#include "call.h"

#include <fenv.h>
#include <stdio.h>
#include <string.h>
#include <xla/ffi/api/c_api.h>

namespace {

/// A program names its kernels, since it may be cached for other processes.
struct Kernel {
  const char *name;
  EnzymeEntry entry;
  const Kernel *next;
};

/// XLA's threads flush subnormal numbers to zero, which the function does not
/// expect.
class DefaultArithmetic {
public:
  DefaultArithmetic() {
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic &) = delete;
  DefaultArithmetic &operator=(const DefaultArithmetic &) = delete;
  ~DefaultArithmetic() { fesetenv(&saved); }

private:
  fenv_t saved;
};

constexpr int messageSize = 4096;

} // namespace

/// Only grows, at its head, so a reader needs no lock.
static const Kernel *kernels;

static const Kernel *findKernel(XLA_FFI_ByteSpan name) {
  const Kernel *kernel = __atomic_load_n(&kernels, __ATOMIC_ACQUIRE);
  while (kernel && (strncmp(kernel->name, name.ptr, name.len) != 0 ||
                    kernel->name[name.len] != '\0'))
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

static EnzymeBuffer convert(const void *argument) {
  const auto *buffer = static_cast<const XLA_FFI_Buffer *>(argument);
  int64_t bytes = bytesOf(buffer->dtype);
  for (int64_t axis = 0; axis < buffer->rank; ++axis)
    bytes *= buffer->dims[axis];
  return {buffer->data, bytes};
}

/// Returns why the kernel failed, if it did.
static const char *run(const Kernel &kernel, const XLA_FFI_Array &sizes,
                       const XLA_FFI_Args &inputs,
                       const XLA_FFI_Rets &outputs) {
  int64_t count = inputs.size + outputs.size;
  auto *buffers = static_cast<EnzymeBuffer *>(
      __builtin_alloca(count * sizeof(EnzymeBuffer)));
  for (int64_t i = 0; i < count; ++i)
    buffers[i] = convert(i < inputs.size ? inputs.args[i]
                                         : outputs.rets[i - inputs.size]);
  EnzymeCall call{static_cast<const int64_t *>(sizes.data),
                  static_cast<int64_t>(sizes.size), buffers, count, nullptr};
  DefaultArithmetic arithmetic;
  return kernel.entry(&call);
}

/// `kernel` is a function's name, and after a space what sets it apart.
static XLA_FFI_Error *fail(const XLA_FFI_Api &api, XLA_FFI_ByteSpan kernel,
                           const char *reason) {
  int length = kernel.len;
  while (length && kernel.ptr[--length] != ' ') {
  }
  char message[messageSize];
  snprintf(message, messageSize, "%.*s: %s", length, kernel.ptr, reason);
  XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE,
                                  nullptr, message, XLA_FFI_Error_Code_ABORTED};
  return api.XLA_FFI_Error_Create(&error);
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

/// Callers hold the GIL, so there is one at a time.
extern "C" void enzymeAddKernel(const char *name, EnzymeEntry entry) {
  if (!findKernel({name, strlen(name)}))
    __atomic_store_n(&kernels, new Kernel{strdup(name), entry, kernels},
                     __ATOMIC_RELEASE);
}

extern "C" XLA_FFI_Error *enzymeHandle(XLA_FFI_CallFrame *frame) {
  if (answerQuery(frame->extension_start))
    return nullptr;
  // Attributes are sorted by name: "kernel", then "sizes".
  auto name = *static_cast<const XLA_FFI_ByteSpan *>(frame->attrs.attrs[0]);
  auto sizes = *static_cast<const XLA_FFI_Array *>(frame->attrs.attrs[1]);
  const Kernel *kernel = findKernel(name);
  const char *failure =
      kernel ? run(*kernel, sizes, frame->args, frame->rets)
             : "this process has not loaded the code that the saved program "
               "calls; load it, and lower the program's function once";
  return failure ? fail(*frame->api, name, failure) : nullptr;
}
