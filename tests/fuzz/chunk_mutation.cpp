#include <random>

#include "reading/trace/definition_entry.h"
#include "target.h"

namespace strait::fuzz {
namespace {

class ChunkMutator {
 public:
  explicit ChunkMutator(uint64_t seed) : random_(seed) {}

  void mutate(std::string& input) {
    const std::vector<std::string_view> pieces = cut_at(input, bytes_of(format::kChunkMagic));
    if (pieces.size() < 2) return;
    std::string_view piece = pieces[1 + below(pieces.size() - 1)];
    piece = piece.substr(0, piece.find(kMemberMark));
    constexpr size_t kMagicBytes = sizeof format::kChunkMagic;
    if (piece.size() <= sizeof(format::ChunkHeader)) return;
    std::string header(piece.substr(0, sizeof(format::ChunkHeader) - kMagicBytes));
    std::string payload(piece.substr(header.size()));
    const auto kind =
        static_cast<format::ChunkKind>(header[offsetof(format::ChunkHeader, kind) - kMagicBytes]);
    if (below(10) == 0) {
      change_word(header, header.size());
    } else if (kind == format::ChunkKind::kDefinitions) {
      change_definitions(payload);
    } else if (kind != format::ChunkKind::kEvents) {
      change_word(payload, 8 * sizeof(format::TotalsCell));
    } else if (below(10) == 0) {
      change_word(payload, sizeof(format::PendingCall));
    } else {
      change_records(payload);
    }
    input.replace(piece.data() - input.data(), piece.size(), header + payload);
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  uint64_t changed(uint64_t value) {
    const uint64_t bit = uint64_t{1} << below(64);
    switch (below(6)) {
      case 0: return below(72);
      case 1: return value + below(9) - 4;
      case 2: return value ^ bit;
      case 3: return bit - below(3);
      case 4: return 0 - bit;
      default: return value ^ below(16) << 2U;  // a head keeps its kind
    }
  }

  void change_word(std::string& bytes, size_t within) {
    const size_t words = std::min(bytes.size(), within) / sizeof(uint64_t);
    if (words == 0) return;
    char* const at = &bytes[below(words) * sizeof(uint64_t)];
    uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    word = changed(word);
    std::memcpy(at, &word, sizeof word);
  }

  static std::vector<uint8_t> padded(const std::string& payload) {
    std::vector<uint8_t> bytes(payload.begin(), payload.end());
    bytes.resize(bytes.size() + format::kPayloadPadding);
    return bytes;
  }

  static void put(std::string& out, uint64_t value) {
    std::array<uint8_t, format::kMaxVarintBytes> bytes{};
    out.append(bytes.data(), format::put_varint(bytes.data(), value));
  }

  void change_records(std::string& payload) {
    if (payload.size() <= sizeof(format::PendingCall)) return;
    const std::vector<uint8_t> bytes = padded(payload);
    const uint8_t* const chosen =
        &bytes[sizeof(format::PendingCall)] + below(payload.size() - sizeof(format::PendingCall));
    const uint8_t* next = &bytes[sizeof(format::PendingCall)];
    const uint8_t* start = next;
    while (next <= chosen) {
      start = next;
      format::take_varint(next);
    }
    // As a kill would leave it.
    if (below(8) == 0) return payload.resize(start - bytes.data());
    const uint8_t* in = start;
    std::string number;
    put(number, changed(format::take_varint(in)));
    payload.replace(start - bytes.data(), next - start, number);
  }

  void change_definitions(std::string& payload) {
    const std::vector<uint8_t> bytes = padded(payload);
    std::vector<trace::DefinitionEntry> entries;
    trace::for_each_definition(bytes, [&](const trace::DefinitionEntry& entry) { entries.push_back(entry); });
    if (entries.empty()) return;
    const trace::DefinitionEntry other = entries[below(entries.size())];
    trace::DefinitionEntry& entry = entries[below(entries.size())];
    const size_t how = below(8);
    if (how == 0) {
      entry.kind = static_cast<format::Definition>(below(20));
    } else if (how < 4 && !entry.texts.empty()) {
      const size_t index = below(entry.texts.size());
      entry.texts[index] = how == 1 ? "<script>\x1b[2J\"\xff\n" : other.text(index);
    } else if (!entry.numbers.empty()) {
      int64_t& number = entry.numbers[below(entry.numbers.size())];
      number = static_cast<int64_t>(changed(number));
    }
    payload.clear();
    for (const auto& [kind, numbers, texts] : entries) {
      put(payload, static_cast<uint64_t>(kind));
      put(payload, numbers.size());
      for (const int64_t number : numbers) put(payload, format::zigzag(number));
      put(payload, texts.size());
      for (const std::string_view text : texts) {
        put(payload, text.size());
        payload += text;
      }
    }
  }

  std::mt19937_64 random_;
};

}  // namespace

void mutate_chunk(std::string& input, uint64_t seed) { ChunkMutator(seed).mutate(input); }

}  // namespace strait::fuzz
