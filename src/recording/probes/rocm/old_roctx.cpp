#include "recording/probes/rocm/old_roctx.h"

#include <atomic>
#include <string_view>

#include "recording/interpose/hooks.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/options.h"
#include "recording/probes/markers/ranges.h"

namespace strait::rocm {
namespace {

constexpr auto kAmd = gpu::Vendor::kAmd;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_inside = false;

// One for each wrapper. Finding a function's library is slow, so the last answer of either kind is kept.
class Definitions {
 public:
  template <class Function>
  bool is_recorded(Function* function) {
    const void* address = reinterpret_cast<const void*>(function);
    if (address == other_ || is_inside) return false;
    if (address == old_) return true;
    const bool is_old = std::string_view(interpose::library_name_at(address)).starts_with("libroctx64") &&
                        gpu::options().domains.has("marker_api");
    (is_old ? old_ : other_) = address;
    return is_old;
  }

 private:
  std::atomic<const void*> old_ = nullptr;
  std::atomic<const void*> other_ = nullptr;
};

template <class Function, class... Arguments>
auto call_old(Function* function, Arguments... arguments) {
  struct Leaving {
    ~Leaving() { is_inside = false; }
  } const leaving;
  is_inside = true;
  return function(arguments...);
}

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

bool is_in_old_roctx() { return is_inside; }

// A program that refers to these weakly finds them here, though it has no ROCTx.
STRAIT_HOOK(void, roctxMarkA, (const char* text)) {
  static constinit Definitions definitions;
  auto* real = STRAIT_REAL(roctxMarkA);
  if (real == nullptr) return;
  if (!definitions.is_recorded(real)) return real(text);
  markers::mark(kAmd, or_empty(text));
  call_old(real, text);
}

STRAIT_HOOK(int, roctxRangePushA, (const char* text)) {
  static constinit Definitions definitions;
  auto* real = STRAIT_REAL(roctxRangePushA);
  if (real == nullptr) return 0;
  if (!definitions.is_recorded(real)) return real(text);
  const int level = call_old(real, text);
  markers::push_range(kAmd, or_empty(text));
  return level;
}

STRAIT_HOOK(int, roctxRangePop, ()) {
  static constinit Definitions definitions;
  auto* real = STRAIT_REAL(roctxRangePop);
  if (real == nullptr) return 0;
  if (!definitions.is_recorded(real)) return real();
  markers::pop_range();
  return call_old(real);
}

STRAIT_HOOK(uint64_t, roctxRangeStartA, (const char* text)) {
  static constinit Definitions definitions;
  auto* real = STRAIT_REAL(roctxRangeStartA);
  if (real == nullptr) return 0;
  if (!definitions.is_recorded(real)) return real(text);
  const uint64_t id = call_old(real, text);
  markers::start_range(kAmd, id, or_empty(text));
  return id;
}

STRAIT_HOOK(void, roctxRangeStop, (uint64_t id)) {
  static constinit Definitions definitions;
  auto* real = STRAIT_REAL(roctxRangeStop);
  if (real == nullptr) return;
  if (!definitions.is_recorded(real)) return real(id);
  markers::end_range(kAmd, id);
  call_old(real, id);
}

}  // namespace strait::rocm
