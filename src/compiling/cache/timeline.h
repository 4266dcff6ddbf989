// How a request for a kernel gets into a recording. libstrait-rtc.so defines these, and libstrait_cache.so
// looks them up there when `strait run` has loaded it. Programs are linked with that one, so they never
// change.
#pragma once

#include <cstdint>

extern "C" {

// Room for the probe's own use, from the begin to the end.
struct strait_hook_compile {
  uint64_t words[8];  // NOLINT(modernize-avoid-c-arrays)
};

[[gnu::visibility("default")]] void strait_hook_compile_begin(strait_hook_compile* request,
                                                              const void* caller);
// `outcome` is a cache::Outcome.
[[gnu::visibility("default")]] void strait_hook_compile_end(strait_hook_compile* request, uint64_t key_word,
                                                            int outcome);
}
