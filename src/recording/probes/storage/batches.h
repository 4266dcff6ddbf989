// Keeps the entries of a batch from their submission until the program collects their results.
#pragma once

#include <span>

#include "recording/probes/storage/abi.h"
#include "recording/probes/storage/library.h"
#include "recording/record/traced_call.h"

namespace strait::storage {

void add_batch(const void* batch, unsigned capacity);
// Before the real call, since another thread may collect the results at once. Returns what withdraw_entries
// takes if that call fails.
uint64_t add_entries(Library library, const void* batch, const abi::BatchEntry* entries, unsigned count);
void withdraw_entries(const void* batch, uint64_t submission);

// These two write a note for each entry that ends.
void end_entries(const void* batch, std::span<const abi::BatchEvent> events, record::TracedCall& call);
void remove_batch(const void* batch, record::TracedCall& call);

}  // namespace strait::storage
