#include "compiling/library/logic/emitter.h"

#include <fmt/core.h>
#include <yaml.h>

#include <msgpack/pack.hpp>

#include "base/error.h"

namespace strait::logic {
namespace {

struct Buffer {
  const Sink& sink;
  std::string bytes = {};

  void write(const char* data, size_t size) { bytes.append(data, size); }
  void flush(size_t least_bytes = 65536) {
    if (bytes.size() < least_bytes) return;
    sink(bytes);
    bytes.clear();
  }
};

class MsgpackEmitter final : public Emitter {
 public:
  explicit MsgpackEmitter(const Sink& sink) : buffer_{sink} {}

  void list(size_t values) override { packer_.pack_array(static_cast<uint32_t>(values)); }
  void map(size_t keys) override {
    buffer_.flush();
    packer_.pack_map(static_cast<uint32_t>(keys));
  }
  void word(std::string_view value) override {
    const auto size = static_cast<uint32_t>(value.size());
    packer_.pack_str(size).pack_str_body(value.data(), size);
  }
  void integer(int64_t value) override { packer_.pack_int64(value); }
  void real(double value) override { packer_.pack_double(value); }
  void boolean(bool value) override { value ? packer_.pack_true() : packer_.pack_false(); }
  void finish() override { buffer_.flush(1); }

 private:
  Buffer buffer_;
  msgpack::packer<Buffer> packer_{buffer_};
};

class YamlEmitter final : public Emitter {
 public:
  explicit YamlEmitter(const Sink& sink) : buffer_{sink} {
    if (yaml_emitter_initialize(&state_) == 0) throw std::bad_alloc();
    yaml_emitter_set_output(&state_, take_output, &buffer_);
    yaml_emitter_set_width(&state_, -1);
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 0));
  }
  ~YamlEmitter() override { yaml_emitter_delete(&state_); }
  YamlEmitter(const YamlEmitter&) = delete;
  YamlEmitter& operator=(const YamlEmitter&) = delete;

  void list(size_t values) override { open(false, values); }
  void map(size_t keys) override { open(true, 2 * keys); }
  void word(std::string_view value) override {
    start_pending(true);
    // libyaml copies the text, but its older headers do not say const.
    auto* const text = reinterpret_cast<yaml_char_t*>(const_cast<char*>(value.data()));
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, text, static_cast<int>(value.size()), 1, 1,
                                      YAML_ANY_SCALAR_STYLE));
    --open_.back().values_left;
    close_full();
  }
  void integer(int64_t value) override { word(std::to_string(value)); }
  // YAML 1.1 takes 1e-05 for a word.
  void real(double value) override {
    std::string text = fmt::format("{}", value);
    if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
    word(text);
  }
  void boolean(bool value) override { word(value ? "true" : "false"); }
  void finish() override {
    emit(yaml_document_end_event_initialize(&event_, 0));
    emit(yaml_stream_end_event_initialize(&event_));
    buffer_.flush(1);
  }

 private:
  struct Open {
    bool is_map;
    size_t values_left;
  };

  // The sink may throw, so it is not called from inside libyaml.
  static int take_output(void* buffer, unsigned char* data, size_t size) {
    static_cast<Buffer*>(buffer)->write(reinterpret_cast<const char*>(data), size);
    return 1;
  }

  void emit(int is_initialized) {
    if (is_initialized == 0 || yaml_emitter_emit(&state_, &event_) == 0) {
      throw Error(
          fmt::format("cannot write YAML: {}", state_.problem != nullptr ? state_.problem : "out of memory"));
    }
    buffer_.flush();
  }

  // A list starts with its first value, since a list of scalars goes on one line.
  void start_pending(bool on_one_line) {
    if (!std::exchange(list_is_pending_, false)) return;
    emit(yaml_sequence_start_event_initialize(
        &event_, nullptr, nullptr, 1, on_one_line ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
  }

  void open(bool is_map, size_t values) {
    start_pending(false);
    if (!open_.empty()) --open_.back().values_left;
    open_.push_back({is_map, values});
    list_is_pending_ = !is_map;
    if (is_map) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
    }
    close_full();
  }

  void close_full() {
    for (; !open_.empty() && open_.back().values_left == 0; open_.pop_back()) {
      start_pending(true);
      emit(open_.back().is_map ? yaml_mapping_end_event_initialize(&event_)
                               : yaml_sequence_end_event_initialize(&event_));
    }
  }

  Buffer buffer_;
  yaml_emitter_t state_{};
  yaml_event_t event_{};
  std::vector<Open> open_;
  bool list_is_pending_ = false;
};

}  // namespace

std::unique_ptr<Emitter> make_emitter(Format format, const Sink& sink) {
  if (format == Format::kYaml) return std::make_unique<YamlEmitter>(sink);
  return std::make_unique<MsgpackEmitter>(sink);
}

}  // namespace strait::logic
