#include "recording/probes/rocm/kernel_names.h"

#include <algorithm>

#include "recording/probes/rocm/library.h"
#include "recording/record/word_map.h"

namespace strait::rocm {
namespace {

// Not a record::Mutex: a fork holds it, so that the child inherits a whole table.
pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
// Libraries load thousands of kernels that never run, so a name reaches the log only with its first run.
record::WordMap names;

void add(uint64_t id, std::string_view name) {
  auto* copy = static_cast<char*>(record::allocate_forever(name.size() + 1));
  if (copy == nullptr) return;
  std::copy(name.begin(), name.end(), copy);
  names.set(id + 1, reinterpret_cast<uintptr_t>(copy));
}

void on_symbol(sdk::Callback call, uint64_t* /*user*/, void* /*data*/) {
  if (call.operation != sdk::kRegisterKernel || call.phase != sdk::Phase::kEnter) return;
  const char* symbol = call.read<const char*>(sdk::kKernelNameOffset);
  std::string_view name = symbol != nullptr ? symbol : "";
  // The symbol is that of the kernel's descriptor.
  if (name.ends_with(".kd")) name.remove_suffix(3);
  const record::Undisturbed undisturbed;
  pthread_mutex_lock(&adding);
  add(call.first_argument<uint64_t>(), name);
  pthread_mutex_unlock(&adding);
}

}  // namespace

void track_kernel_names() {
  const auto unlock = [] { pthread_mutex_unlock(&adding); };
  pthread_atfork([] { pthread_mutex_lock(&adding); }, unlock, unlock);
  subscribe("CODE_OBJECT", std::array{sdk::kRegisterKernel}, on_symbol, nullptr, "the names of kernels");
}

std::string_view kernel_name(uint64_t id) {
  const auto* name = reinterpret_cast<const char*>(names.get(id + 1));
  return name != nullptr ? name : "";
}

}  // namespace strait::rocm
