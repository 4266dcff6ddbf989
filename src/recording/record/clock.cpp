#include "recording/record/clock.h"

#include <array>
#include <cstring>
#include <ctime>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "recording/record/system.h"

namespace strait::record {

format::ClockKind clock_kind = format::ClockKind::kSystem;

uint64_t boot_time_ns() { return static_cast<uint64_t>(read_clock_ns(CLOCK_BOOTTIME)); }

#if defined(__x86_64__)
namespace {

bool tsc_is_trustworthy() {
  constexpr unsigned kPowerLeaf = 0x80000007;
  constexpr unsigned kInvariantTsc = 1U << 8U;
  unsigned unused = 0;
  unsigned features = 0;
  if (__get_cpuid(kPowerLeaf, &unused, &unused, &unused, &features) == 0) return false;
  if ((features & kInvariantTsc) == 0) return false;
  // The kernel drops the TSC from this list when it finds that cores disagree.
  std::array<char, 256> sources{};
  const char* list = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
  return read_small_file(list, sources) == 0 || std::strstr(sources.data(), "tsc") != nullptr;
}

}  // namespace

format::ClockPair read_tsc_pair() {
  // An interrupt between the readings would skew the pair, so keep the tightest of a few.
  format::ClockPair best{};
  uint64_t best_width = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = __builtin_ia32_rdtsc();
    const uint64_t boot_ns = boot_time_ns();
    const uint64_t width = __builtin_ia32_rdtsc() - before;
    if (width < best_width) {
      best_width = width;
      best = {before + width / 2, boot_ns};
    }
  }
  return best;
}

void choose_clock(const char* wish) {
  const bool tsc =
      std::strcmp(wish, "tsc") == 0 || (std::strcmp(wish, "system") != 0 && tsc_is_trustworthy());
  clock_kind = tsc ? format::ClockKind::kTsc : format::ClockKind::kSystem;
}
#else
format::ClockPair read_tsc_pair() { return {0, boot_time_ns()}; }

void choose_clock(const char* /*wish*/) {}
#endif

format::ClockPair read_clock_pair() {
  if (clock_kind == format::ClockKind::kTsc) return read_tsc_pair();
  const uint64_t boot_ns = boot_time_ns();
  return {boot_ns, boot_ns};
}

}  // namespace strait::record
