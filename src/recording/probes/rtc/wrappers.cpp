// The exported functions of NVRTC and hipRTC.
#include <algorithm>

#include "recording/interpose/hooks.h"
#include "recording/probes/rtc/programs.h"

namespace strait::rtc {
namespace {

// dlsym gives out a wrapper only for the first copy of each function that it meets.
bool is_intercepted(const compiler::Library& library) {
  const std::string_view prefix = compiler::prefix_of(library.vendor());
  return std::ranges::all_of(interpose::all_hooks(), [&](interpose::Hook& hook) {
    const void* own =
        std::string_view(hook.name).starts_with(prefix) ? library.find(hook.name + prefix.size()) : nullptr;
    if (own == nullptr) return true;
    interpose::real_function<void>(hook, own);
    return __atomic_load_n(&hook.real, __ATOMIC_ACQUIRE) == own;
  });
}

}  // namespace

STRAIT_WRAPPERS(rtc) = interpose::kHookWrappers;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_RTC(name, parameters, handler, ...)                                  \
  STRAIT_HOOK(int, name, parameters) {                                              \
    auto* const real = STRAIT_REAL(name);                                           \
    return real != nullptr ? handler(real, __VA_ARGS__) : compiler::kInternalError; \
  }

#define STRAIT_RTC_OUTPUT(prefix, kind)                                                                 \
  STRAIT_RTC(prefix##Get##kind##Size, (Program program, size_t * size), get_size, #kind, program, size) \
  STRAIT_RTC(prefix##Get##kind, (Program program, char* bytes), get_bytes, #kind, program, bytes)

#define STRAIT_RTC_COMMON(prefix, vendor)                                                                   \
  STRAIT_RTC(prefix##CreateProgram,                                                                         \
             (Program * program, const char* source, const char* name, int count,                           \
              const char* const* headers, const char* const* header_names),                                 \
             create_program, vendor, program, source, name, count, headers, header_names)                   \
  STRAIT_RTC(prefix##DestroyProgram, (Program * program), destroy_program, program)                         \
  STRAIT_RTC(prefix##AddNameExpression, (Program program, const char* expression), add_expression, program, \
             expression)                                                                                    \
  STRAIT_RTC(prefix##CompileProgram, (Program program, int count, const char* const* options),              \
             compile_program, {vendor, __builtin_return_address(0), is_intercepted}, program, count,        \
             options)                                                                                       \
  STRAIT_RTC(prefix##GetLoweredName, (Program program, const char* expression, const char** lowered),       \
             get_lowered_name, program, expression, lowered)                                                \
  STRAIT_RTC_OUTPUT(prefix, ProgramLog)
// NOLINTEND(bugprone-macro-parentheses)

STRAIT_RTC_COMMON(nvrtc, Vendor::kNvidia)
STRAIT_RTC_OUTPUT(nvrtc, PTX)
STRAIT_RTC_OUTPUT(nvrtc, CUBIN)
STRAIT_RTC_OUTPUT(nvrtc, LTOIR)
STRAIT_RTC_OUTPUT(nvrtc, NVVM)
STRAIT_RTC_OUTPUT(nvrtc, OptiXIR)

STRAIT_RTC_COMMON(hiprtc, Vendor::kAmd)
STRAIT_RTC_OUTPUT(hiprtc, Code)
STRAIT_RTC_OUTPUT(hiprtc, Bitcode)

}  // namespace strait::rtc
