#include "base/json.h"

#include <fmt/compile.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "base/text.h"

namespace strait::json {

using Sink = std::function<void(std::string_view)>;
using Base = rapidjson::Writer<rapidjson::StringBuffer>;

// RapidJSON's own layouts have no space at all, or a line for every value. This one is between them, and is
// made as its PrettyWriter is.
class Writer::Encoder : public Base {
 public:
  Encoder(const Sink& sink, Spacing spacing) : sink_(sink), is_spaced_(spacing == Spacing::kSpaced) {
    Reset(block_);
  }

  using Base::WriteBool, Base::WriteDouble, Base::WriteInt64, Base::WriteNull, Base::WriteRawValue,
      Base::WriteString, Base::WriteUint64;

  // Writes what goes before a key or a value.
  Encoder& next(rapidjson::Type type) {
    if (block_.GetSize() >= kBlockBytes) flush();
    const size_t before = block_.GetSize();
    Prefix(type);
    if (std::exchange(starts_line_, false) || nesting_ == Nesting::kLines) {
      block_.Put('\n');
      if (is_spaced_) rapidjson::PutN(block_, ' ', nesting_ == Nesting::kLines ? 2 : 1);
    } else if (is_spaced_ && block_.GetSize() != before) {
      block_.Put(' ');
    }
    return *this;
  }

  void start_line() { starts_line_ = true; }

  void begin(Nesting nesting) {
    const bool is_list = nesting != Nesting::kObject;
    next(is_list ? rapidjson::kArrayType : rapidjson::kObjectType);
    new (level_stack_.Push<Level>()) Level(is_list);
    is_list ? WriteStartArray() : WriteStartObject();
    outer_.push_back(std::exchange(nesting_, nesting));
  }

  void end() {
    nesting_ == Nesting::kObject ? EndObject() : EndArray();
    nesting_ = outer_.back();
    outer_.pop_back();
  }

  void flush() {
    sink_({block_.GetString(), block_.GetSize()});
    block_.Clear();
  }

 private:
  static constexpr size_t kBlockBytes = size_t{1} << 18U;

  const Sink& sink_;
  bool is_spaced_;
  rapidjson::StringBuffer block_;
  Nesting nesting_ = Nesting::kList;
  std::vector<Nesting> outer_;
  bool starts_line_ = false;
};

namespace {

void encode(const Value& value, const Sink& sink, Spacing spacing) {
  Writer::Encoder encoder(sink, spacing);
  Writer(encoder).item(value);
  encoder.flush();
}

}  // namespace

Value::Value(const Members& members)
    : source_(&members),
      write_([](Writer& out, const void* from) { out.write(*static_cast<const Members*>(from)); }) {}

void Writer::members(Members members) {
  for (const Member& member : members) {
    write_text(member.key);
    item(member.value);
  }
}

void Writer::member_lines(Members members) {
  for (const Member& member : members) {
    encoder_.start_line();
    this->members({member});
  }
}

void Writer::begin(Nesting nesting) { encoder_.begin(nesting); }
void Writer::end() { encoder_.end(); }
void Writer::write_null() { encoder_.next(rapidjson::kNullType).WriteNull(); }
void Writer::write_bool(bool value) { encoder_.next(rapidjson::kTrueType).WriteBool(value); }
void Writer::write_signed(int64_t value) { encoder_.next(rapidjson::kNumberType).WriteInt64(value); }
void Writer::write_unsigned(uint64_t value) { encoder_.next(rapidjson::kNumberType).WriteUint64(value); }

void Writer::write(double value) {
  if (!std::isfinite(value)) return write_null();
  std::array<char, 32> digits{};
  const char* last = fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
  encoder_.next(rapidjson::kNumberType).WriteRawValue(digits.data(), last - digits.data());
}

void Writer::write(Real real) {
  if (!std::isfinite(real.value)) return write_null();
  encoder_.next(rapidjson::kNumberType).WriteDouble(real.value);
}

void Writer::write(const Members& members) {
  begin(Nesting::kObject);
  this->members(members);
  end();
}

void Writer::write_text(std::string_view text) {
  std::string valid;
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) {
    text = valid = valid_utf8(text);
  }
  encoder_.next(rapidjson::kStringType)
      .WriteString(text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

std::string text(const Value& value) {
  std::string whole;
  encode(
      value, [&](std::string_view block) { whole += block; }, Spacing::kSpaced);
  return whole;
}

void stream(const Value& value, const Sink& sink, Spacing spacing) {
  encode(value, sink, spacing);
  sink("\n");
}

}  // namespace strait::json
