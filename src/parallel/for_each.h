#pragma once

#include <cstddef>
#include <functional>

namespace strait::parallel {

// Calls work(0) to work(count - 1) on the cores that this process may use. The first exception is rethrown.
void for_each(size_t count, const std::function<void(size_t)>& work);

}  // namespace strait::parallel
