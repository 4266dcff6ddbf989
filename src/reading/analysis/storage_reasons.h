// The name and the cure of each reason for leaving the direct path.
#pragma once

#include <array>

#include "recording/format/storage_event_types.h"

namespace strait::analysis {

struct ReasonAdvice {
  const char* id;
  const char* cure;
  const char* hipfile_cure = cure;
};

// By format::storage::Reason.
inline constexpr std::array<ReasonAdvice, format::storage::kReasonCount> kReasonAdvice{{
    {"no_driver", "Install nvidia-fs and load it (modprobe nvidia-fs); gdscheck -p shows what is missing."},
    {"forced", "Unset CUFILE_FORCE_COMPAT_MODE, and force_compat_mode in cufile.json.",
     "Unset HIPFILE_FORCE_COMPAT_MODE."},
    {"filesystem",
     "Move the file to xfs or ext4 on NVMe, or to a parallel filesystem that has GPUDirect Storage.",
     "Move the file to xfs or ext4 on NVMe, or try HIPFILE_UNSUPPORTED_FILE_SYSTEMS=true."},
    {"mount_option", "Mount the filesystem with data=ordered."},
    {"device", "Move the file to a filesystem on an NVMe device."},
    {"no_direct_io", "Move the file to xfs or ext4 on NVMe, without encryption or data journaling."},
    {"no_o_direct", "Add O_DIRECT to the flags of open."},
    {"file_offset", "Round the offset down to that multiple, or pad the file's records to it."},
    {"size", "Round the size up to that multiple; a read may go past the end of the file."},
    {"buffer_offset", "Pad the parts of the buffer so that each starts at that multiple."},
    {"buffer_address", "Allocate a little more, and round the buffer's address up to that multiple."},
    // names: advice
    {"host_memory", "Read into, and write from, memory from cudaMalloc."},
}};

constexpr const char* cure_of(format::storage::Library library, format::storage::Reason reason) {
  return library == format::storage::Library::kHipFile ? kReasonAdvice[reason].hipfile_cure
                                                       : kReasonAdvice[reason].cure;
}

}  // namespace strait::analysis
