#include "recording/probes/gpu/names.h"

#include <algorithm>

namespace strait::gpu {
namespace {

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

format::Operation operation_of_call(std::string_view name) {
  using enum format::Operation;
  if (has_any(name, {"Synchronize", "Query", "_wait"})) return kSynchronise;
  if (has_any(name, {"Launch"})) return kLaunch;
  if (has_any(name, {"Memcpy", "Memset"})) return kCopy;
  return has_any(name, {"Alloc", "alloc", "Free", "Mem", "Register", "register"}) ? kAllocate : kOtherGpu;
}

}  // namespace

CallKind kind_of_call(std::string_view name) {
  // These only describe work: cudaGraphAddMemcpyNode, cuMemGetAllocationGranularity.
  if (has_any(name, {"Node", "Get", "Occupancy", "Attribute"})) return CallKind::kQuery;
  if (has_any(name, {"Launch", "Memcpy", "Memset"})) return CallKind::kLaunch;
  const bool works =
      has_any(name, {"Synchronize", "StreamWait", "Alloc", "alloc", "Free", "MemCreate", "MemRelease",
                     "MemMap", "MemUnmap", "HostRegister", "HostUnregister", "Prefetch", "ModuleLoad",
                     "LibraryLoad", "GraphInstantiate", "GraphUpload"});
  return works ? CallKind::kWork : CallKind::kQuery;
}

format::Meaning meaning_of_call(const format::Meaning& of_event_type, std::string_view name) {
  const bool sets_up =
      has_any(name, {"Init", "_init", "Finalize", "finalize", "Destroy", "Driver", "Load", "Instantiate"});
  const bool is_of_gpu = of_event_type.is(format::Paradigm::kGpu);
  return of_event_type.with(
      {is_of_gpu ? operation_of_call(name) : of_event_type.operation, sets_up ? format::kSetUp : 0U});
}

// Not all of a library's kernels are tied to its calls, and then only their names show that they communicate.
format::Meaning meaning_of_kernel(const format::Meaning& of_event_type, std::string_view symbol) {
  if (symbol.starts_with("_Z")) {
    symbol.remove_prefix(std::min(symbol.find_first_not_of("_ZNL0123456789"), symbol.size()));
  }
  const bool communicates = symbol.starts_with("nccl") || symbol.starts_with("rccl");
  return of_event_type.with({of_event_type.operation, communicates ? format::kCommunicates : 0U});
}

}  // namespace strait::gpu
