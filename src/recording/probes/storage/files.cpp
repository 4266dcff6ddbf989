#include "recording/probes/storage/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <optional>

#include "recording/record/definitions.h"
#include "recording/record/word_map.h"

namespace strait::storage {
namespace {

namespace event_types = format::storage;

// Files differ in little but their mount, so a few sets of rules serve any number of them. None is ever
// freed, and so a transfer needs no lock.
constexpr size_t kMostRules = 1024;
constexpr size_t kCombinations = size_t{1} << (event_types::kReasonCount - event_types::kFileOffset);

struct Files {
  record::Mutex adding;
  size_t rule_count;
  std::array<FileRules, kMostRules> rules;
  std::array<std::array<uint32_t, kCombinations>, kMostRules> explanations;
};
constinit Files files{};
record::WordMap by_handle;  // the path's id, above the number of the rules from 1

uint64_t number_of(const FileRules& rules) {
  const record::Locked lock(files.adding);
  const FileRules* known = files.rules.data();
  const auto index = static_cast<size_t>(std::find(known, known + files.rule_count, rules) - known);
  if (index == kMostRules) return 0;
  if (index == files.rule_count) {
    files.explanations[index] = {};
    files.rules[files.rule_count++] = rules;
  }
  return index + 1;
}

// Linux 6.1 added these to statx, so the headers of a build may lack them.
constexpr unsigned kAskForAlignment = 0x2000;
constexpr size_t kAlignmentsAt = 152;
struct Alignments {
  uint32_t memory;
  uint32_t offset;
};

std::optional<OpenFile> inspect(int fd) {
  struct statx status {};
  const int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | kAskForAlignment, &status) != 0) {
    return std::nullopt;
  }
  // A parallel filesystem's block is its stripe, which is far more than direct I/O needs.
  const uint32_t block = std::clamp(status.stx_blksize, 512U, 4096U);
  Alignments alignments{block, block};
  if ((status.stx_mask & kAskForAlignment) != 0) {
    std::memcpy(&alignments, reinterpret_cast<const char*>(&status) + kAlignmentsAt, sizeof alignments);
  }
  const bool is_raw = S_ISBLK(status.stx_mode);
  const dev_t device = is_raw ? makedev(status.stx_rdev_major, status.stx_rdev_minor)
                              : makedev(status.stx_dev_major, status.stx_dev_minor);
  return OpenFile{&mount_of(fd, device, is_raw), is_raw, (flags & O_DIRECT) != 0, alignments.offset,
                  alignments.memory};
}

uint32_t id_of(const char* text) { return text[0] != '\0' ? record::text_id(text) : 0; }

uint32_t path_of(int fd) {
  std::array<char, 48> link{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
  std::array<char, PATH_MAX> path{};
  return readlink(link.data(), path.data(), path.size() - 1) > 0 ? id_of(path.data()) : 0;
}

// The ids of texts are void in the child.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    by_handle.abandon();
    files.adding = {};
    files.rule_count = 0;
  });
}

}  // namespace

void add_file(Library library, const void* handle, const abi::Descriptor& descriptor,
              record::TracedCall& call) {
  const record::Undisturbed undisturbed;
  remove_file(handle);
  const auto file = descriptor.type == abi::kFileDescriptor ? inspect(descriptor.fd) : std::nullopt;
  if (!file || handle == nullptr) return;
  const uint32_t path = path_of(descriptor.fd);
  const FileRules rules = rules_of(library, *file);
  by_handle.set(reinterpret_cast<uintptr_t>(handle), uint64_t{path} << 32U | number_of(rules));
  const Mount& mount = *file->mount;
  call.note(event_type_of(library, event_types::kFileNote),
            {path, descriptor.fd, file->opened_direct ? 1 : 0, id_of(mount.filesystem.data()),
             id_of(mount.options.data()), id_of(mount.device.data()), rules.offset_alignment});
}

void remove_file(const void* handle) {
  if (find_file(handle).path != 0) by_handle.set(reinterpret_cast<uintptr_t>(handle), 0);
}

File find_file(const void* handle) {
  const uint64_t word = handle != nullptr ? by_handle.get(reinterpret_cast<uintptr_t>(handle)) : 0;
  const auto number = static_cast<uint32_t>(word);
  return {static_cast<uint32_t>(word >> 32U), number != 0 ? &files.rules[number - 1] : nullptr};
}

uint32_t explanation_of(const File& file, uint32_t reasons) {
  if (reasons == 0) return 0;
  const std::atomic_ref id(
      files.explanations[file.rules - files.rules.data()][reasons >> event_types::kFileOffset]);
  if (id.load(std::memory_order_relaxed) == 0) [[unlikely]] {
    const record::Undisturbed undisturbed;
    std::array<char, 1024> text{};
    explain(*file.rules, reasons, text);
    id.store(id_of(text.data()), std::memory_order_relaxed);
  }
  return id.load(std::memory_order_relaxed);
}

}  // namespace strait::storage
