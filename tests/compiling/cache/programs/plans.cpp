// The C++ header: threads, exceptions, and saving the whole cache or one plan. It names the check that fails.
#include <sys/stat.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <strait/cache.hpp>
#include <thread>

#define CHECK(condition) \
  if (!(condition)) return std::printf("line %d: %s\n", __LINE__, #condition), 1

using strait::KernelCache;

namespace {

std::atomic<int> compiles = 0;

// Whether it had to compile.
bool compiled(KernelCache& cache, const std::string& name) {
  const int before = compiles;
  const KernelCache::Buffer code = cache.get_or_compile(KernelCache::key_of({name}), [&] {
    ++compiles;
    return "code of " + name;
  });
  if (code.view() != "code of " + name) std::abort();
  return compiles != before;
}

template <class Work>
strait_cache_status status_of(Work work) {
  try {
    work();
    return STRAIT_CACHE_OK;
  } catch (const KernelCache::Error& error) {
    return error.status;
  }
}

bool saves_only_over_a_pack(KernelCache& cache) {
  namespace fs = std::filesystem;
  std::ofstream("notes") << "mine";
  cache.save_file("shared.pack");
  fs::permissions("shared.pack", fs::perms(0644));
  fs::remove("link.pack");
  fs::create_symlink("shared.pack", "link.pack");
  cache.save_file("link.pack");
  return status_of([&] { cache.save_file("notes"); }) == STRAIT_CACHE_NOT_A_PACK &&
         fs::file_size("notes") == 4 && fs::is_symlink("link.pack") &&
         fs::status("shared.pack").permissions() == fs::perms(0644);
}

// Looking compiles nothing, and lack of memory is a status.
bool c_statuses_are_right() {
  strait_cache* cache = nullptr;
  strait_cache_buffer* code = nullptr;
  const strait_cache_key key{};
  strait_cache_status appended = STRAIT_CACHE_OK;
  const auto too_large = [](void* status, strait_cache_buffer* buffer) {
    *static_cast<strait_cache_status*>(status) = strait_cache_buffer_append(buffer, "", SIZE_MAX / 8);
    return 0;
  };
  return strait_cache_open(":memory:", nullptr, &cache) == STRAIT_CACHE_OK &&
         strait_cache_get_or_compile(cache, &key, too_large, &appended, &code) ==
             STRAIT_CACHE_COMPILE_FAILED &&
         appended == STRAIT_CACHE_NO_MEMORY &&
         strait_cache_get_or_compile(cache, &key, nullptr, nullptr, &code) == STRAIT_CACHE_NOT_FOUND;
}

}  // namespace

int main() {
  CHECK(c_statuses_are_right());
  KernelCache cache(":memory:");
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (const char* name : {"a", "b", "c"}) compiled(cache, name);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(compiles == 3);

  int thrown = 0;
  try {
    cache.get_or_compile(KernelCache::key_of({"d"}), []() -> std::string { throw 7; });
  } catch (int number) {
    thrown = number;
  }
  CHECK(thrown == 7 && compiled(cache, "d"));

  const KernelCache::Plan plan{KernelCache::key_of({"a"}), KernelCache::key_of({"b"})};
  const KernelCache::Plan empty;
  cache.save_file("whole.pack");
  cache.save_file("plan.pack", &plan);
  const KernelCache::Buffer whole = cache.save_buffer();

  KernelCache from_buffer(":memory:");
  from_buffer.load_buffer(whole.view());
  CHECK(!compiled(from_buffer, "a") && !compiled(from_buffer, "d"));
  KernelCache from_plan(":memory:");
  from_plan.load_file("plan.pack");
  CHECK(!compiled(from_plan, "b") && compiled(from_plan, "c"));
  KernelCache selected(":memory:");
  selected.load_file("whole.pack", &empty);
  selected.load_file("whole.pack", &plan);
  CHECK(!compiled(selected, "a") && compiled(selected, "c"));

  // No damage to a pack goes unseen, or gives other code.
  for (size_t at = 0; at < whole.view().size(); ++at) {
    std::string damaged(whole.view());
    damaged[at] ^= 0x10;
    KernelCache victim(":memory:");
    CHECK(status_of([&] { victim.load_buffer(damaged); }) != STRAIT_CACHE_OK);
    CHECK(status_of([&] { victim.load_buffer(whole.view().substr(0, at)); }) != STRAIT_CACHE_OK);
    for (const char* name : {"a", "b", "c", "d"}) compiled(victim, name);
  }

  CHECK(status_of([&] { cache.load_file("absent.pack"); }) == STRAIT_CACHE_IO_ERROR);
  CHECK(status_of([&] { cache.save_file("absent/plan.pack"); }) == STRAIT_CACHE_IO_ERROR);
  mkfifo("pipe", 0600);
  CHECK(status_of([&] { cache.save_file("pipe"); }) == STRAIT_CACHE_BAD_ARGUMENT);
  CHECK(saves_only_over_a_pack(cache));
  chmod("plan.pack", 0666);
  CHECK(status_of([&] { cache.load_file("plan.pack"); }) == STRAIT_CACHE_UNTRUSTED);
  CHECK(status_of([&] { KernelCache(":memory:", {"TRUSTED_DIRS=."}).load_file("plan.pack"); }) ==
        STRAIT_CACHE_OK);
  CHECK(status_of([&] { KernelCache(nullptr, {"POLICY=sometimes"}); }) == STRAIT_CACHE_BAD_ARGUMENT);
}
