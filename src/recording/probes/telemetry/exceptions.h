// ROCm SMI is written in C++, and an exception that escaped it would end the program.
#pragma once

namespace strait::telemetry {

bool run_catching(void (*task)(void*), void* argument);

// False if it threw. The exception's memory is lost, so do not keep calling what throws.
template <class Task>
bool run_catching(Task task) {
  return run_catching([](void* erased) { (*static_cast<Task*>(erased))(); }, &task);
}

}  // namespace strait::telemetry
