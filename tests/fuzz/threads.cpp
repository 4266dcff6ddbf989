// Many threads at once in the recorder or in the cache, for the sanitizers to watch. test_threads.py checks
// what comes of it. usage: threads record | threads cache STORE
#include <strait/cache.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "../recording/record/script.h"
#include "recording/record/definitions.h"
#include "recording/record/regions.h"
#include "recording/record/ticker.h"
#include "recording/record/traced_call.h"

namespace strait {
namespace {

constexpr int kThreads = 6;
constexpr int kWaves = 3;
constexpr int kCalls = 3000;
constexpr int kKernels = 40;

constexpr format::EventType kRegion =
    format::make_event_type(5, "region", "test", {}, {}, format::kRegionEventType);

void require(bool holds) {
  if (!holds) std::abort();
}

// Meanwhile the first thread forks, which runs the handlers of both libraries.
template <class Work>
void in_waves(Work work) {
  for (int wave = 0; wave < kWaves; ++wave) {
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, wave * kThreads + thread);
    const pid_t child = fork();
    if (child == 0) _exit(0);
    int status = 1;
    require(waitpid(child, &status, 0) == child && status == 0);
    for (std::thread& thread : threads) thread.join();
  }
}

void record_calls(int thread) {
  record::RegionStack regions{};
  for (int call = 0; call < kCalls; ++call) {
    const std::string name = "name " + std::to_string((thread + call) % 300);
    const bool in_region = call % 10 == 0;
    if (in_region) regions.push(kRegion, name);
    record::TracedCall send(script::kSend, 0x1000 + call % 250, {record::text_id(name), 0, 8});
    send.note(script::kNote, {call, 0, 2});
    send.leave();
    if (in_region) regions.pop();
  }
}

void use_recorder() {
  record::repeat(1'000'000, [](bool /*last*/) {
    const uint64_t ticks = record::now_ticks();
    record::record_span(script::kSpan, record::name_site(script::kSpan, "tick"), ticks, ticks, {});
    record::define_clock();
  });
  in_waves(record_calls);
}

std::atomic<int> compiles = 0;

int compile(void* code, strait_cache_buffer* into) {
  ++compiles;
  const std::string& text = *static_cast<std::string*>(code);
  return strait_cache_buffer_append(into, text.data(), text.size());
}

void get_kernels(strait_cache* cache, int thread) {
  for (int turn = 0; turn < kKernels; ++turn) {
    std::string code(1000, static_cast<char>((turn + thread / 2) % kKernels));
    strait_cache_key key{};
    strait_cache_key_add(&key, code.data(), code.size());
    strait_cache_buffer* got = nullptr;
    require(strait_cache_get_or_compile(cache, &key, compile, &code, &got) == STRAIT_CACHE_OK);
    require(code == std::string_view(static_cast<const char*>(strait_cache_buffer_data(got)),
                                     strait_cache_buffer_size(got)));
    strait_cache_buffer_free(got);
    if (turn != thread) continue;
    require(strait_cache_save_buffer(cache, nullptr, 0, &got) == STRAIT_CACHE_OK);
    require(strait_cache_load_buffer(cache, &key, 1, strait_cache_buffer_data(got),
                                     strait_cache_buffer_size(got)) == STRAIT_CACHE_OK);
    strait_cache_buffer_free(got);
  }
}

// Most threads share one handle, and the others open their own.
void use_cache(const char* store) {
  strait_cache* shared = nullptr;
  require(strait_cache_open(store, nullptr, &shared) == STRAIT_CACHE_OK);
  in_waves([&](int thread) {
    strait_cache* own = nullptr;
    require(thread % 3 != 0 || strait_cache_open(store, nullptr, &own) == STRAIT_CACHE_OK);
    get_kernels(own != nullptr ? own : shared, thread);
    if (own != nullptr) strait_cache_close(own);
  });
  strait_cache_close(shared);
  std::printf("%d\n", compiles.load());
}

}  // namespace
}  // namespace strait

int main(int argc, char** argv) { argc > 2 ? strait::use_cache(argv[2]) : strait::use_recorder(); }
