// The SDK's functions, and the one context in which everything is traced.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "recording/probes/rocm/sdk_abi.h"

namespace strait::rocm {

inline constexpr const char* kNothingRecorded = "HIP calls, kernels, copies and GPU metrics are not recorded";

// Valid once bind_sdk has succeeded.
extern sdk::Functions api;
extern uint64_t context;
extern uint32_t sdk_version;  // as sdk::version_of makes it

// To the library that holds the address. On failure it tells the user.
bool bind_sdk(const void* address);

// If the status is a failure, tells the user that `lost` is not recorded. Only a job's first is printed.
bool succeeded(sdk::Status status, const char* function, const char* lost);

// The numbers of kinds change between versions, and their names do not.
std::optional<uint32_t> find_kind(sdk::KindName* query, const char* name);
// The same, but tells the user when there is none.
std::optional<uint32_t> require_kind(sdk::KindName* query, const char* name, const char* lost);

// Of a kind of callback; empty when there is no such operation.
std::string_view operation_name(uint32_t kind, uint32_t operation);

// To the listed operations of a kind of callback, or to all of them if none is listed.
bool subscribe(const char* kind, std::span<const uint32_t> operations, sdk::OnCallback* callback, void* data,
               const char* lost);

}  // namespace strait::rocm
