// Appends protocol buffer fields to a buffer whose room the caller has ensured. A trace has some twenty
// fields for each call, so neither a capacity check nor a move of a finished submessage is affordable for
// each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace strait::exports {

class Protobuf {
 public:
  // Ends the submessage when it goes out of scope. Its length is padded to `width` bytes, 7 bits in each.
  class Message {
   public:
    Message(Protobuf& out, unsigned width) : out_(out), length_(out.end_), width_(width) {
      out.end_ += width;
    }
    ~Message() {
      auto length = static_cast<size_t>(out_.end_ - length_) - width_;
      for (unsigned i = 1; i < width_; ++i, length >>= 7U) *length_++ = static_cast<uint8_t>(length | 0x80U);
      *length_ = static_cast<uint8_t>(length);
    }
    Message(const Message&) = delete;
    Message& operator=(const Message&) = delete;

   private:
    Protobuf& out_;
    uint8_t* length_;
    unsigned width_;
  };

  static constexpr unsigned kAnyLength = 4;
  static constexpr size_t kLongestMessage = (size_t{1} << 7 * kAnyLength) - 1;

  // Not while a submessage is open.
  void ensure(size_t bytes) {
    const size_t used = size();
    if (used + bytes <= buffer_.size()) return;
    buffer_.resize(std::max(2 * buffer_.size(), used + bytes));
    end_ = buffer_.data() + used;
  }

  [[nodiscard]] size_t size() const { return static_cast<size_t>(end_ - buffer_.data()); }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(buffer_.data()), size()};
  }
  void clear() { end_ = buffer_.data(); }

  void number(uint32_t field, uint64_t value) { end_ = varint(varint(end_, field << 3U), value); }

  void fixed64(uint32_t field, uint64_t value) {
    uint8_t* at = varint(end_, field << 3U | 1U);
    std::memcpy(at, &value, sizeof value);
    end_ = at + sizeof value;
  }

  void text(uint32_t field, std::string_view value) {
    uint8_t* at = varint(varint(end_, field << 3U | 2U), value.size());
    std::memcpy(at, value.data(), value.size());
    end_ = at + value.size();
  }

  [[nodiscard]] Message message(uint32_t field, unsigned width = kAnyLength) {
    end_ = varint(end_, field << 3U | 2U);
    return {*this, width};
  }

 private:
  static uint8_t* varint(uint8_t* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7U) *at++ = static_cast<uint8_t>(value | 0x80U);
    *at = static_cast<uint8_t>(value);
    return at + 1;
  }

  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(1024);
  uint8_t* end_ = buffer_.data();
};

}  // namespace strait::exports
