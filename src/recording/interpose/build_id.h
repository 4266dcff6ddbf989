#pragma once

#include <link.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace strait::interpose {

inline std::string_view build_id_in(const char* notes, size_t size, size_t alignment) {
  const auto aligned = [&](size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof note);
    const size_t description = aligned(at + sizeof note + note.n_namesz);
    if (description + note.n_descsz > size) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        std::memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
      return {notes + description, note.n_descsz};
    }
    at = aligned(description + note.n_descsz);
  }
  return {};
}

// Of a library that is loaded at `base`: raw bytes, in its own mapping. Empty if it has none.
inline std::string_view build_id_of(uintptr_t base, std::span<const ElfW(Phdr)> segments) {
  for (const auto& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view id = build_id_in(reinterpret_cast<const char*>(base + segment.p_vaddr),
                                            segment.p_memsz, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

}  // namespace strait::interpose
