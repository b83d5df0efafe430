// The TensorFlow op that runs any kernel. See _tensorflow/op.py.
//
// A tape is owned by the tensor that holds its number. TensorFlow may copy,
// fold or save that tensor, so it holds no address, and an op that finds no
// tape under the number just runs its own kernel.

#include "planner.h"

#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

#include <sys/random.h>
#include <utility>

using namespace enzyme_mlir;

namespace {

constexpr const char *opName = "EnzymeKernel";
enum Input { GivenSizes, TapeNumber, FirstArray };

struct Deleter {
  void operator()(TF_Tensor *tensor) const { TF_DeleteTensor(tensor); }
  void operator()(TF_Status *status) const { TF_DeleteStatus(status); }
};
using Tensor = std::unique_ptr<TF_Tensor, Deleter>;
using Status = std::unique_ptr<TF_Status, Deleter>;

struct Tape {
  EnzymeEntry sweep;
  /// The operation whose result its sweep gives.
  std::string reader;
  /// TensorFlow neither reuses nor updates in place a buffer that is shared.
  std::vector<Tensor> inputs;
  OwnedTape owned;
};

class Tapes {
public:
  /// Numbers that another process has saved must mean nothing here.
  Tapes() {
    if (getrandom(&last, sizeof(last), 0) < 0)
      last = reinterpret_cast<uintptr_t>(this);
  }

  uint64_t add(std::unique_ptr<Tape> tape) {
    std::lock_guard<std::mutex> lock(mutex);
    last += last + 1 ? 1 : 2;
    live[last] = std::move(tape);
    return last;
  }

  /// Null if it is gone, or is for another than the given `reader`.
  std::unique_ptr<Tape> take(uint64_t number, const std::string *reader) {
    std::lock_guard<std::mutex> lock(mutex);
    auto found = live.find(number);
    if (found == live.end() || (reader && *reader != found->second->reader))
      return nullptr;
    return std::move(live.extract(found).mapped());
  }

  int64_t count() {
    std::lock_guard<std::mutex> lock(mutex);
    return live.size();
  }

private:
  std::mutex mutex;
  uint64_t last = 0;
  std::unordered_map<uint64_t, std::unique_ptr<Tape>> live;
};

/// TensorFlow would copy a buffer with less alignment, and free it at once.
struct alignas(256) Ticket {
  uint64_t number;
};

struct Attributes {
  std::string operation;
  /// The operation to leave a tape for, if any.
  std::string reader;
};

/// One execution of the op. Its methods throw.
class Execution {
public:
  Execution(const Attributes &attributes, TF_OpKernelContext *context,
            TF_Status *status)
      : attributes(attributes), context(context), status(status) {}

  void run();

private:
  Tensor input(int index);
  std::string describe();
  std::unique_ptr<Tape> takeTape();
  std::vector<EnzymeBuffer> buffers(const Plan &plan);
  void giveTape(std::unique_ptr<Tape> tape);
  void check() const {
    if (TF_GetCode(status) != TF_OK)
      throw std::runtime_error(TF_Message(status));
  }

  const Attributes &attributes;
  TF_OpKernelContext *context;
  TF_Status *status;
  std::vector<Tensor> arrays;
};

} // namespace

static Tapes &tapes() {
  static auto *only = new Tapes;
  return *only;
}

static EnzymeBuffer bufferOf(const Tensor &tensor) {
  return {TF_TensorData(tensor.get()),
          static_cast<int64_t>(TF_TensorByteSize(tensor.get()))};
}

Tensor Execution::input(int index) {
  TF_Tensor *tensor = nullptr;
  TF_GetInput(context, index, &tensor, status);
  check();
  return Tensor(tensor);
}

/// For the planner.
std::string Execution::describe() {
  Tensor given = input(GivenSizes);
  std::string subject = attributes.operation + "," +
                        listOf(static_cast<int64_t *>(bufferOf(given).data),
                               TF_TensorElementCount(given.get()));
  for (const Tensor &array : arrays) {
    Integers shape(TF_NumDims(array.get()));
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = TF_Dim(array.get(), axis);
    subject += "," + listOf(shape.data(), shape.size());
  }
  return subject;
}

std::unique_ptr<Tape> Execution::takeTape() {
  Tensor tensor = input(TapeNumber);
  EnzymeBuffer buffer = bufferOf(tensor);
  uint64_t number = buffer.bytes ? *static_cast<uint64_t *>(buffer.data) : 0;
  return number ? tapes().take(number, &attributes.operation) : nullptr;
}

/// The inputs, and new outputs.
std::vector<EnzymeBuffer> Execution::buffers(const Plan &plan) {
  std::vector<EnzymeBuffer> all;
  all.reserve(arrays.size() + plan.outputShapes.size());
  for (const Tensor &array : arrays)
    all.push_back(bufferOf(array));
  for (size_t i = 0; i < plan.outputShapes.size(); ++i) {
    const Integers &shape = plan.outputShapes[i];
    TF_DataType type = TF_ExpectedOutputDataType(context, 1 + i);
    size_t bytes = TF_DataTypeSize(type);
    for (int64_t extent : shape)
      bytes *= extent;
    Tensor output(TF_AllocateOutput(context, 1 + i, type, shape.data(),
                                    shape.size(), bytes, status));
    check();
    all.push_back(bufferOf(output));
  }
  return all;
}

void Execution::giveTape(std::unique_ptr<Tape> tape) {
  auto *ticket = new Ticket{tape ? tapes().add(std::move(tape)) : 0};
  auto drop = [](void *data, size_t, void *) {
    std::unique_ptr<Ticket> ticket(static_cast<Ticket *>(data));
    if (ticket->number)
      tapes().take(ticket->number, nullptr);
  };
  Tensor number(TF_NewTensor(TF_INT64, nullptr, 0, ticket, sizeof(uint64_t),
                             drop, nullptr));
  TF_SetOutput(context, 0, number.get(), status);
  check();
}

/// TensorFlow chooses the thread, and a tape of thread-local data refuses any
/// but its own. Other failures repeat themselves when the kernel runs instead.
static bool sweeps(Tape &tape, const Integers &sizes,
                   const std::vector<EnzymeBuffer> &buffers) {
  size_t first = tape.inputs.size();
  EnzymeCall call{sizes.data(), static_cast<int64_t>(sizes.size()),
                  buffers.data() + first,
                  static_cast<int64_t>(buffers.size() - first),
                  std::exchange(tape.owned.address, nullptr)};
  return !callWithSubnormals(tape.sweep, call);
}

void Execution::run() {
  for (int i = FirstArray; i < TF_NumInputs(context); ++i)
    arrays.push_back(input(i));
  std::unique_ptr<Tape> given = takeTape(), made;
  const std::string subject = describe(), &reader = attributes.reader;
  std::shared_ptr<const Plan> plan =
      reader.empty() ? planner().find(subject, given ? "check" : "run")
                     : planner().find(subject, "record", reader);
  std::vector<EnzymeBuffer> all = buffers(*plan);
  if (!given) {
    if (void *address = invoke(plan->entry, plan->sizes, all, nullptr))
      made.reset(new Tape{plan->sweep, reader, std::move(arrays),
                          OwnedTape(plan->release, address)});
  } else if (!sweeps(*given, plan->sizes, all)) {
    invoke(planner().find(subject, "run")->entry, plan->sizes, all, nullptr);
  }
  omitZeroSeeds(subject, *plan, std::move(all));
  giveTape(std::move(made));
}

static std::string textOf(TF_OpKernelConstruction *context, const char *name,
                          TF_Status *status) {
  int32_t listSize = 0, length = 0;
  TF_OpKernelConstruction_GetAttrSize(context, name, &listSize, &length,
                                      status);
  std::string text(length, '\0');
  TF_OpKernelConstruction_GetAttrString(context, name, text.data(), length,
                                        status);
  return text;
}

static void *create(TF_OpKernelConstruction *context) {
  Status status(TF_NewStatus());
  return new Attributes{textOf(context, "operation", status.get()),
                        textOf(context, "reader", status.get())};
}

static void compute(void *attributes, TF_OpKernelContext *context) {
  Status status(TF_NewStatus());
  try {
    Execution(*static_cast<Attributes *>(attributes), context, status.get())
        .run();
  } catch (const std::exception &error) {
    if (TF_GetCode(status.get()) == TF_OK)
      TF_SetStatus(status.get(), TF_INVALID_ARGUMENT, error.what());
    TF_OpKernelContext_Failure(context, status.get());
  }
}

static void defineOp(TF_Status *status) {
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(opName);
  for (const char *input : {"given: int64", "tape: int64", "arrays: Tin"})
    TF_OpDefinitionBuilderAddInput(op, input);
  for (const char *output : {"new_tape: int64", "results: Tout"})
    TF_OpDefinitionBuilderAddOutput(op, output);
  for (const char *attribute : {"Tin: list(type) >= 0", "Tout: list(type) >= 0",
                                "operation: string", "reader: string"})
    TF_OpDefinitionBuilderAddAttr(op, attribute);
  // This API cannot read the attributes, so Python sets the static shapes.
  TF_OpDefinitionBuilderSetShapeInferenceFunction(
      op, TF_ShapeInferenceContextSetUnknownShape);
  TF_RegisterOpDefinition(op, status);
}

/// TensorFlow makes Python wrappers of the ops that appear while it loads a
/// library.
__attribute__((constructor)) static void registerOp() {
  Status status(TF_NewStatus());
  defineOp(status.get());
  auto destroy = [](void *data) { delete static_cast<Attributes *>(data); };
  TF_RegisterKernelBuilder(
      opName, TF_NewKernelBuilder(opName, "CPU", create, compute, destroy),
      status.get());
}

extern "C" __attribute__((visibility("default"))) int64_t
enzymeMlirLiveTapes() {
  return tapes().count();
}
