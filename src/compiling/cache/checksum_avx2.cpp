// Compiled for AVX2, so it includes nothing whose inline functions another file might share.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace strait::cache {

uint64_t hash_with_avx2(const void* data, size_t size) { return XXH3_64bits(data, size); }

}  // namespace strait::cache
