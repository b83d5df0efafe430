// The function through which MindSpore's `Custom` runs any kernel. See
// _mindspore/.

#include "planner.h"

#include <string.h>

using namespace enzyme_mlir;

/// The start of the interface that MindSpore hands to precompiled operators.
/// Its own header would include most of MindSpore.
class AotExtra {
public:
  virtual ~AotExtra() = default;
  virtual bool has(std::string name) = 0;
  virtual bool boolean(std::string name) = 0;
  virtual int64_t integer(std::string name) = 0;
  virtual float real(std::string name) = 0;
  virtual std::string text(std::string name) = 0;
};

/// `type` is a name such as "float64" or "bool".
static int64_t bytesOf(const char *type, const int64_t *shape, int rank) {
  const char *bits = strpbrk(type, "0123456789");
  int64_t bytes = bits ? strtol(bits, nullptr, 10) / 8 : 1;
  for (int axis = 0; axis < rank; ++axis)
    bytes *= shape[axis];
  return bytes;
}

/// The first tensor is text: the operation and the given sizes.
/// MindSpore reports what this throws.
extern "C" __attribute__((visibility("default"))) int
enzymeMlirRun(int count, void **data, int *ranks, int64_t **shapes,
              const char **types, void * /*stream*/, void * /*extra*/) {
  const auto *text = static_cast<const char *>(data[0]);
  std::string subject(text, shapes[0][0]);
  std::vector<EnzymeBuffer> buffers;
  for (int i = 1; i < count; ++i) {
    subject += "," + listOf(shapes[i], ranks[i]);
    buffers.push_back({data[i], bytesOf(types[i], shapes[i], ranks[i])});
  }
  std::shared_ptr<const Plan> plan = planner().find(subject, "run");
  invoke(plan->entry, plan->sizes, buffers, nullptr);
  omitZeroSeeds(subject, *plan, std::move(buffers));
  return 0;
}

#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
extern "C" __attribute__((visibility("default"))) std::vector<Integers>
enzymeMlirRunInferShape(int *ranks, int64_t **shapes, AotExtra *attributes) {
  std::string subject = attributes->text("subject");
  for (int64_t i = 1; i <= attributes->integer("input_count"); ++i)
    subject += "," + listOf(shapes[i], ranks[i]);
  return planner().find(subject, "infer")->outputShapes;
}
