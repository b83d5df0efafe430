// For a framework that runs an operation by name, on shapes that Python may
// never have seen. Python is asked once for each name and set of shapes; see
// _operation.py. Each bridge includes this once.

#ifndef ENZYME_MLIR_RUNTIME_PLANNER_H
#define ENZYME_MLIR_RUNTIME_PLANNER_H

#include "bridge.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <stdlib.h>
#include <string>
#include <unordered_map>
#include <vector>

namespace enzyme_mlir {

using Integers = std::vector<int64_t>;

struct Plan {
  /// The kernel's, or its recorder's if there is a `sweep`.
  EnzymeEntry entry, sweep, release;
  Integers sizes;
  /// The inputs that are seeds or tangents, and the bytes of an element of each
  /// output.
  Integers seeds, widths;
  std::vector<Integers> outputShapes;
};

/// As JSON.
inline std::string listOf(const int64_t *integers, int64_t count) {
  std::string text = "[";
  for (int64_t i = 0; i < count; ++i)
    text += (i ? "," : "") + std::to_string(integers[i]);
  return text + "]";
}

class Planner {
public:
  using Reply = void (*)(void *answer, const char *text);
  using Oracle = void (*)(const char *question, Reply reply, void *answer);

  /// `subject` is the operation, the given sizes and the shape of each array,
  /// as JSON with commas between. `purpose` is "run", "record" for the
  /// operation `detail`, "omit" for the seeds `detail`, "check" for no entry,
  /// or "infer" for only the shapes, where those of the inputs may be partly
  /// unknown. Throws Python's message if there is no plan.
  std::shared_ptr<const Plan> find(const std::string &subject,
                                   const std::string &purpose,
                                   const std::string &detail = "0") {
    std::string question =
        "[\"" + purpose + "\"," + detail + "," + subject + "]";
    std::unique_lock<std::mutex> lock(mutex);
    if (auto known = plans.find(question); known != plans.end())
      return known->second;
    // Whoever has the GIL may be waiting for this lock.
    lock.unlock();
    auto plan = std::make_shared<const Plan>(parse(ask(question)));
    lock.lock();
    if (plans.size() >= mostPlans)
      plans.clear();
    return plans[question] = plan;
  }

  Oracle oracle = nullptr;

private:
  std::string ask(const std::string &question) const {
    std::string answer = "!EnzymeMLIR: Python was interrupted";
    Reply reply = [](void *answer, const char *text) {
      *static_cast<std::string *>(answer) = text;
    };
    if (!oracle)
      throw std::runtime_error("this graph calls a function of enzyme_mlir; "
                               "load it and hand it to the framework first");
    oracle(question.c_str(), reply, &answer);
    if (answer[0] == '!')
      throw std::runtime_error(answer.substr(1));
    return answer;
  }

  /// Three addresses, and then lists, each after its length.
  static Plan parse(std::string answer) {
    char *rest = answer.data();
    auto next = [&] { return strtoll(rest, &rest, 10); };
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto entry = [&] { return reinterpret_cast<EnzymeEntry>(next()); };
    auto list = [&] {
      Integers integers(next());
      for (int64_t &integer : integers)
        integer = next();
      return integers;
    };
    Plan plan{entry(), entry(), entry(), list(), list(), list(), {}};
    while (*rest)
      plan.outputShapes.push_back(list());
    return plan;
  }

  static constexpr size_t mostPlans = 4096;
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<const Plan>> plans;
};

/// Never destroyed, since a framework's threads may outlast `main`.
inline Planner &planner() {
  static auto *only = new Planner;
  return *only;
}

/// Returns the tape that the entry leaves, and throws if it fails.
inline void *invoke(EnzymeEntry entry, const Integers &sizes,
                    const std::vector<EnzymeBuffer> &buffers, void *tape) {
  EnzymeCall call{sizes.data(), static_cast<int64_t>(sizes.size()),
                  buffers.data(), static_cast<int64_t>(buffers.size()), tape};
  if (const char *failure = callWithSubnormals(entry, call))
    throw std::runtime_error(failure);
  return call.tape;
}

template <typename T, typename Test>
bool anyElement(const EnzymeBuffer &buffer, Test test) {
  const T *first = static_cast<const T *>(buffer.data);
  size_t count = buffer.bytes / sizeof(T);
  return std::any_of(first, first + count, test);
}

/// Runs a derivative again without the seeds that are all zeros, if it has
/// given NaN. See `Operation.without`.
inline void omitZeroSeeds(const std::string &subject, const Plan &plan,
                          std::vector<EnzymeBuffer> buffers) {
  Integers zeros;
  for (int64_t seed : plan.seeds)
    if (!anyElement<char>(buffers[seed], [](char byte) { return byte != 0; }))
      zeros.push_back(seed);
  if (zeros.empty() || zeros.size() == plan.seeds.size())
    return;
  auto isNan = [](auto value) { return std::isnan(value); };
  const EnzymeBuffer *output = &buffers[plan.seeds.back() + 1];
  if (std::none_of(plan.widths.begin(), plan.widths.end(), [&](int64_t width) {
        return width == 4 ? anyElement<float>(*output++, isNan)
                          : anyElement<double>(*output++, isNan);
      }))
    return;
  for (auto zero = zeros.rbegin(); zero != zeros.rend(); ++zero)
    buffers.erase(buffers.begin() + *zero);
  std::string detail = listOf(zeros.data(), zeros.size());
  invoke(planner().find(subject, "omit", detail)->entry, plan.sizes, buffers,
         nullptr);
}

} // namespace enzyme_mlir

extern "C" __attribute__((visibility("default"), used)) inline void
enzymeMlirConnect(enzyme_mlir::Planner::Oracle oracle) {
  enzyme_mlir::planner().oracle = oracle;
}

#endif // ENZYME_MLIR_RUNTIME_PLANNER_H
