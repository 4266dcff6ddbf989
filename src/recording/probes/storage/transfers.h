// One read or write: what is recorded of it, and our own running counts.
#pragma once

#include <cstdint>

#include "recording/probes/storage/rules.h"
#include "recording/record/traced_call.h"

namespace strait::storage {

// Added to an event of reading, it gives the event for this direction.
enum Direction : uint8_t { kReading, kWriting };

struct Transfer {
  Library library;
  Direction direction;
  Request request;
  uint32_t path;  // these two are the ids of texts
  uint32_t why;
  Reasons reasons;
  int64_t ordinal;  // these two are negative for host memory, and when unknown
  int64_t gpu;
};

// Once cuFile has registered a file, it has loaded the CUDA driver, which knows whose each buffer is.
void find_cuda_driver();
bool sees_cufile_gpus();

// It makes no system call, and keeps errno.
Transfer describe(Library library, Direction direction, const void* handle, const Request& request);

record::TracedCall enter_transfer(const format::EventType& event_type, uintptr_t site,
                                  const Transfer& transfer);
void note_transfer(record::TracedCall& call, format::storage::Event of_reading, const Transfer& transfer,
                   int64_t bytes = 0, int error = 0);

// cuFile's own counters are not exact, so its tracks come from these.
struct Counts {
  uint64_t bytes;
  uint64_t fallbacks;
  uint64_t undecided;          // took either path
  uint64_t undecided_batched;  // the same, but cuFile's counters for the GPU leave them out
  uint64_t unaligned;
  uint64_t errors;
};
inline constexpr size_t kMostOrdinals = 64;

void count_transfer(const Transfer& transfer, uint64_t bytes, bool batched = false);
void count_error(const Transfer& transfer);
Counts cufile_counts(size_t ordinal, Direction direction);

}  // namespace strait::storage
