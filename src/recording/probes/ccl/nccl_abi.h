// What Strait needs of nccl.h and rccl.h. Enumerations are ints, and handles are pointers.
#pragma once

#include <array>
#include <cstdint>

namespace strait::ccl {

using Handle = void*;

inline uint64_t word_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// Passed by value.
struct UniqueId {
  std::array<char, 128> bytes;
};

struct AwaitedSignals {
  int count;
  int peer;
  int signal;
  int context;
};

inline constexpr int kSuccess = 0;
inline constexpr int kInvalidUsage = 5;
inline constexpr int kInProgress = 7;  // from a non-blocking communicator, which goes on with the work
inline constexpr int kNoColor = -1;

constexpr bool is_failure(int result) { return result != kSuccess && result != kInProgress; }

struct Datatype {
  const char* name;
  int64_t bytes;
};

inline constexpr auto kDatatypes = std::to_array<Datatype>({{"int8", 1},
                                                            {"uint8", 1},
                                                            {"int32", 4},
                                                            {"uint32", 4},
                                                            {"int64", 8},
                                                            {"uint64", 8},
                                                            {"float16", 2},
                                                            {"float32", 4},
                                                            {"float64", 8},
                                                            {"bfloat16", 2},
                                                            {"float8e4m3", 1},
                                                            {"float8e5m2", 1}});

// Larger numbers are made by ncclRedOpCreatePreMulSum.
inline constexpr std::array kReductions{"sum", "prod", "max", "min", "avg"};

}  // namespace strait::ccl
