#include "recording/probes/storage/rules.h"

#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/probes/storage/abi.h"

namespace strait::storage {
namespace {

using enum format::storage::Reason;
using format::storage::bit;
using format::storage::Reason;

// cuFile asks for whole pages, whatever the device would take.
constexpr uint32_t kCuFileAlignment = 4096;

void add(Reasons& reasons, Reason reason, bool certain) {
  reasons.all |= bit(reason);
  if (certain) reasons.certain |= bit(reason);
}

bool variable_is(const char* name, const char* value) {
  const char* found = std::getenv(name);
  return found != nullptr && strcasecmp(found, value) == 0;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// The library knows about cufile.json and the program's own settings, and about PCIe peer-to-peer, which
// needs no nvidia-fs.
Reasons ask_cufile() {
  Reasons reasons;
  abi::WithRoom<abi::DriverProperties> properties{};
  auto* get_properties = find<abi::Error(void*)>(Library::kCuFile, "cuFileDriverGetProperties");
  if (get_properties != nullptr && get_properties(&properties).code == 0) {
    const abi::DriverProperties& driver = properties.value;
    if ((driver.major_version | driver.minor_version | driver.direct_storage_kinds) == 0) {
      add(reasons, kNoDriver, true);
    }
  }
  bool forced = false;
  auto* get_flag = find<abi::Error(int, bool*)>(Library::kCuFile, "cuFileGetParameterBool");
  if (get_flag == nullptr || get_flag(abi::kForceCompatibilityParameter, &forced).code != 0) {
    forced = variable_is("CUFILE_FORCE_COMPAT_MODE", "true");
  }
  // When it is forced, cuFile does not look for the driver.
  return forced ? Reasons{bit(kForced), bit(kForced)} : reasons;
}

void add_filesystem(Library library, const Mount& mount, Reasons& reasons) {
  const std::string_view type = mount.filesystem.data();
  const bool is_hipfile = library == Library::kHipFile;
  if (type.empty() || (is_hipfile && variable_is("HIPFILE_UNSUPPORTED_FILE_SYSTEMS", "true"))) return;
  if (type == "ext4") {
    // The kernel leaves the default mode, ordered, out of the options.
    if (!is_among(mount.option("data="), {"", "data=ordered"})) add(reasons, kMountOption, true);
  } else if (type != "xfs" && is_hipfile) {
    add(reasons, kFilesystem, true);
  } else if (!is_among(type,
                       {"xfs", "lustre", "wekafs", "nfs", "nfs4", "gpfs", "beegfs", "scatefs", "virtiofs"})) {
    // Storage vendors add to this list, and an overlay may lie on any filesystem.
    add(reasons, kFilesystem, is_among(type, {"tmpfs", "ramfs"}));
  }
}

void add_device(Library library, const Mount& mount, Reasons& reasons) {
  const std::string_view name = mount.device.data();
  if (name.empty() || name.starts_with("nvme")) return;
  // RAID and LVM may lie on NVMe, and cuFile has drivers for some other devices.
  add(reasons, kDevice, library == Library::kHipFile && !name.starts_with("md") && !name.starts_with("dm-"));
}

int write_phrase(const FileRules& rules, Reason reason, char* text, size_t size) {
  const auto misaligned = [&](const char* value, uint32_t alignment) {
    return std::snprintf(text, size, "the %s is not a multiple of %u", value, alignment);
  };
  const auto say = [&](const char* start, std::string_view name = "", const char* end = "") {
    return std::snprintf(text, size, "%s%.*s%s", start, static_cast<int>(name.size()), name.data(), end);
  };
  switch (reason) {
    case kNoDriver: return say("the nvidia-fs driver is not loaded");
    case kForced: return say("compatibility mode is forced");
    case kFilesystem: return say("the filesystem is ", rules.mount->filesystem.data());
    case kMountOption: return say("ext4 is mounted with ", rules.mount->option("data="));
    case kDevice: return say("the device ", rules.mount->device.data(), " is not NVMe");
    case kNoDirectIo: return say("the filesystem allows no O_DIRECT on the file");
    case kNotOpenedDirect: return say("the file was opened without O_DIRECT");
    case kFileOffset: return misaligned("file offset", rules.offset_alignment);
    case kSize: return misaligned("size", rules.offset_alignment);
    case kBufferOffset: return misaligned("buffer offset", rules.memory_alignment);
    case kBufferAddress: return misaligned("buffer address", rules.memory_alignment);
    case kHostMemory: return say("the buffer is in host memory");
    case kReasonCount: break;
  }
  return 0;
}

}  // namespace

Reasons reasons_of_library(Library library) {
  if (library == Library::kCuFile) return ask_cufile();
  return variable_is("HIPFILE_FORCE_COMPAT_MODE", "true") ? Reasons{bit(kForced), bit(kForced)} : Reasons{};
}

FileRules rules_of(Library library, const OpenFile& file) {
  const bool is_hipfile = library == Library::kHipFile;
  FileRules rules{library,
                  file.mount,
                  reasons_of_library(library),
                  is_hipfile ? std::max(file.offset_alignment, 1U) : kCuFileAlignment,
                  is_hipfile ? std::max(file.memory_alignment, 1U) : kCuFileAlignment,
                  !is_hipfile || !variable_is("HIPFILE_ALLOW_COMPAT_MODE", "false")};
  if (!file.is_raw) add_filesystem(library, *file.mount, rules.reasons);
  add_device(library, *file.mount, rules.reasons);
  if (file.offset_alignment == 0) add(rules.reasons, kNoDirectIo, true);
  // Some versions of both libraries open the file a second time, with the flag.
  if (!file.opened_direct) add(rules.reasons, kNotOpenedDirect, false);
  return rules;
}

Reasons reasons_of(const FileRules& rules, const Request& request, bool in_host_memory) {
  Reasons reasons = rules.reasons;
  const auto check = [&](Reason reason, uint64_t value, uint32_t alignment) {
    // cuFile may instead go through a bounce buffer on the GPU.
    if ((value & (alignment - 1)) != 0) add(reasons, reason, rules.library == Library::kHipFile);
  };
  check(kFileOffset, request.file_offset, rules.offset_alignment);
  check(kSize, request.size, rules.offset_alignment);
  const auto address = reinterpret_cast<uintptr_t>(request.buffer);
  if (((address + request.buffer_offset) & (rules.memory_alignment - 1)) != 0) {
    check(kBufferOffset, request.buffer_offset, rules.memory_alignment);
    check(kBufferAddress, address, rules.memory_alignment);
  }
  if (in_host_memory) add(reasons, kHostMemory, true);
  return reasons;
}

void explain(const FileRules& rules, uint32_t reasons, std::span<char> text) {
  using format::storage::kBetweenPhrases;
  size_t length = 0;
  for (uint8_t reason = 0; reason < kReasonCount; ++reason) {
    if ((reasons & bit(Reason{reason})) == 0 || length + kBetweenPhrases.size() >= text.size()) continue;
    if (length != 0) {
      std::copy(kBetweenPhrases.begin(), kBetweenPhrases.end(), &text[length]);
      length += kBetweenPhrases.size();
    }
    length += write_phrase(rules, Reason{reason}, &text[length], text.size() - length);
  }
}

}  // namespace strait::storage
