#include "compiling/library/runtime/document.h"

#include <yaml.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <map>
#include <memory>

#include "compiling/library/runtime/failure.h"

namespace strait::runtime {
namespace {

// Keeps the limits, and the invariant of a map: a text, and then a value, in turn.
class Builder {
 public:
  explicit Builder(Document& document) : document_(document) {}

  void move_to(size_t position) { position_ = static_cast<uint32_t>(position); }
  [[noreturn]] void fail(const std::string& cause) const { document_.fail(position_, cause); }

  Cell& add(Kind kind) {
    if (document_.cells.size() == kMaxValues) fail("more than " + std::to_string(kMaxValues) + " values");
    if (!open_.empty()) {
      Open& parent = open_.back();
      if (parent.is_map && parent.items % 2 == 0 && kind != Kind::kText) fail("a key is not a text");
      ++parent.items;
    }
    Cell& cell = document_.cells.emplace_back();
    cell.kind = kind;
    cell.place = position_;
    return cell;
  }

  void add_text(std::string_view text) {
    if (text.size() > kMaxTextBytes) fail("a text of more than " + std::to_string(kMaxTextBytes) + " bytes");
    Cell& cell = add(Kind::kText);
    cell.text = text.data();
    cell.text_bytes = static_cast<uint16_t>(text.size());
  }

  void begin(Kind kind) {
    if (open_.size() == kMaxDepth) fail("values are nested more than " + std::to_string(kMaxDepth) + " deep");
    add(kind).cells = 0;
    open_.push_back({document_.cells.size() - 1, 0, kind == Kind::kMap});
  }

  void end() {
    document_.cells[open_.back().cell].cells = document_.cells.size() - open_.back().cell;
    open_.pop_back();
  }

  // For an alias. `budget_bytes` keeps a small file from growing into a huge one.
  void repeat(size_t first, size_t& budget_bytes) {
    const Cell cell = document_.cells[first];
    if (cell.extent() == 0) fail("an alias is inside the value that it names");
    if (budget_bytes <= cell.text_bytes) fail("aliases repeat more than 8 times the file's size");
    budget_bytes -= size_t{1} + cell.text_bytes;
    if (cell.kind < Kind::kList) {
      add(cell.kind) = cell;
      return;
    }
    begin(cell.kind);
    for (size_t item = first + 1; item != first + cell.cells; item += document_.cells[item].extent()) {
      repeat(item, budget_bytes);
    }
    end();
  }

 private:
  struct Open {
    size_t cell;
    size_t items;
    bool is_map;
  };

  Document& document_;
  std::vector<Open> open_;
  uint32_t position_ = 0;
};

class MessagePack {
 public:
  MessagePack(std::string_view bytes, Document& document) : bytes_(bytes), builder_(document) {}

  void read() {
    read_value();
    builder_.move_to(at_);
    if (at_ != bytes_.size()) builder_.fail("there are bytes after the end of the catalog");
  }

 private:
  std::string_view take(size_t count) {
    if (count > bytes_.size() - at_) builder_.fail("the file is cut short");
    at_ += count;
    return bytes_.substr(at_ - count, count);
  }

  uint64_t take_number(size_t count) {
    uint64_t number = 0;
    for (const char byte : take(count)) number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }

  void read_items(Kind kind, uint64_t count) {
    builder_.begin(kind);
    for (uint64_t item = 0; item < (kind == Kind::kMap ? 2 * count : count); ++item) read_value();
    builder_.end();
  }

  void read_value() {
    builder_.move_to(at_);
    const uint64_t tag = take_number(1);
    if (tag < 0x80 || tag >= 0xe0) {
      builder_.add(Kind::kInteger).integer = static_cast<int64_t>(tag) - (tag < 0x80 ? 0 : 0x100);
    } else if (tag < 0xa0) {
      read_items(tag < 0x90 ? Kind::kMap : Kind::kList, tag & 15);
    } else if (tag < 0xc0) {
      builder_.add_text(take(tag & 31));
    } else if (tag == 0xc0) {
      builder_.add(Kind::kNull);
    } else if (tag == 0xc2 || tag == 0xc3) {
      builder_.add(Kind::kBoolean).integer = static_cast<int64_t>(tag & 1);
    } else if (tag == 0xca) {
      builder_.add(Kind::kReal).real = std::bit_cast<float>(static_cast<uint32_t>(take_number(4)));
    } else if (tag == 0xcb) {
      builder_.add(Kind::kReal).real = std::bit_cast<double>(take_number(8));
    } else if (tag >= 0xcc && tag <= 0xcf) {
      // No size comes near, so a larger bound means the same.
      builder_.add(Kind::kInteger).integer = std::min<uint64_t>(take_number(1 << (tag - 0xcc)), INT64_MAX);
    } else if (tag >= 0xd0 && tag <= 0xd3) {
      const int count = 1 << (tag - 0xd0);
      const int spare_bits = 64 - 8 * count;
      builder_.add(Kind::kInteger).integer =
          static_cast<int64_t>(take_number(count) << spare_bits) >> spare_bits;
    } else if (tag >= 0xd9 && tag <= 0xdb) {
      builder_.add_text(take(take_number(1 << (tag - 0xd9))));
    } else if (tag >= 0xdc) {
      read_items(tag < 0xde ? Kind::kList : Kind::kMap, take_number(tag % 2 == 0 ? 2 : 4));
    } else {
      builder_.fail("the msgpack type " + std::to_string(tag) + " occurs in no catalog");
    }
  }

  std::string_view bytes_;
  size_t at_ = 0;
  Builder builder_;
};

template <class Number>
bool parse_whole(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

void add_scalar(const yaml_event_t& event, Builder& builder, Document& document) {
  const std::string_view text(reinterpret_cast<const char*>(event.data.scalar.value),
                              event.data.scalar.length);
  const bool is_plain = event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
  const bool is_true = text == "true" || text == "True" || text == "TRUE";
  int64_t integer = 0;
  double real = 0;
  if (is_plain && parse_whole(text, integer)) {
    builder.add(Kind::kInteger).integer = integer;
  } else if (is_plain && parse_whole(text, real) && std::isfinite(real)) {
    builder.add(Kind::kReal).real = real;
  } else if (is_plain && (is_true || text == "false" || text == "False" || text == "FALSE")) {
    builder.add(Kind::kBoolean).integer = is_true ? 1 : 0;
  } else if (is_plain && (text.empty() || text == "null" || text == "~")) {
    builder.add(Kind::kNull);
  } else {
    builder.add_text(document.texts.emplace_back(text));
  }
}

void read_yaml(std::string_view bytes, Document& document) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> parser_owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  Builder builder(document);
  std::map<std::string, size_t> anchors;
  size_t budget_bytes = 8 * bytes.size();
  const auto note = [&](const yaml_char_t* anchor) {
    if (anchor != nullptr) anchors[reinterpret_cast<const char*>(anchor)] = document.cells.size();
  };
  for (;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      if (parser.problem == nullptr) throw std::bad_alloc();
      const yaml_mark_t& mark = parser.error == YAML_READER_ERROR ? parser.mark : parser.problem_mark;
      document.fail(mark.line + 1, parser.problem);
    }
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> event_owner(&event, yaml_event_delete);
    builder.move_to(event.start_mark.line + 1);
    if (event.type == YAML_STREAM_END_EVENT) return;
    if (event.type == YAML_DOCUMENT_START_EVENT && !document.cells.empty()) {
      builder.fail("there is a second document");
    } else if (event.type == YAML_SCALAR_EVENT) {
      note(event.data.scalar.anchor);
      add_scalar(event, builder, document);
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
      note(event.data.sequence_start.anchor);
      builder.begin(Kind::kList);
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      note(event.data.mapping_start.anchor);
      builder.begin(Kind::kMap);
    } else if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
      builder.end();
    } else if (event.type == YAML_ALIAS_EVENT) {
      const auto anchor = anchors.find(reinterpret_cast<const char*>(event.data.alias.anchor));
      if (anchor == anchors.end()) builder.fail("an alias names no anchor");
      builder.repeat(anchor->second, budget_bytes);
    }
  }
}

}  // namespace

std::string Document::place(size_t position) const {
  return path + (is_yaml ? ":" : ", byte ") + std::to_string(position);
}

void Document::fail(size_t position, const std::string& cause) const {
  throw Failure(STRAIT_LIBRARY_DAMAGED, place(position) + ": " + cause);
}

Document read_document(std::string_view bytes, const std::string& path) {
  Document document{.path = path};
  if (!bytes.empty()) {
    const auto first = static_cast<uint8_t>(bytes[0]);
    const bool starts_map = (first >= 0x80 && first < 0x90) || first == 0xde || first == 0xdf;
    document.is_yaml = !starts_map;
    if (!starts_map && path.ends_with(".dat")) {
      throw Failure(STRAIT_LIBRARY_DAMAGED, path + " is not a catalog: it does not start with a msgpack map");
    }
    if (starts_map) {
      MessagePack(bytes, document).read();
    } else {
      read_yaml(bytes, document);
    }
  }
  if (document.cells.empty()) throw Failure(STRAIT_LIBRARY_DAMAGED, path + " is empty");
  return document;
}

void Value::fail(const std::string& cause) const {
  document_->fail(cell_->place, std::string(name_) + " " + cause);
}

void Value::expect(Kind kind, const char* what) const {
  if (cell_->kind != kind) fail(std::string("is not ") + what);
}

int64_t Value::integer() const {
  if (kind() != Kind::kBoolean) expect(Kind::kInteger, "a whole number");
  return cell_->integer;
}

int64_t Value::integer(int64_t least, int64_t most) const {
  const int64_t number = integer();
  if (number < least || number > most) {
    fail("is " + std::to_string(number) + ", and must be " +
         (number < least ? "at least " + std::to_string(least) : "at most " + std::to_string(most)));
  }
  return number;
}

double Value::real() const {
  if (kind() == Kind::kInteger) return static_cast<double>(cell_->integer);
  if (kind() != Kind::kReal || std::isnan(cell_->real)) fail("is not a number");
  return cell_->real;
}

std::string_view Value::text() const {
  expect(Kind::kText, "a text");
  return text_of(*cell_);
}

std::optional<Value> Value::find(std::string_view key) const {
  std::optional<Value> found;
  for_each_member([&](std::string_view name, const Value& value) {
    if (name == key) found = value;
  });
  return found;
}

Value Value::operator[](std::string_view key) const {
  const std::optional<Value> found = find(key);
  if (!found) fail("has no " + std::string(key));
  return *found;
}

}  // namespace strait::runtime
