// This folder shares out the reading of a recording: over threads, here, and over processes, in team.h. To
// send a new result between processes, make it a plain struct and pass it to the functions of wire.h.
#pragma once

#include <cstddef>
#include <functional>

namespace strait::parallel {

// Calls work(0) to work(count - 1) on the cores that this process may use. The first exception is rethrown.
void for_each(size_t count, const std::function<void(size_t)>& work);
// The same on at most this many threads, whatever the number of cores.
void for_each(size_t count, size_t most_threads, const std::function<void(size_t)>& work);

size_t usable_cores();

}  // namespace strait::parallel
