#include "recording/probes/ccl/call.h"

#include <array>
#include <atomic>
#include <string_view>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/ccl/event_types.h"
#include "recording/probes/ccl/nccl_abi.h"
#include "recording/probes/gpu/launches.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/traced_call.h"

namespace strait::ccl {
namespace {

enum class Library : uint8_t { kUnknown, kNccl, kRccl };

// By function, whose real definition never changes once it is found.
std::array<std::atomic<Library>, kFunctions.size()> libraries;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool inside_library = false;

// RCCL is also installed under NCCL's name, and linked into other libraries.
Library library_at(const void* address) {
  const record::Undisturbed undisturbed;
  const bool is_rccl = std::string_view(interpose::library_name_at(address)).starts_with("librccl") ||
                       interpose::find_beside(address, "hipGetDevice") != nullptr;
  return is_rccl ? Library::kRccl : Library::kNccl;
}

}  // namespace

bool is_traced() {
  return !inside_library && !record::Locked::any_by_this_thread() && gpu::options().domains.has("rccl_api");
}

int refuse(const char* name) {
  record::say_once(record::Severity::kError, name,
                   "the program called %s, which no library that it has loaded defines, so the call returns "
                   "ncclInvalidUsage. Load a version of NCCL or RCCL that has it.",
                   name);
  return kInvalidUsage;
}

gpu::Vendor Call::vendor() const {
  std::atomic<Library>& library = libraries[function];
  if (library == Library::kUnknown) library = library_at(real);
  return library == Library::kRccl ? gpu::Vendor::kAmd : gpu::Vendor::kNvidia;
}

int Call::run(std::initializer_list<int64_t> values, uint32_t batch) const {
  record::TracedCall traced(kEventTypes[function][static_cast<size_t>(vendor())], site, values);
  const uint32_t outer_batch = gpu::set_batch(batch);
  inside_library = true;
  const int result = forward(arguments);
  inside_library = false;
  gpu::set_batch(outer_batch);
  traced.leave(is_failure(result) ? result : 0);
  return result;
}

}  // namespace strait::ccl
