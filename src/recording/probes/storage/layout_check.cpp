// Compares abi.h with cuFile's header where it is installed, and with hipFile's for cmake/HipFile.cmake.
#include <cstddef>

#include "recording/probes/storage/abi.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_SAME_SIZE(Ours, Theirs) static_assert(sizeof(strait::storage::abi::Ours) == sizeof(Theirs))
#define STRAIT_SAME_PLACE(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(strait::storage::abi::Ours, ours) == offsetof(Theirs, theirs))

#define STRAIT_CHECK_FLOW(Slot, flow, its_bytes, noun)                        \
  STRAIT_SAME_PLACE(GpuStatistics, flow.bytes, Slot, its_bytes);              \
  STRAIT_SAME_PLACE(GpuStatistics, flow.total, Slot, n_total_##noun);         \
  STRAIT_SAME_PLACE(GpuStatistics, flow.peer_to_peer, Slot, n_p2p_##noun);    \
  STRAIT_SAME_PLACE(GpuStatistics, flow.direct, Slot, n_nvfs_##noun);         \
  STRAIT_SAME_PLACE(GpuStatistics, flow.posix, Slot, n_posix_##noun);         \
  STRAIT_SAME_PLACE(GpuStatistics, flow.unaligned, Slot, n_unaligned_##noun); \
  STRAIT_SAME_PLACE(GpuStatistics, flow##_errors, Slot, n_##noun##_err)

#define STRAIT_CHECK_STATISTICS(prefix, written)                              \
  STRAIT_SAME_SIZE(Error, prefix##Error_t);                                   \
  STRAIT_SAME_SIZE(Statistics, prefix##StatsLevel3_t);                        \
  STRAIT_SAME_PLACE(Statistics, slots, prefix##StatsLevel3_t, per_gpu_stats); \
  STRAIT_SAME_SIZE(GpuStatistics, prefix##PerGpuStats_t);                     \
  STRAIT_SAME_PLACE(GpuStatistics, uuid, prefix##PerGpuStats_t, uuid);        \
  STRAIT_CHECK_FLOW(prefix##PerGpuStats_t, read, read_bytes, reads);          \
  STRAIT_CHECK_FLOW(prefix##PerGpuStats_t, write, written, writes)

#define STRAIT_CHECK_REQUESTS(prefix)                                                      \
  STRAIT_SAME_PLACE(Descriptor, fd, prefix##Descr_t, handle.fd);                           \
  STRAIT_SAME_SIZE(BatchEntry, prefix##IOParams_t);                                        \
  STRAIT_SAME_PLACE(BatchEntry, buffer, prefix##IOParams_t, u.batch.devPtr_base);          \
  STRAIT_SAME_PLACE(BatchEntry, file_offset, prefix##IOParams_t, u.batch.file_offset);     \
  STRAIT_SAME_PLACE(BatchEntry, buffer_offset, prefix##IOParams_t, u.batch.devPtr_offset); \
  STRAIT_SAME_PLACE(BatchEntry, size, prefix##IOParams_t, u.batch.size);                   \
  STRAIT_SAME_PLACE(BatchEntry, handle, prefix##IOParams_t, fh);                           \
  STRAIT_SAME_PLACE(BatchEntry, opcode, prefix##IOParams_t, opcode);                       \
  STRAIT_SAME_PLACE(BatchEntry, cookie, prefix##IOParams_t, cookie);                       \
  STRAIT_SAME_SIZE(BatchEvent, prefix##IOEvents_t);                                        \
  STRAIT_SAME_PLACE(BatchEvent, status, prefix##IOEvents_t, status);                       \
  STRAIT_SAME_PLACE(BatchEvent, result, prefix##IOEvents_t, ret)
// NOLINTEND(bugprone-macro-parentheses)

#ifdef STRAIT_CHECK_HIPFILE
#include <hipfile.h>
STRAIT_CHECK_STATISTICS(hipFile, write_bytes);
#ifdef STRAIT_HIPFILE_HAS_BATCHES
STRAIT_CHECK_REQUESTS(hipFile);
#endif

#elif __has_include(<cufile.h>) && __has_include(<cuda.h>)
#include <cufile.h>
STRAIT_CHECK_REQUESTS(CUfile);
STRAIT_SAME_PLACE(DriverProperties, minor_version, CUfileDrvProps_t, nvfs.minor_version);
STRAIT_SAME_PLACE(DriverProperties, direct_storage_kinds, CUfileDrvProps_t, nvfs.dstatusflags);
static_assert(strait::storage::abi::kComplete == int{CUFILE_COMPLETE});
static_assert(strait::storage::abi::kCancelled == int{CUFILE_CANCELED});
// It came with the statistics, in cuFile 1.15.
#ifdef CUFILE_GPU_UUID_LEN
STRAIT_CHECK_STATISTICS(CUfile, writes_bytes);
static_assert(strait::storage::abi::kForceCompatibilityParameter == CUFILE_PARAM_FORCE_COMPAT_MODE);
#endif
#endif
