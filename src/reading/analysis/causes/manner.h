// What a thread was doing below the user's function, judged by the frames of libraries in a sample.
#pragma once

#include <span>

#include "reading/trace/symbols.h"

namespace strait::analysis::causes {

enum class Manner : uint8_t {
  kComputing,
  kSleeping,
  kFileIo,
  kGarbageCollection,
  kDataLoading,
  kCompiling,
  kImporting,
  kWaitingForThreads,
  kWaitingForGpu,
  kBlocked,  // on anything else, such as a socket or a child
  kUnknown,  // a range does not say
};

struct Conduct {
  Manner manner = Manner::kComputing;
  const trace::Frame* callee = nullptr;  // the frame of a library that says the most; null for none
};

// `below` is what the user's frame called, outermost first.
Conduct judge_conduct(std::span<const trace::Frame* const> below, bool is_asleep);

// Whether any of the frames is MPI's, OpenSHMEM's or NCCL's.
bool is_communicating(std::span<const trace::Frame* const> frames);

// Whether a library of communication is at a file here. It may read and write its sockets too.
bool is_at_file(std::span<const trace::Frame* const> below);

}  // namespace strait::analysis::causes
