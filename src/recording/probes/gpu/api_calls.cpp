#include "recording/probes/gpu/api_calls.h"

#include <algorithm>

#include "recording/probes/gpu/options.h"
#include "recording/record/modules.h"

namespace strait::gpu {
constinit thread_local ThreadCalls thread_calls{};

Context context_of_call(std::string_view name, CallKind kind) {
  if (kind == CallKind::kQuery) return Context::kNone;
  return name.find("Launch") != std::string_view::npos ? Context::kLaunch : Context::kWhole;
}

bool is_vendors_code(uintptr_t address) {
  const record::Module module = record::find_module(address);
  const std::string_view name = interpose::file_name_of(module.path.data());
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"libstrait-", "libcupti.", "libcuda.", "libcudart.", "libcudart-", "librocprofiler-", "libamdhip64.",
       "libhsa-runtime64.", "librocshmem."});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return name.starts_with(start); });
}

bool follows_launches() {
  return options().domains.has("kernel_dispatch") || options().domains.has("memory_copy");
}

}  // namespace strait::gpu
