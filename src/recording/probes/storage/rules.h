// Each vendor's conditions for the direct path between storage and a GPU.
//
// Neither library says which path a call took. A reason is `certain` when it rules the direct path out, and
// otherwise the library may have found a way round it. Having no reason proves nothing.
#pragma once

#include <cstdint>
#include <span>

#include "recording/probes/storage/library.h"
#include "recording/probes/storage/mounts.h"

namespace strait::storage {

struct Reasons {
  uint32_t all = 0;  // bits of format::storage::Reason
  uint32_t certain = 0;

  bool operator==(const Reasons&) const = default;
};

struct OpenFile {
  const Mount* mount;
  bool is_raw;  // a block device
  bool opened_direct;
  uint32_t offset_alignment;  // 0 when the file takes no direct I/O
  uint32_t memory_alignment;
};

// What holds for every transfer of a file.
struct FileRules {
  Library library;
  const Mount* mount;
  Reasons reasons;
  uint32_t offset_alignment;  // powers of two
  uint32_t memory_alignment;
  bool can_fall_back;  // otherwise such a transfer fails

  bool operator==(const FileRules&) const = default;
};

struct Request {
  const void* buffer;
  uint64_t size;
  int64_t file_offset;
  int64_t buffer_offset;
};

// Only while cuFile's driver is open.
Reasons reasons_of_library(Library library);
FileRules rules_of(Library library, const OpenFile& file);
Reasons reasons_of(const FileRules& rules, const Request& request, bool in_host_memory);
// One phrase for each reason.
void explain(const FileRules& rules, uint32_t reasons, std::span<char> text);

}  // namespace strait::storage
