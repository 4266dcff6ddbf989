#include "recording/record/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): how glibc registers the destructor of a thread's variable
extern "C" [[gnu::weak]] int __cxa_thread_atexit_impl(void (*)(void*), void*, void* library);
// NOLINTEND(bugprone-reserved-identifier)

namespace strait::record {
namespace {

struct Arena {
  Mutex mutex;
  std::span<std::byte> room;
} arena;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { arena = {}; });
}

}  // namespace

constinit thread_local int Locked::held_ = 0;

int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

size_t read_small_file(const char* path, std::span<char> buffer) {
  buffer[0] = '\0';
  const int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  const ssize_t length = read(fd, buffer.data(), buffer.size() - 1);
  close(fd);
  if (length <= 0) return 0;
  buffer[static_cast<size_t>(length)] = '\0';
  return static_cast<size_t>(length);
}

void at_thread_exit(void (*function)(void*)) {
  if (__cxa_thread_atexit_impl != nullptr) {
    __cxa_thread_atexit_impl(function, nullptr, reinterpret_cast<void*>(function));
  }
}

void* allocate_pages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void* allocate_forever(size_t bytes) {
  constexpr size_t kBlockBytes = size_t{64} << 10U;
  const size_t whole_words = (bytes + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
  const Locked lock(arena.mutex);
  if (arena.room.size() < whole_words) {
    const size_t block_bytes = std::max(kBlockBytes, whole_words);
    auto* block = static_cast<std::byte*>(allocate_pages(block_bytes));
    if (block == nullptr) return nullptr;
    arena.room = {block, block_bytes};
  }
  return std::exchange(arena.room, arena.room.subspan(whole_words)).data();
}

}  // namespace strait::record
