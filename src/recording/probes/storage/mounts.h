// What lies under an open file: its filesystem, how that is mounted, and the block device.
#pragma once

#include <sys/types.h>

#include <array>
#include <string_view>

namespace strait::storage {

// A text is empty when the system does not tell.
struct Mount {
  std::array<char, 32> filesystem;
  std::array<char, 512> options;
  std::array<char, 32> device;  // the kernel's name, such as nvme0n1p2

  // The whole option that starts so, or nothing.
  [[nodiscard]] std::string_view option(std::string_view start) const;
};

// `device` is the filesystem's, or the file itself if `is_raw`. The result is kept for the life of the
// process.
const Mount& mount_of(int fd, dev_t device, bool is_raw);

}  // namespace strait::storage
