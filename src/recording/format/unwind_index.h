// The sorted table in an ELF module's .eh_frame_hdr, which has an entry for each function.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace strait::format {

// Both count from the start of .eh_frame_hdr.
struct [[gnu::packed]] UnwindEntry {
  int32_t function;
  int32_t description;
};

// At most `size` bytes are read. A table that is longer, or encoded in another way, counts as empty.
inline std::span<const UnwindEntry> unwind_entries(const char* header, size_t size) {
  // The version, and the encodings that every linker chooses for the three things that follow.
  constexpr uint32_t kUsualStart = 0x3b'03'1b'01;
  struct {
    uint32_t start;
    int32_t descriptions;
    uint32_t count;
  } head{};
  if (size < sizeof head) return {};
  std::memcpy(&head, header, sizeof head);
  if (head.start != kUsualStart || head.count > (size - sizeof head) / sizeof(UnwindEntry)) return {};
  return {reinterpret_cast<const UnwindEntry*>(header + sizeof head), head.count};
}

// The last function that starts at or before `offset`, or null.
inline const UnwindEntry* find_unwind_entry(const char* header, size_t size, int64_t offset) {
  const std::span entries = unwind_entries(header, size);
  const auto after = std::partition_point(entries.begin(), entries.end(),
                                          [&](const UnwindEntry& entry) { return entry.function <= offset; });
  return after != entries.begin() ? &after[-1] : nullptr;
}

}  // namespace strait::format
