#include "recording/probes/gpu_shmem/rocshmem.h"

#include <atomic>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu_shmem/stream_calls.h"
#include "recording/probes/rocm/library.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"

namespace strait::gpu_shmem {
namespace {

using rocm::sdk::Callback;
using TeamQuery = int(int64_t team);

// By the SDK's numbers.
std::array<std::optional<Operation>, 64> operations;

// The payload is a C struct of the arguments.
Arguments arguments_of(const Callback& call, const Function& function) {
  Arguments arguments{};
  size_t offset = sizeof(uint64_t);
  for (size_t i = 0; i < function.parameter_count; ++i) {
    const size_t bytes = function.parameters[i].is_int ? sizeof(int32_t) : sizeof(int64_t);
    offset = (offset + bytes - 1) / bytes * bytes;
    arguments[i] = function.parameters[i].is_int ? call.read<int32_t>(offset) : call.read<int64_t>(offset);
    offset += bytes;
  }
  return arguments;
}

// A static rocSHMEM can be asked only if the program exports its symbols, so the search is the one that
// includes the executable.
Team ask_about(int64_t team) {
  static std::atomic<TeamQuery*> size = nullptr;
  static std::atomic<TeamQuery*> own_pe = nullptr;
  static std::atomic<bool> searched = false;
  if (!searched) {
    const record::Undisturbed undisturbed;
    size = reinterpret_cast<TeamQuery*>(interpose::find_variable("_ZN8rocshmem19rocshmem_team_n_pesEPm"));
    own_pe = reinterpret_cast<TeamQuery*>(interpose::find_variable("_ZN8rocshmem19rocshmem_team_my_peEPm"));
    searched = true;
  }
  return size != nullptr && own_pe != nullptr ? Team{size.load()(team), own_pe.load()(team)} : Team{};
}

void on_call(Callback call, uint64_t* /*user*/, void* /*data*/) {
  if (call.operation >= operations.size()) return;
  const std::optional<Operation> operation = operations[call.operation];
  if (!operation) return;
  if (call.phase == rocm::sdk::Phase::kExit) return end_call(0);
  const Function& function = kFunctions[*operation];
  const Arguments arguments = arguments_of(call, function);
  record::ThreadLog* log = record::usable_log();
  const uintptr_t site =
      log != nullptr ? gpu::site_of_call(*log, record::kNoSite, gpu::Context::kWhole) : record::kNoSite;
  begin_call(Library::kRocshmem, *operation, site, arguments,
             function.has_team ? ask_about(arguments[0]) : Team{});
}

std::optional<Operation> operation_named(std::string_view name) {
  constexpr std::string_view kPrefix = "rocshmem_";
  constexpr std::string_view kSuffix = "_on_stream";
  if (name.starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
  if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
  for (size_t i = 0; i < kFunctions.size(); ++i) {
    if (kFunctions[i].name == name) return static_cast<Operation>(i);
  }
  return std::nullopt;
}

}  // namespace

bool trace_rocshmem() {
  constexpr const char* kKind = "ROCSHMEM_API";
  const auto kind = rocm::find_kind(rocm::api.query_callback_tracing_kind_name, kKind);
  if (!kind) return false;
  for (uint32_t i = 0; i < operations.size(); ++i) {
    operations[i] = operation_named(rocm::operation_name(*kind, i));
  }
  rocm::subscribe(kKind, {}, on_call, nullptr, "rocshmem_api");
  return true;
}

}  // namespace strait::gpu_shmem
