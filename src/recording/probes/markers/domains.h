// The pushed ranges of NVTX's named domains. Each domain has its own stack on a thread, so these ranges need
// not nest with anything else, as calls in a log must. Each is therefore recorded as a span, when it is
// popped.
#pragma once

#include <string_view>

namespace strait::markers {

// Both return the level of the range in its domain, from 0; pop_in_domain returns -1 when there was none.
int push_in_domain(const void* domain, std::string_view name);
int pop_in_domain(const void* domain);

}  // namespace strait::markers
