// The frames of a call's context or of a sample, and which of them is the user's.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reading/trace/symbols.h"

namespace strait::trace {

// Outermost first, inlined functions included. Strait's own code is there only as the innermost frame.
// Never empty.
std::vector<const Frame*> frames_of(const Recording& recording, std::span<const Location> locations,
                                    uint32_t stack);

// Where a call at this site was made from, outermost first and without Strait's own code. A site without a
// context has one frame, and the unknown site has none.
std::vector<const Frame*> context_of(const Recording& recording, std::span<const Location> locations,
                                     uint32_t site);

// The position of the innermost frame that is the user's. Where none is, it is the best that there is.
// `frames` is outermost first, and not empty.
size_t find_users_frame(std::span<const Frame* const> frames);

bool has_name(const Frame& frame);
// The user's frame of a site, after those of its callers that have the same owner.
std::vector<const Frame*> users_context_of(const Recording& recording, std::span<const Location> locations,
                                           uint32_t site);

// "halo.c:88", or without a line "app+0x1a2b".
std::string place_of(const Frame& frame);
// "halo.c:88 (exchange)", or as much of that as is known.
std::string label_of(const Frame& frame);

// In a site's label, the caller follows this.
inline constexpr const char* kFrom = " from ";
// The label of the user's frame, and that of the caller if one is named.
std::vector<std::string> parts_of_label(const std::string& label);

// Gives each site that has a context the function, line and label of its user's frame. All the other sites
// have their locations already.
void locate_contexts(const Recording& recording, std::vector<Location>& locations);

}  // namespace strait::trace
