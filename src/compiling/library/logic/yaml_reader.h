// Walks a YAML text one value at a time, on libyaml's events. It keeps only the values that have an anchor.
#pragma once

#include <yaml.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace strait::logic {

inline constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30U;

// Fills the start of `buffer` from that offset, and returns the count: 0 at the end. May throw Error.
using ReadAt = std::function<size_t(uint64_t offset, std::span<char> buffer)>;

bool same_word(std::string_view a, std::string_view b);  // in any letter case

class YamlReader {
 public:
  enum class Kind : uint8_t { kNull, kScalar, kList, kMap, kEnd, kEndOfFile, kAlias };

  YamlReader(ReadAt read_at, std::string path);

  // Of the current value, and never kAlias. kEnd closes a list or a map.
  Kind kind() {
    while (current_.kind == Kind::kAlias) expand();
    return current_.kind;
  }
  // Valid after kind(), until the reader moves.
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] uint32_t line() const { return current_.line; }

  // To the next scalar, or the next start or end of a list or a map.
  void advance();
  // Over the whole value. Its aliases are not followed.
  void skip();

  // What messages call the values that follow. The text must outlive them.
  void about(std::string_view subject) { subject_ = subject; }
  [[nodiscard]] std::string_view subject() const { return subject_; }
  [[noreturn]] void fail(uint32_t line, std::string_view cause) const;
  // "<subject> must be <wanted>, not <the current value>"
  [[noreturn]] void refuse(std::string_view wanted);

  // These take the current value, or refuse it.
  bool take_null();  // false if it is something else
  bool take_boolean();
  int64_t take_integer(int64_t least, int64_t most);
  uint32_t take_count(uint32_t least = 0) { return static_cast<uint32_t>(take_integer(least, UINT32_MAX)); }
  // A list that starts with at least `fewest` counts. What `counts` has no room for is skipped.
  void take_counts(std::span<uint32_t> counts, size_t fewest, uint32_t least = 0);
  void open_list(std::string_view wanted = "a list");
  // Takes the end of a list or a map, if that is next.
  bool close();
  void skip_rest();

  // Takes a map, with `<<` merged into it. A field has a `key`, and `read(reader, value)` to take what
  // follows it.
  template <class Fields, class Value>
  void take_fields(const Fields& fields, Value& value) {
    static_assert(std::tuple_size_v<Fields> <= 64);
    const auto find = [&](std::string_view key) {
      for (size_t index = 0; index < fields.size(); ++index) {
        if (fields[index].key.size() == key.size() && same_word(fields[index].key, key)) return index;
      }
      return kNoField;
    };
    const auto read = [&](size_t index) {
      about(fields[index].key);
      fields[index].read(*this, value);
    };
    take_map(find, read, 0);
  }

 private:
  static constexpr size_t kNoField = SIZE_MAX;

  // A scalar's range is in recorded_text_, and an alias's in recorded_.
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };
  struct Event {
    Kind kind = Kind::kEndOfFile;
    uint32_t line = 1;
    Range range;
  };
  struct OpenAnchor {
    std::string name;
    uint32_t begin;
    size_t depth;
  };
  // A member, so that it is freed when the reader's constructor throws.
  struct Parser {
    Parser();
    ~Parser();
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;

    yaml_parser_t state{};
    yaml_event_t event{};
  };

  static int feed(void* reader, unsigned char* buffer, size_t size, size_t* count);
  void pull();
  void record(const unsigned char* anchor);
  void expand();
  [[noreturn]] void fail_to_parse();
  // Returns the set of fields that it read, and leaves those of `taken` alone.
  uint64_t take_map(const std::function<size_t(std::string_view)>& find,
                    const std::function<void(size_t)>& read, uint64_t taken);

  ReadAt read_at_;
  std::string path_;
  Parser parser_;
  uint64_t read_bytes_ = 0;
  uint64_t bytes_at_last_event_ = 0;
  std::string read_error_;  // an exception may not cross libyaml

  Event current_;
  std::string_view text_;
  std::string_view subject_ = "the file";
  size_t depth_ = 0;

  std::vector<Event> recorded_;
  std::string recorded_text_;
  std::vector<OpenAnchor> open_anchors_;
  std::unordered_map<std::string, Range> anchors_;
  std::vector<Range> replays_;  // what is left of each alias that is being followed
  uint64_t replayed_bytes_ = 0;
};

template <class Value>
struct Field {
  std::string_view key;
  void (*read)(YamlReader&, Value&);
};

}  // namespace strait::logic
