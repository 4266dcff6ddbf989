#pragma once

#include <cstdint>

#include "recording/probes/mpi/library.h"
#include "recording/record/word_map.h"

namespace strait::mpi {

struct Datatype {
  int64_t size = 0;  // bytes of data in one element, gaps excluded
  int64_t name = 0;  // a text id

  // A negative count is the library's to refuse.
  [[nodiscard]] int64_t bytes(int64_t count) const {
    return count > 0 ? static_cast<int64_t>(static_cast<uint64_t>(count) * static_cast<uint64_t>(size)) : 0;
  }
};

// Values are size << kDatatypeNameBits | name.
[[gnu::visibility("hidden")]] extern record::WordMap known_datatypes;
inline constexpr unsigned kDatatypeNameBits = 24;

Datatype learn_datatype(Handle handle);

[[gnu::always_inline]] inline Datatype find_datatype(Handle handle) {
  const auto known = static_cast<int64_t>(known_datatypes.get(handle));
  if (known == 0) [[unlikely]] {
    return learn_datatype(handle);
  }
  return {known >> kDatatypeNameBits, known & ((int64_t{1} << kDatatypeNameBits) - 1)};
}

// The handle was freed, or names a new type.
inline void forget_datatype(Handle handle) {
  if (known_datatypes.get(handle) != 0) known_datatypes.set(handle, 0);
}

}  // namespace strait::mpi
