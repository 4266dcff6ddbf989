// The types that hipFile and cuFile share. layout_check.cpp compares them with the vendors' headers.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

namespace strait::storage::abi {

struct Error {
  int code;
  int driver_code;
};
inline constexpr int kInternalError = 5030;

inline constexpr int kFileDescriptor = 1;
struct Descriptor {
  int type;
  alignas(8) int fd;
  const void* operations;
};

struct BatchEntry {
  int mode;
  const void* buffer;
  off_t file_offset;
  off_t buffer_offset;
  size_t size;
  void* handle;
  int opcode;
  void* cookie;
};
inline constexpr int kWriteOpcode = 1;

struct BatchEvent {
  void* cookie;
  int status;
  ssize_t result;
};
enum Status : uint8_t { kWaiting = 1, kPending = 2, kCancelled = 8, kComplete = 16 };

struct Flow {
  uint64_t bytes;
  std::array<uint64_t, 3> rates;
  uint64_t total;
  uint64_t peer_to_peer;
  uint64_t direct;
  uint64_t posix;
  uint64_t unaligned;
  uint64_t rerouted;
};

struct GpuStatistics {
  std::array<char, 16> uuid;
  Flow read;
  std::array<uint64_t, 2> regions;
  uint64_t read_errors;
  Flow write;
  uint64_t write_errors;
  std::array<uint64_t, 5> mappings;
};

inline constexpr size_t kSlots = 16;
struct Statistics {
  std::array<uint64_t, 128> process_wide;
  uint32_t gpu_count;  // says nothing about which slots are in use
  std::array<GpuStatistics, kSlots> slots;
};

// cuFile alone.
struct DriverProperties {
  unsigned major_version;  // of nvidia-fs
  unsigned minor_version;
  std::array<size_t, 2> limits;
  unsigned direct_storage_kinds;
};
inline constexpr int kForceCompatibilityParameter = 2;

// The structs that a library fills have no size field, and may grow.
template <class Struct>
struct WithRoom {
  Struct value;
  std::array<uint8_t, 3 * sizeof(Struct) + 512> room;
};

}  // namespace strait::storage::abi
