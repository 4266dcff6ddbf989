// Writes nested values as msgpack or as YAML, without holding them.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "compiling/library/logic/catalog.h"

namespace strait::logic {

class Emitter {
 public:
  virtual ~Emitter() = default;

  // A list or a map ends with its last value. A map's values are its keys and theirs, in turn.
  virtual void list(size_t values) = 0;
  virtual void map(size_t keys) = 0;
  // Not quoted in YAML, so it must not look like a number or a boolean.
  virtual void word(std::string_view value) = 0;
  virtual void integer(int64_t value) = 0;
  virtual void real(double value) = 0;
  virtual void boolean(bool value) = 0;
  virtual void finish() = 0;

  Emitter& key(std::string_view name) {
    word(name);
    return *this;
  }
};

// The sink must outlive it.
std::unique_ptr<Emitter> make_emitter(Format format, const Sink& sink);

}  // namespace strait::logic
