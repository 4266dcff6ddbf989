// What the recorder and the readers agree on about the frames of scripts.
#pragma once

namespace strait::format {

// A sample inside the interpreter's garbage collector has an innermost frame of this name, with no file.
inline constexpr const char* kGarbageCollection = "[garbage collection]";

}  // namespace strait::format
