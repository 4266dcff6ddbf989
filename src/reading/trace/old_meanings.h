// The meanings of what a log defines without saying what it means, as those of the first releases do. This is
// the one place in the reading code that knows layers, functions and fields by name. It describes logs that
// can no longer change, so a new function never needs a row here.
#pragma once

#include <string_view>

#include "recording/format/event_type.h"

namespace strait::trace::old_meanings {

format::Meaning of_function(std::string_view layer, std::string_view name);
format::FieldRole of_field(const format::Meaning& function, std::string_view name, format::FieldKind kind);
format::Meaning of_communicator(std::string_view name);
// Of a job, by the description of its library.
std::string_view standard_of(std::string_view library);

}  // namespace strait::trace::old_meanings
