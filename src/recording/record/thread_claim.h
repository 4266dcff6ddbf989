// Frees what a thread took too late to give back. libc still calls the program's free, which may be
// instrumented, after a thread's last destructor has run.
#pragma once

namespace strait::record {

struct ThreadClaim;

// If this thread ends without end_claim, a later call here passes `held` to `release`. May return null.
ThreadClaim* claim_for_thread(void* held, void (*release)(void*));
void end_claim(ThreadClaim* claim);

// Nothing is released, and no claim ends, during its visit.
void for_each_held(void (*visit)(void* held, const void* data), const void* data);

// Only for the child of a fork.
void abandon_claims();

}  // namespace strait::record
