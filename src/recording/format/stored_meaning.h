// A meaning as a string of a definition: a byte for the paradigm, one for the operation, four for the traits,
// and then a byte for the role of each field.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "recording/format/event_type.h"

namespace strait::format {

inline constexpr size_t kTraitsAt = 2;
inline constexpr size_t kRolesAt = kTraitsAt + sizeof(Meaning::traits);

class StoredMeaning {
 public:
  explicit StoredMeaning(const Meaning& meaning, std::span<const Field> fields = {})
      : bytes_{static_cast<char>(meaning.paradigm), static_cast<char>(meaning.operation)} {
    std::memcpy(&bytes_[kTraitsAt], &meaning.traits, sizeof meaning.traits);
    for (const Field& field : fields) bytes_[size_++] = static_cast<char>(field.role);
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, kRolesAt + kMaxFields> bytes_;
  size_t size_ = kRolesAt;
};

// Nothing for a definition that lacks the string.
inline std::optional<Meaning> parse_meaning(std::string_view text) {
  if (text.size() < kRolesAt) return std::nullopt;
  Meaning meaning{static_cast<Paradigm>(text[0]), static_cast<Operation>(text[1])};
  std::memcpy(&meaning.traits, &text[kTraitsAt], sizeof meaning.traits);
  return meaning;
}

inline FieldRole parse_role(std::string_view text, size_t field) {
  return kRolesAt + field < text.size() ? static_cast<FieldRole>(text[kRolesAt + field]) : FieldRole::kNone;
}

}  // namespace strait::format
