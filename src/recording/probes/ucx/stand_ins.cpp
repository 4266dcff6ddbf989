#include "recording/probes/ucx/stand_ins.h"

#include <array>
#include <utility>

namespace strait::ucx {
namespace {

template <size_t kIndex>
Word stand_in(Word first, Word status, Word result, Word user_data) {
  return stand_in_for(first, status, result, user_data, kIndex);
}

constexpr auto kStandIns = []<size_t... kIndexes>(std::index_sequence<kIndexes...> /*all*/) {
  return std::array<Word (*)(Word, Word, Word, Word), sizeof...(kIndexes)>{&stand_in<kIndexes>...};
}
(std::make_index_sequence<size_t{1} << kStandInBits>());

}  // namespace

Word stand_in_at(size_t index) { return reinterpret_cast<Word>(kStandIns[index]); }

}  // namespace strait::ucx
