// Writes JSON, through RapidJSON's streaming writer. No document is built first, since the traffic of a large
// job does not fit one, and only json.cpp includes the library.
//
//   json::text({{"host", host},
//               {"exit", {{"code", code}, {"signal", optional_signal}}},
//               {"ranks", json::lines(ranks, [](json::Writer& out, const Rank& rank) {
//                  out.item({{"rank", rank.number}, {"command", rank.words}});
//                })}})
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace strait::json {

class Writer;
struct Member;
using Members = std::initializer_list<Member>;

// A double that keeps its point when it is whole. A plain one is then written like an integer.
struct Real {
  double value;
};

// Refers to what it is made from, as a string_view does, so use it within the same statement. That may be
// nullptr, a bool, a number, text of any bytes, an optional or a range of these, members in braces, or what
// object(), list() and lines() return. An empty optional and a number that is not finite are null.
class Value {
 public:
  template <class Source>
  Value(const Source& source);    // NOLINT(google-explicit-constructor)
  Value(const Members& members);  // NOLINT(google-explicit-constructor)

 private:
  friend class Writer;
  const void* source_;
  void (*write_)(Writer&, const void*);
};

struct Member {
  std::string_view key;
  Value value;
};

enum class Nesting : uint8_t { kObject, kList, kLines };

template <class Fill>
struct Nested {
  Nesting nesting;
  Fill fill;
};

class Writer {
 public:
  class Encoder;
  explicit Writer(Encoder& encoder) : encoder_(encoder) {}

  // In a list.
  void item(const Value& value) { value.write_(*this, value.source_); }
  // In an object. The second starts a line for each member.
  void members(Members members);
  void member_lines(Members members);

 private:
  friend class Value;

  void begin(Nesting nesting);
  void end();
  void write_null();
  void write_bool(bool value);
  void write_signed(int64_t value);
  void write_unsigned(uint64_t value);
  void write(double value);
  void write(Real real);
  void write(const Members& members);
  void write_text(std::string_view text);

  template <class Fill>
  void write(const Nested<Fill>& nested) {
    begin(nested.nesting);
    nested.fill(*this);
    end();
  }

  template <class Source>
  void write(const std::optional<Source>& source) {
    source ? write(*source) : write_null();
  }

  template <class Source>
  void write(const Source& source) {
    if constexpr (std::is_null_pointer_v<Source>) {
      write_null();
    } else if constexpr (std::same_as<Source, bool>) {
      write_bool(source);
    } else if constexpr (std::signed_integral<Source>) {
      write_signed(source);
    } else if constexpr (std::unsigned_integral<Source>) {
      write_unsigned(source);
    } else if constexpr (std::convertible_to<const Source&, std::string_view>) {
      write_text(source);
    } else {
      begin(Nesting::kList);
      for (const auto& each : source) write(each);
      end();
    }
  }

  Encoder& encoder_;
};

template <class Source>
Value::Value(const Source& source)
    : source_(&source),
      write_([](Writer& out, const void* from) { out.write(*static_cast<const Source*>(from)); }) {}

inline Value value_or_null(bool is_known, const Value& value) {
  static constexpr std::nullptr_t kNull = nullptr;
  return is_known ? value : Value(kNull);
}

// An object whose members fill(Writer&) writes.
template <std::invocable<Writer&> Fill>
Nested<Fill> object(Fill fill) {
  return {Nesting::kObject, fill};
}

// A list whose items fill(Writer&) writes. With lines(), each item starts a line.
template <std::invocable<Writer&> Fill>
Nested<Fill> list(Fill fill) {
  return {Nesting::kList, fill};
}

template <std::invocable<Writer&> Fill>
Nested<Fill> lines(Fill fill) {
  return {Nesting::kLines, fill};
}

// A list for which write(Writer&, each) writes any number of items.
template <class Range, class Write>
auto list(const Range& range, Write write) {
  return list([&range, write](Writer& out) {
    for (const auto& each : range) write(out, each);
  });
}

template <class Range, class Write>
auto lines(const Range& range, Write write) {
  return lines(list(range, write).fill);
}

template <class Range>
requires(!std::invocable<Range, Writer&>) auto lines(const Range& range) {
  return lines(range, [](Writer& out, const auto& each) { out.item(each); });
}

// With a space after each comma and colon, and no line break at the end.
std::string text(const Value& value);

enum class Spacing : uint8_t { kSpaced, kCompact };

// Hands the text to `sink` a block at a time, and ends it with a line break.
void stream(const Value& value, const std::function<void(std::string_view)>& sink,
            Spacing spacing = Spacing::kSpaced);

}  // namespace strait::json
