// libstdc++'s own versions of these functions come with a constructor that allocates 71 KB in every process.
// Defining them keeps that out of the libraries that link it statically.
#include <cxxabi.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>

namespace {

// The ABI puts its header, of about half this size, right before the thrown object.
constexpr size_t kHeaderBytes = 256;

// For std::bad_alloc, when malloc has nothing left.
struct alignas(std::max_align_t) Spare {
  std::array<char, 2 * kHeaderBytes> bytes;
  std::atomic<bool> is_taken;
};
constinit std::array<Spare, 32> spares{};

char* take(size_t size) {
  if (void* memory = std::calloc(1, size)) return static_cast<char*>(memory);
  for (Spare& spare : spares) {
    if (size > spare.bytes.size() || spare.is_taken.exchange(true)) continue;
    spare.bytes.fill(0);
    return spare.bytes.data();
  }
  std::abort();
}

void give_back(void* memory) {
  for (Spare& spare : spares) {
    if (spare.bytes.data() != memory) continue;
    spare.is_taken = false;
    return;
  }
  std::free(memory);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
namespace __cxxabiv1 {

void* __cxa_allocate_exception(size_t size) noexcept { return take(kHeaderBytes + size) + kHeaderBytes; }

void __cxa_free_exception(void* thrown) noexcept { give_back(static_cast<char*>(thrown) - kHeaderBytes); }

__cxa_dependent_exception* __cxa_allocate_dependent_exception() noexcept {
  return reinterpret_cast<__cxa_dependent_exception*>(take(kHeaderBytes));
}

void __cxa_free_dependent_exception(__cxa_dependent_exception* header) noexcept { give_back(header); }

}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
