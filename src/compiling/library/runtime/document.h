// The values of a msgpack or YAML file, in one array: a list or a map, and then all that it holds.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace strait::runtime {

// docs/library-api.md states these.
inline constexpr size_t kMaxCatalogBytes = size_t{1} << 30;
inline constexpr size_t kMaxValues = size_t{1} << 26;
inline constexpr size_t kMaxDepth = 64;
inline constexpr size_t kMaxTextBytes = 65535;

enum class Kind : uint8_t { kNull, kBoolean, kInteger, kReal, kText, kList, kMap };

struct Cell {
  Kind kind;
  uint16_t text_bytes;
  uint32_t place;  // a line of YAML, or a byte of msgpack
  union {
    int64_t integer;
    double real;
    const char* text;
    size_t cells;  // of a list or a map, with itself
  };

  [[nodiscard]] size_t extent() const { return kind >= Kind::kList ? cells : 1; }
};

struct Document {
  std::string path;
  bool is_yaml = false;
  std::vector<Cell> cells;
  std::deque<std::string> texts;  // of YAML; those of msgpack stay in its bytes

  [[nodiscard]] std::string place(size_t position) const;  // "file:line", or "file, byte N"
  [[noreturn]] void fail(size_t position, const std::string& cause) const;
};

// `bytes` must outlive the result. Throws Failure.
Document read_document(std::string_view bytes, const std::string& path);

// Asking for the wrong kind, or for a key that is absent, throws a Failure that says where.
class Value {
 public:
  explicit Value(const Document& document) : Value(&document, document.cells.data(), "the catalog") {}

  [[nodiscard]] Kind kind() const { return cell_->kind; }
  [[nodiscard]] int64_t integer() const;  // a boolean is 0 or 1
  [[nodiscard]] int64_t integer(int64_t least, int64_t most) const;
  [[nodiscard]] double real() const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::optional<Value> find(std::string_view key) const;
  Value operator[](std::string_view key) const;

  template <class Visit>
  void for_each_item(Visit visit) const {
    expect(Kind::kList, "a list");
    for (const Cell* item = cell_ + 1; item != cell_ + cell_->cells; item += item->extent()) {
      visit(Value(document_, item, name_));
    }
  }

  // `visit` takes the key and the value.
  template <class Visit>
  void for_each_member(Visit visit) const {
    expect(Kind::kMap, "a map");
    for (const Cell* key = cell_ + 1; key != cell_ + cell_->cells; key += 1 + key[1].extent()) {
      visit(text_of(*key), Value(document_, key + 1, text_of(*key)));
    }
  }

  [[nodiscard]] std::string place() const { return document_->place(cell_->place); }
  // The cause follows the value's name.
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  Value(const Document* document, const Cell* cell, std::string_view name)
      : document_(document), cell_(cell), name_(name) {}
  static std::string_view text_of(const Cell& cell) { return {cell.text, cell.text_bytes}; }
  void expect(Kind kind, const char* what) const;

  const Document* document_;
  const Cell* cell_;
  std::string_view name_;  // the nearest key
};

}  // namespace strait::runtime
