// The reads and writes of hipFile and cuFile, by GPU and file, and why they left the direct path.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "reading/trace/recording.h"
#include "recording/format/storage_event_types.h"

namespace strait::analysis {

// In one direction, without those that failed.
struct Transfers {
  uint64_t count = 0;
  uint64_t bytes = 0;
  // Of the calls that return when the data has moved. The others say nothing about their time.
  uint64_t timed_bytes = 0;
  int64_t time_ns = 0;
  // Those of `count` whose result is unknown, and the sizes that they asked for, which are not in `bytes`.
  uint64_t queued = 0;
  uint64_t queued_bytes = 0;

  Transfers& operator+=(const Transfers& other);
  [[nodiscard]] std::optional<double> bytes_per_second() const;
};

struct ReasonUse {
  uint64_t count = 0;
  bool certain = true;
  trace::StringId why = trace::kEmptyWord;  // of the first transfer
  uint32_t phrase = 0;                      // which of that text's is about this reason

  ReasonUse& operator+=(const ReasonUse& other);
};

struct FileUse {
  Transfers reads;
  Transfers writes;
  uint64_t errors = 0;
  uint64_t fallbacks = 0;
  uint64_t possible_fallbacks = 0;  // they have reasons, but none is certain
  std::map<format::storage::Reason, ReasonUse> reasons;

  FileUse& operator+=(const FileUse& other);
};

struct FileKey {
  format::storage::Library library;
  int64_t gpu;  // negative for host memory, and when unknown
  trace::StringId path;
  auto operator<=>(const FileKey&) const = default;
};

struct FilePlace {
  trace::StringId filesystem;
  trace::StringId mount_options;
  trace::StringId device;
  int64_t alignment;
};

struct Storage {
  std::map<FileKey, FileUse> files;
  std::map<trace::StringId, FilePlace> places;  // by path
  // Where the fastpath and fallback counters ended, over all GPUs.
  uint64_t counted_direct = 0;
  uint64_t counted_fallbacks = 0;

  Storage& operator+=(const Storage& other);
};

inline format::storage::Library library_of(const format::Meaning& meaning) {
  return meaning.is(format::kAmd) ? format::storage::Library::kHipFile : format::storage::Library::kCuFile;
}

}  // namespace strait::analysis
