#include "compiling/library/logic/yaml_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace strait::logic {
namespace {

// docs/library-formats.md states these.
constexpr uint64_t kMaxValueBytes = uint64_t{1} << 20U;
constexpr size_t kMaxDepth = 32;
constexpr uint64_t kMaxAnchoredBytes = uint64_t{16} << 20U;
constexpr size_t kMaxAnchors = 100'000;
constexpr uint64_t kMaxReplayedBytes = uint64_t{256} << 20U;

// Small, because libyaml decodes all that it is given, and find_logic wants only the first lines.
constexpr size_t kFirstReadBytes = 512;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return same_word(text, word); });
}

std::string excerpt(std::string_view text) {
  constexpr size_t kShownBytes = 40;
  return fmt::format("'{}{}'", printable(text.substr(0, kShownBytes)),
                     text.size() > kShownBytes ? "..." : "");
}

uint32_t line_of(const yaml_mark_t& mark) { return static_cast<uint32_t>(mark.line + 1); }

uint32_t line_at(const ReadAt& read_at, uint64_t offset) {
  uint32_t line = 1;
  std::array<char, 16384> buffer{};
  for (uint64_t at = 0; at < offset;) {
    const size_t count = read_at(at, std::span(buffer).first(std::min<uint64_t>(buffer.size(), offset - at)));
    if (count == 0) break;
    line += static_cast<uint32_t>(std::count(buffer.begin(), buffer.begin() + count, '\n'));
    at += count;
  }
  return line;
}

}  // namespace

bool same_word(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : +letter;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

YamlReader::Parser::Parser() {
  if (yaml_parser_initialize(&state) == 0) throw std::bad_alloc();
}

YamlReader::Parser::~Parser() {
  yaml_event_delete(&event);
  yaml_parser_delete(&state);
}

YamlReader::YamlReader(ReadAt read_at, std::string path)
    : read_at_(std::move(read_at)), path_(std::move(path)) {
  yaml_parser_set_input(&parser_.state, feed, this);
  pull();
}

int YamlReader::feed(void* reader, unsigned char* buffer, size_t size, size_t* count) {
  auto& self = *static_cast<YamlReader*>(reader);
  try {
    if (self.read_bytes_ > kMaxFileBytes) {
      throw Error("the file is larger than " + format_bytes(kMaxFileBytes));
    }
    if (self.read_bytes_ - self.bytes_at_last_event_ > kMaxValueBytes) {
      throw Error("a value or a comment is longer than " + format_bytes(kMaxValueBytes));
    }
    if (self.read_bytes_ == 0) size = std::min(size, kFirstReadBytes);
    *count = self.read_at_(self.read_bytes_, {reinterpret_cast<char*>(buffer), size});
    self.read_bytes_ += *count;
    return 1;
  } catch (const std::exception& error) {
    self.read_error_ = error.what();
    return 0;
  }
}

void YamlReader::fail(uint32_t line, std::string_view cause) const {
  throw Error(fmt::format("{}:{}: {}", printable(path_), line, cause));
}

void YamlReader::fail_to_parse() {
  const yaml_parser_t& state = parser_.state;
  if (!read_error_.empty()) fail(line_of(state.mark), read_error_);
  if (state.problem == nullptr) throw std::bad_alloc();
  if (state.error == YAML_READER_ERROR) {
    fail(line_at(read_at_, state.problem_offset),
         fmt::format("{}. Save the file as UTF-8 text", state.problem));
  }
  std::string cause = fmt::format("invalid YAML: {}", state.problem);
  if (state.context != nullptr) {
    cause += fmt::format(" {} (line {})", state.context, line_of(state.context_mark));
  }
  fail(line_of(state.problem_mark), cause);
}

void YamlReader::refuse(std::string_view wanted) {
  std::string found = "empty";
  if (kind() == Kind::kScalar) found = excerpt(text_);
  if (kind() == Kind::kList) found = "a list";
  if (kind() == Kind::kMap) found = "a map";
  if (kind() == Kind::kEnd) fail(line(), fmt::format("{} ends where {} is expected", subject_, wanted));
  fail(line(), fmt::format("{} must be {}, not {}", subject_, wanted, found));
}

void YamlReader::pull() {
  yaml_event_t& event = parser_.event;
  do {
    yaml_event_delete(&event);
    if (yaml_parser_parse(&parser_.state, &event) == 0) fail_to_parse();
  } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
           event.type == YAML_DOCUMENT_END_EVENT);
  bytes_at_last_event_ = read_bytes_;
  current_.line = line_of(event.start_mark);
  text_ = {};
  const unsigned char* anchor = nullptr;
  switch (event.type) {
    case YAML_SCALAR_EVENT:
      text_ = {reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length};
      current_.kind = Kind::kScalar;
      if (text_.empty() || text_ == "~" || (text_.size() == 4 && is_one_of(text_, {"null", "None"}))) {
        current_.kind = Kind::kNull;
      }
      anchor = event.data.scalar.anchor;
      break;
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
      current_.kind = event.type == YAML_MAPPING_START_EVENT ? Kind::kMap : Kind::kList;
      anchor =
          current_.kind == Kind::kMap ? event.data.mapping_start.anchor : event.data.sequence_start.anchor;
      break;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      current_.kind = Kind::kEnd;
      --depth_;
      break;
    case YAML_ALIAS_EVENT: {
      const std::string name = reinterpret_cast<const char*>(event.data.alias.anchor);
      const auto found = anchors_.find(name);
      if (found == anchors_.end()) fail(line(), "no whole value before this has the anchor " + excerpt(name));
      current_.kind = Kind::kAlias;
      current_.range = found->second;
      break;
    }
    default: current_.kind = Kind::kEndOfFile;
  }
  if (anchor != nullptr || !open_anchors_.empty()) record(anchor);
  if ((current_.kind == Kind::kList || current_.kind == Kind::kMap) && ++depth_ > kMaxDepth) {
    fail(line(), fmt::format("lists and maps are nested more than {} deep", kMaxDepth));
  }
}

// depth_ is that of the list or map around the current event.
void YamlReader::record(const unsigned char* anchor) {
  if (anchor != nullptr) {
    open_anchors_.push_back(
        {reinterpret_cast<const char*>(anchor), static_cast<uint32_t>(recorded_.size()), depth_});
    recorded_text_ += open_anchors_.back().name;  // so that names count towards the limit
  }
  Event event = current_;
  if (event.kind != Kind::kAlias) {
    event.range.begin = static_cast<uint32_t>(recorded_text_.size());
    recorded_text_ += text_;
    event.range.end = static_cast<uint32_t>(recorded_text_.size());
  }
  recorded_.push_back(event);
  if (event.kind != Kind::kList && event.kind != Kind::kMap && open_anchors_.back().depth == depth_) {
    anchors_[open_anchors_.back().name] = {open_anchors_.back().begin,
                                           static_cast<uint32_t>(recorded_.size())};
    open_anchors_.pop_back();
  }
  if (anchors_.size() > kMaxAnchors) {
    fail(line(), "there are more than " + format_count(kMaxAnchors, "anchor"));
  }
  if (recorded_.size() * sizeof(Event) + recorded_text_.size() > kMaxAnchoredBytes) {
    fail(line(), "the values that have anchors take more than " + format_bytes(kMaxAnchoredBytes));
  }
}

void YamlReader::expand() {
  if (replays_.size() == kMaxDepth) {
    fail(line(), fmt::format("aliases are nested more than {} deep", kMaxDepth));
  }
  replays_.push_back(current_.range);
  advance();
}

void YamlReader::advance() {
  while (!replays_.empty() && replays_.back().begin == replays_.back().end) replays_.pop_back();
  if (replays_.empty()) {
    pull();
    return;
  }
  current_ = recorded_[replays_.back().begin++];
  text_ = {};
  if (current_.kind != Kind::kAlias) {
    text_ = std::string_view(recorded_text_)
                .substr(current_.range.begin, current_.range.end - current_.range.begin);
  }
  replayed_bytes_ += sizeof(Event) + text_.size();
  if (replayed_bytes_ > kMaxReplayedBytes) {
    fail(line_of(parser_.event.start_mark), "aliases expand to more than " + format_bytes(kMaxReplayedBytes));
  }
}

void YamlReader::skip() {
  size_t depth = 0;
  do {
    if (current_.kind == Kind::kList || current_.kind == Kind::kMap) ++depth;
    if (current_.kind == Kind::kEnd) --depth;
    advance();
  } while (depth != 0);
}

bool YamlReader::take_null() {
  if (kind() != Kind::kNull) return false;
  advance();
  return true;
}

bool YamlReader::take_boolean() {
  const bool value = kind() == Kind::kScalar && is_one_of(text_, {"true", "1", "yes", "on"});
  if (!value && !is_one_of(text_, {"false", "0", "no", "off"})) refuse("true or false");
  advance();
  return value;
}

int64_t YamlReader::take_integer(int64_t least, int64_t most) {
  const std::optional<int64_t> value = kind() == Kind::kScalar ? parse_integer(text_) : std::nullopt;
  if (!value || *value < least || *value > most) {
    refuse(fmt::format("a whole number from {} to {}", least, most));
  }
  advance();
  return *value;
}

void YamlReader::take_counts(std::span<uint32_t> counts, size_t fewest, uint32_t least) {
  if (kind() != Kind::kList) refuse(fmt::format("a list of {} numbers", counts.size()));
  const uint32_t start = line();
  advance();
  size_t index = 0;
  for (; index < counts.size() && kind() != Kind::kEnd; ++index) counts[index] = take_count(least);
  if (index < fewest) fail(start, fmt::format("{} must have {} numbers, not {}", subject_, fewest, index));
  skip_rest();
}

void YamlReader::open_list(std::string_view wanted) {
  if (kind() != Kind::kList) refuse(wanted);
  advance();
}

bool YamlReader::close() {
  if (current_.kind != Kind::kEnd) return false;
  advance();
  return true;
}

void YamlReader::skip_rest() {
  while (!close()) skip();
}

uint64_t YamlReader::take_map(const std::function<size_t(std::string_view)>& find,
                              const std::function<void(size_t)>& read, uint64_t taken) {
  if (kind() != Kind::kMap) refuse("a map of keys and values");
  advance();
  uint64_t seen = 0;
  while (!close()) {
    const bool is_word = kind() == Kind::kScalar;
    const bool merges = is_word && text_ == "<<";
    const size_t field = is_word ? find(text_) : kNoField;
    skip();
    if (merges) {
      about("what << merges");
      const bool is_list = kind() == Kind::kList;
      if (is_list) advance();
      if (!is_list) seen |= take_map(find, read, taken | seen);
      while (is_list && !close()) seen |= take_map(find, read, taken | seen);
    } else if (field != kNoField && (taken >> field & 1U) == 0) {
      seen |= uint64_t{1} << field;
      read(field);
    } else {
      skip();
    }
  }
  return seen;
}

}  // namespace strait::logic
