#include "recording/probes/gpu/api_calls.h"

#include <algorithm>

#include "recording/probes/gpu/options.h"

namespace strait::gpu {
namespace {

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

constinit thread_local ThreadCalls thread_calls{};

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

bool follows_launches() {
  return options().domains.has("kernel_dispatch") || options().domains.has("memory_copy");
}

}  // namespace strait::gpu
