#include "recording/python/thread_count.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/record/system.h"
#include "recording/record/ticker.h"

namespace strait::python {
namespace {

// A script's own files are opened without stdio.
FILE* open_for_interpreter(const char* path, const char* mode) {
  if (std::strcmp(path, "/proc/self/stat") != 0) return fopen64(path, mode);
  std::array<char, 1024> status{};
  record::read_small_file(path, status);
  const char* field = record::threads_in_status(status.data());
  FILE* copy = field != nullptr ? fmemopen(nullptr, status.size(), "w+") : nullptr;
  if (copy == nullptr) return fopen64(path, mode);
  char* rest = nullptr;
  const long threads = std::strtol(field, &rest, 10) - record::count_repeating();
  std::fprintf(copy, "%.*s %ld%s", static_cast<int>(field - status.data()), status.data(), threads, rest);
  std::fseek(copy, 0, SEEK_SET);
  return copy;
}

}  // namespace

void hide_own_threads(const interpose::SymbolTables& interpreter_symbols) {
  interpreter_symbols.for_each_reference([&](const interpose::Reference& reference) {
    if (!interpose::are_equal(reference.name, "fopen64")) return;
    interpreter_symbols.overwrite(reference, reinterpret_cast<const void*>(open_for_interpreter));
  });
}

}  // namespace strait::python
