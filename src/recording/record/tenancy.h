// Frees what a thread took too late to give back. libc still calls the program's free, which may be
// instrumented, after a thread's last destructor has run.
#pragma once

namespace strait::record {

struct Tenancy;

// If this thread ends without end_tenancy, a later call here passes `held` to `release`. May return null.
Tenancy* begin_tenancy(void* held, void (*release)(void*));
void end_tenancy(Tenancy* tenancy);

// Nothing is released, and no tenancy ends, during its visit.
void for_each_held(void (*visit)(void* held, const void* data), const void* data);

// Only for the child of a fork.
void abandon_tenancies();

}  // namespace strait::record
