#include "recording/probes/ccl/call.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string_view>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/ccl/event_types.h"
#include "recording/probes/ccl/handovers.h"
#include "recording/probes/ccl/nccl_abi.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/launches.h"
#include "recording/python/python.h"
#include "recording/record/definitions.h"
#include "recording/record/loaded_code.h"
#include "recording/record/messages.h"
#include "recording/record/stacks.h"
#include "recording/record/system.h"
#include "recording/record/traced_call.h"

namespace strait::ccl {
namespace {

enum class Library : uint8_t { kUnknown, kNccl, kRccl };

// By function, whose real definition never changes once it is found.
std::array<std::atomic<Library>, kFunctions.size()> libraries;

using CaptureQuery = int(const void* stream, int* status);
std::array<std::atomic<CaptureQuery*>, 2> capture_queries;  // by Vendor

[[gnu::tls_model("initial-exec")]] constinit thread_local bool inside_library = false;

// RCCL is also installed under NCCL's name, and linked into other libraries.
Library library_at(const void* address) {
  const record::Undisturbed undisturbed;
  const bool is_rccl = std::string_view(interpose::library_name_at(address)).starts_with("librccl") ||
                       interpose::find_beside(address, "hipGetDevice") != nullptr;
  return is_rccl ? Library::kRccl : Library::kNccl;
}

// NCCL has CUDA's runtime inside it, so the question goes to the driver.
CaptureQuery* find_capture_query(const Call& call) {
  void* found = call.vendor() == gpu::Vendor::kAmd
                    ? interpose::find_beside(call.real, "hipStreamIsCapturing")
                    : interpose::find_in_loaded("libcuda.so", "cuStreamIsCapturing");
  return found != nullptr ? reinterpret_cast<CaptureQuery*>(found) : [](const void*, int*) { return 1; };
}

// PyTorch reduces gradients on a thread that has no Python frames, while the main one sleeps in backward().
uintptr_t with_line_of_backward(uintptr_t return_address) {
  if (!python::is_loaded || python::current_stack() != 0) return return_address;
  const record::Undisturbed undisturbed;
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  if (!std::string_view(name.data()).starts_with("pt_autograd")) return return_address;
  const uint32_t frame = python::log_capture(python::capture_other_thread(getpid()));
  record::list_loaded_code();
  const uint32_t stack = frame != 0 ? record::stack_id({&return_address, 1}, frame) : 0;
  return stack != 0 ? record::context_site(stack, return_address) : return_address;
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

bool Call::is_capturing(const void* stream) const {
  const record::Undisturbed undisturbed;
  const gpu::OwnCalls own;
  std::atomic<CaptureQuery*>& query = capture_queries[static_cast<size_t>(vendor())];
  if (query == nullptr) query = find_capture_query(*this);
  int status = 0;
  return query.load()(stream, &status) == 0 && status != 0;
}

int Call::run(std::initializer_list<int64_t> values, uint32_t batch, bool is_captured) const {
  record::TracedCall traced(kEventTypes[function][static_cast<size_t>(vendor())],
                            is_enqueued(kFunctions[function].rule) ? with_line_of_backward(site) : site,
                            values);
  const uint32_t outer_batch = gpu::set_batch(batch);
  inside_library = true;
  const int result = forward(arguments);
  inside_library = false;
  gpu::set_batch(outer_batch);
  note_result(result);
  if (is_captured) traced.note(kCaptured[static_cast<size_t>(vendor())], {1});
  traced.leave(is_failure(result) ? result : 0);
  return result;
}

}  // namespace strait::ccl
