#include "recording/probes/kernel_counters/selection.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <regex.h>
#include <search.h>

#include <cstdlib>
#include <cstring>

#include "recording/format/kernel_counters.h"
#include "recording/probes/kernel_counters/library.h"

namespace strait::kernel_counters {
namespace {

namespace protocol = format::kernel_counters;

// The demangler works on the stack, which is the program's.
constexpr size_t kLongestSymbol = 4096;

// One for a kernel, with no device, and one for each GPU and shape that it has been launched with.
struct Tally {
  struct Key {
    int32_t device = -1;
    Shape shape;
  } key;
  const char* symbol;
  const char* name;  // null if the filters leave the kernel out
  uint64_t launches;
};

regex_t included;
regex_t excluded;
const char* ranges = nullptr;
bool by_shape = false;
pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
void* tallies = nullptr;

int compare(const void* left, const void* right) {
  const auto* a = static_cast<const Tally*>(left);
  const auto* b = static_cast<const Tally*>(right);
  const int order = std::memcmp(&a->key, &b->key, sizeof a->key);
  return order != 0 ? order : std::strcmp(a->symbol, b->symbol);
}

Tally* find(const Tally& like) {
  void* node = tfind(&like, &tallies, compare);
  return node != nullptr ? *static_cast<Tally**>(node) : nullptr;
}

// Null when memory has run out.
Tally* add(const Tally& like) {
  auto* tally = static_cast<Tally*>(std::malloc(sizeof(Tally)));
  if (tally == nullptr) return nullptr;
  *tally = like;
  if (tsearch(tally, &tallies, compare) != nullptr) return tally;
  std::free(tally);
  return nullptr;
}

Tally* add_kernel(const char* symbol) {
  char* copy = strdup(symbol);
  Tally* kernel = copy != nullptr ? add({.symbol = symbol}) : nullptr;
  if (kernel == nullptr) {
    std::free(copy);
    return nullptr;
  }
  kernel->symbol = copy;
  const char* demangled = std::strlen(symbol) <= kLongestSymbol
                              ? cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT)
                              : nullptr;
  const char* name = demangled != nullptr ? demangled : kernel->symbol;
  if (regexec(&included, name, 0, nullptr, 0) == 0 && regexec(&excluded, name, 0, nullptr, 0) != 0) {
    kernel->name = name;
  } else {
    explain("skipping %s", name);
  }
  return kernel;
}

bool is_in_ranges(uint64_t launch) {
  for (const char* next = ranges; *next != '\0';) {
    char* end = nullptr;
    const uint64_t first = std::strtoull(next, &end, 10);
    if (*end != '-') return false;
    if (const uint64_t last = std::strtoull(end + 1, &end, 10); launch >= first && launch <= last) {
      return true;
    }
    next = *end != '\0' ? end + 1 : end;
  }
  return ranges[0] == '\0';
}

const char* count(const char* symbol, const Tally::Key& key) {
  Tally* kernel = find({.symbol = symbol});
  if (kernel == nullptr) kernel = add_kernel(symbol);
  if (kernel == nullptr || kernel->name == nullptr) return nullptr;
  const Tally like{.key = key, .symbol = kernel->symbol};
  Tally* tally = find(like);
  if (tally == nullptr) tally = add(like);
  return tally != nullptr && is_in_ranges(++tally->launches) ? kernel->name : nullptr;
}

}  // namespace

bool load_selection() {
  constexpr int kFlags = REG_EXTENDED | REG_NOSUB;
  ranges = strdup(variable(protocol::kLaunches));
  by_shape = variable(protocol::kByShape)[0] == '1';
  const bool loaded = ranges != nullptr && regcomp(&included, variable(protocol::kIncluded), kFlags) == 0 &&
                      regcomp(&excluded, variable(protocol::kExcluded), kFlags) == 0;
  if (!loaded) warn("the filters of kernels cannot be compiled in this process.");
  return loaded;
}

const char* select(const char* symbol, const Shape& shape, int device) {
  pthread_mutex_lock(&counting);
  const char* name = count(symbol, {device, by_shape ? shape : Shape{}});
  pthread_mutex_unlock(&counting);
  return name;
}

}  // namespace strait::kernel_counters
