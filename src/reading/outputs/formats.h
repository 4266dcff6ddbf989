// The formats in which a recording can be written. `strait run` and `strait export` know them only from this
// table.
//
// To add a format, write its writer in export/ and give it a row in formats.cpp. If `strait run` may write it
// too, add its name to the choices of OUTPUT_FORMAT in settings/table.cpp.
#pragma once

#include <optional>
#include <span>

#include "base/output_file.h"
#include "reading/export/export.h"
#include "settings/table.h"

namespace strait::outputs {

struct Format;

struct Target {
  const Format* format;
  fs::path path;
  std::vector<std::string> components = {};  // of a profile
};

// Each writer takes what concerns it.
struct WriteOptions {
  bool is_flat = false;
  bool is_one_of_several = false;  // other ranks have files of their own
  bool forces = false;
};

enum class Content : uint8_t { kTimeline, kProfile, kSamples };

struct Format {
  std::string_view name;
  const char* file;
  // Strait knows its own outputs by what each has always begun with. That survives a copy, needs nothing of
  // the filesystem, and ends when another program writes the file. Null for an archive of several files,
  // whose writer checks them.
  OutputKind kind;
  Content content;
  // Gets one target, or for a profile all of them, of any profile's format: one pass serves those.
  void (*write)(const exports::Source& source, std::span<const Target> targets, const WriteOptions& options);
  std::optional<settings::Key> file_setting = {};  // names the file of `strait run`

  [[nodiscard]] bool is_archive() const { return kind.is_own == nullptr; }
};

std::span<const Format> formats();
// By any of its names. Null if there is none.
const Format* find_format(const std::string& word);

}  // namespace strait::outputs
