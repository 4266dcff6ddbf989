// A parsed file is a magic number, a checksum of the rest, and then whole numbers of variable length: the
// version, and the members in the order of carry().
#include <bit>
#include <cmath>
#include <cstring>

#include "compiling/library/logic/logic.h"
#include "recording/format/checksum.h"
#include "recording/format/varint.h"

namespace strait::logic {
namespace {

constexpr std::string_view kMagic = "STRLOGIC";
constexpr size_t kHeaderBytes = kMagic.size() + sizeof(uint64_t);
constexpr size_t kMaxTextBytes = 200;

struct Writer {
  std::string bytes;

  template <class Value>
  void number(const Value& value, uint64_t /*most*/) {
    std::array<uint8_t, format::kMaxVarintBytes> buffer{};
    const uint8_t* const end = format::put_varint(buffer.data(), static_cast<uint64_t>(value));
    bytes.append(reinterpret_cast<const char*>(buffer.data()), end - buffer.data());
  }
  template <class Items>
  void count(const Items& items, uint64_t most) {
    number(items.size(), most);
  }
  // Files give speeds with three decimals, which take three bytes in place of nine.
  void speed(double value) {
    const double thousandths = std::round(value * 1000);
    const bool is_short = !std::signbit(value) && thousandths < 1e15 && thousandths / 1000 == value;
    number(is_short ? static_cast<uint64_t>(thousandths) + 1 : 0, UINT64_MAX);
    if (!is_short) number(std::bit_cast<uint64_t>(value), UINT64_MAX);
  }
};

// After a fault it gives zeros.
struct Reader {
  std::string_view bytes;
  bool is_sound = true;

  template <class Value>
  void number(Value& value, uint64_t most) {
    std::array<uint8_t, format::kMaxVarintBytes> buffer{};
    bytes.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
    const uint8_t* end = buffer.data();
    const uint64_t stored = format::take_varint(end);
    const auto length = static_cast<size_t>(end - buffer.data());
    is_sound = is_sound && length <= bytes.size() && stored <= most;
    value = static_cast<Value>(is_sound ? stored : 0);
    if (is_sound) bytes.remove_prefix(length);
  }
  template <class Items>
  void count(Items& items, uint64_t most) {
    size_t size = 0;
    number(size, std::min<uint64_t>(most, bytes.size()));
    items.resize(size);
  }
  void speed(double& value) {
    uint64_t stored = 0;
    number(stored, UINT64_MAX);
    if (stored != 0) {
      value = static_cast<double>(stored - 1) / 1000;
      return;
    }
    number(stored, UINT64_MAX);
    value = std::bit_cast<double>(stored);
    is_sound = is_sound && std::isfinite(value);
  }
};

// One function both writes and reads, so the two cannot disagree.
template <class Wire, class MaybeConstLogic>
void carry(Wire& wire, MaybeConstLogic& logic) {
  for (auto* text : {&logic.skipped, &logic.hardware.architecture}) {
    wire.count(*text, kMaxTextBytes);
    for (auto& letter : *text) wire.number(letter, '~');
  }
  wire.number(logic.hardware.compute_units, UINT16_MAX);
  wire.number(logic.hardware.package, static_cast<uint64_t>(Package::kAny));
  wire.number(logic.distance, kDistanceNames.size() - 1);
  auto& problem = logic.problem;
  for (auto* type : {&problem.types.input, &problem.types.output, &problem.types.compute}) {
    wire.number(*type, gemm::kDataTypes.size() - 1);
  }
  for (auto* flag : {&logic.modes.cu_efficiency, &logic.modes.fp16_alt, &logic.modes.fp16_alt_round,
                     &problem.transpose_a, &problem.transpose_b, &problem.conjugate_a, &problem.conjugate_b,
                     &problem.use_beta, &problem.strided_batched}) {
    wire.number(*flag, 1);
  }
  wire.count(logic.solutions, kMaxSolutions);
  for (auto& tile : logic.solutions) {
    for (auto* size : {&tile.macro_m, &tile.macro_n, &tile.depth, &tile.group_m, &tile.group_n}) {
      wire.number(*size, UINT32_MAX);
    }
  }
  wire.count(logic.table, logic.solutions.empty() ? 0 : kMaxRows);
  for (auto& row : logic.table) {
    for (auto& size : row.sizes) wire.number(size, UINT32_MAX);
    wire.number(row.solution, logic.solutions.size() - 1);
    wire.speed(row.speed);
  }
}

std::string header_of(std::string_view body) {
  return std::string(kMagic).append(bytes_of(format::hash_bytes(body.data(), body.size())));
}

}  // namespace

std::string serialize(const Logic& logic) {
  Writer writer;
  writer.number(kSerializedVersion, UINT32_MAX);
  carry(writer, logic);
  return header_of(writer.bytes) + writer.bytes;
}

std::optional<Logic> deserialize(std::string_view bytes, const std::string& path) {
  if (bytes.size() < kHeaderBytes) return std::nullopt;
  Reader reader{bytes.substr(kHeaderBytes)};
  if (!bytes.starts_with(header_of(reader.bytes))) return std::nullopt;
  uint32_t version = 0;
  reader.number(version, UINT32_MAX);
  if (version != kSerializedVersion) return std::nullopt;
  Logic logic{.path = path};
  carry(reader, logic);
  if (!reader.is_sound || !reader.bytes.empty() || !gemm::can_generate(logic.problem.types)) {
    return std::nullopt;
  }
  return logic;
}

}  // namespace strait::logic
