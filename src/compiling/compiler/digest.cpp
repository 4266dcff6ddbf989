#include "compiling/compiler/digest.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace strait::compiler {

#if defined(__x86_64__)
namespace {

constexpr size_t kBlockBytes = SHA256_BLOCK_LENGTH;

// The first 32 bits of the fractions of the cube roots of the first 64 primes.
constexpr auto kRoundConstants = [] {
  __extension__ using Wide = unsigned __int128;
  std::array<uint32_t, 64> constants{};
  uint32_t prime = 1;
  for (uint32_t& constant : constants) {
    for (uint32_t divisor = 0; divisor != prime;) {
      ++prime;
      for (divisor = 2; prime % divisor != 0;) ++divisor;
    }
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 35U; bit != 0; bit /= 2) {
      const Wide tried = root | bit;
      if (tried * tried * tried <= Wide{prime} << 96U) root |= bit;
    }
    constant = static_cast<uint32_t>(root);
  }
  return constants;
}();

// NOLINTBEGIN(portability-simd-intrinsics): there is no portable form of these instructions.
__m128i load(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

// Five times as fast as libmd, and a key may cover ten megabytes of headers.
[[gnu::target("sha,ssse3")]] void add_blocks(uint32_t* state, const uint8_t* bytes, size_t blocks) {
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  // The instructions want the words A to H as ABEF and CDGH, with the first in the highest place.
  constexpr std::array<size_t, 8> kOrder{5, 4, 1, 0, 7, 6, 3, 2};
  std::array<uint32_t, 8> ordered{};
  for (size_t i = 0; i < ordered.size(); ++i) ordered[i] = state[kOrder[i]];
  __m128i abef = load(ordered.data());
  __m128i cdgh = load(&ordered[4]);
  for (; blocks > 0; --blocks, bytes += kBlockBytes) {
    const __m128i abef_before = abef;
    const __m128i cdgh_before = cdgh;
    // The next sixteen words of the schedule.
    __m128i first = _mm_shuffle_epi8(load(bytes), big_endian);
    __m128i second = _mm_shuffle_epi8(load(bytes + 16), big_endian);
    __m128i third = _mm_shuffle_epi8(load(bytes + 32), big_endian);
    __m128i fourth = _mm_shuffle_epi8(load(bytes + 48), big_endian);
#pragma GCC unroll 16
    for (size_t round = 0; round < kRoundConstants.size(); round += 4) {
      const __m128i words = _mm_add_epi32(first, load(&kRoundConstants[round]));
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, words);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(words, 8));
      const __m128i partial =
          _mm_add_epi32(_mm_sha256msg1_epu32(first, second), _mm_alignr_epi8(fourth, third, 4));
      first = second;
      second = third;
      third = fourth;
      fourth = _mm_sha256msg2_epu32(partial, fourth);
    }
    abef = _mm_add_epi32(abef, abef_before);
    cdgh = _mm_add_epi32(cdgh, cdgh_before);
  }
  _mm_storeu_si128(reinterpret_cast<__m128i*>(ordered.data()), abef);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(&ordered[4]), cdgh);
  for (size_t i = 0; i < ordered.size(); ++i) state[kOrder[i]] = ordered[i];
}
// NOLINTEND(portability-simd-intrinsics)

}  // namespace
#endif

void Hasher::update(const void* data, size_t size) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  if (copy_ != nullptr) copy_->append(static_cast<const char*>(data), size);
#if defined(__x86_64__)
  const size_t to_boundary = (kBlockBytes - state_.bitcount[0] / 8 % kBlockBytes) % kBlockBytes;
  if (size >= to_boundary + kBlockBytes && __builtin_cpu_supports("sha")) {
    SHA256Update(&state_, bytes, to_boundary);
    const size_t blocks = (size - to_boundary) / kBlockBytes;
    add_blocks(state_.state.st32, bytes + to_boundary, blocks);
    state_.bitcount[0] += 8 * blocks * kBlockBytes;
    bytes += to_boundary + blocks * kBlockBytes;
    size -= to_boundary + blocks * kBlockBytes;
  }
#endif
  SHA256Update(&state_, bytes, size);
}

}  // namespace strait::compiler
