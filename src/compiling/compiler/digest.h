#pragma once

#include <nettle/sha2.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace strait::compiler {

using Digest = std::array<uint8_t, SHA256_DIGEST_SIZE>;

// SHA-256 of a list. Each item goes in with its length, so that no two lists look alike.
class Hasher {
 public:
  Hasher() { sha256_init(&state_); }

  Hasher& add(uint64_t number) {
    update(&number, sizeof number);
    return *this;
  }
  Hasher& add(std::string_view bytes) {
    add(bytes.size());
    update(bytes.data(), bytes.size());
    return *this;
  }
  Hasher& add(const Digest& digest) {
    return add(std::string_view(reinterpret_cast<const char*>(digest.data()), digest.size()));
  }

  // What is added from now on is appended there too, for `repeat`. Null ends that.
  void copy_to(std::string* copy) { copy_ = copy; }
  void repeat(std::string_view copy) { update(copy.data(), copy.size()); }

  Digest finish() {
    Digest digest;
    sha256_digest(&state_, digest.size(), digest.data());
    return digest;
  }

 private:
  void update(const void* data, size_t size) {
    if (copy_ != nullptr) copy_->append(static_cast<const char*>(data), size);
    sha256_update(&state_, size, static_cast<const uint8_t*>(data));
  }

  std::string* copy_ = nullptr;
  sha256_ctx state_;
};

// Of the first 16 bytes, which is enough for a file's name.
inline std::string short_hex(const Digest& digest) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (size_t i = 0; i < digest.size() / 2; ++i) text += {kDigits[digest[i] >> 4U], kDigits[digest[i] & 15U]};
  return text;
}

}  // namespace strait::compiler
