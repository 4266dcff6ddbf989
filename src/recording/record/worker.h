// Notes what this process knows of its rank, and how its children ended. format/workers.h says why.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <span>

#include "recording/format/layout.h"

namespace strait::record {

// Whether the process is a worker whose rank is missing from the ranges in this variable of the launcher's.
bool is_worker_outside(const char* ranks_variable);

// For a log that is being opened, and so cannot be written through define().
using Append = void(format::Definition kind, std::span<const int64_t> numbers);
void describe_worker(Append* append);

// The process is about to join a communicator that is not derived from another.
void note_membership(uint64_t identity, int64_t rank, int64_t size);

// Safe in a signal handler, which is where shells wait for their children.
void note_child_end(pid_t child, int status, const rusage& usage);

}  // namespace strait::record
