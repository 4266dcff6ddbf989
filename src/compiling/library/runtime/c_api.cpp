#pragma GCC visibility push(default)
#include <strait/library.h>
#pragma GCC visibility pop

#include <pthread.h>

#include <algorithm>

#include "compiling/library/runtime/failure.h"
#include "compiling/library/runtime/launcher.h"

struct strait_library {
  explicit strait_library(const char* path) : library(path) {}

  strait::runtime::Library library;
  strait::runtime::Launcher launcher{library};
};

namespace strait::runtime {
namespace {

// By strait_library_status.
constexpr std::array kStatusTexts{"success",
                                  "the library has no solution for this problem",
                                  "an argument is wrong",
                                  "out of memory",
                                  "a file of the library cannot be read",
                                  "the library is damaged",
                                  "the library is from another version of Strait",
                                  "the library needs something that Strait does not support",
                                  "there is no GPU for this library",
                                  "the GPU's driver reported an error"};

// It has no destructor, so exit handlers may call us.
thread_local std::array<char, 1024> last_error;

strait_library_status remember(strait_library_status status, std::string_view text) {
  // Names from a file are any bytes, and the text may go to a terminal.
  const auto end = std::ranges::transform(
      text.substr(0, last_error.size() - 1), last_error.begin(),
      [](char byte) { return static_cast<uint8_t>(byte) < ' ' || byte == 0x7f ? '?' : byte; });
  *end.out = '\0';
  return status;
}

// No exception leaves, errno stays, and the thread cannot be cancelled halfway.
template <class Work>
strait_library_status guarded(Work work) {
  const int error = errno;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  strait_library_status status = STRAIT_LIBRARY_OK;
  try {
    work();
  } catch (const Failure& failure) {
    status = remember(failure.status(), failure.what());
  } catch (const std::exception&) {
    status = remember(STRAIT_LIBRARY_NO_MEMORY, kStatusTexts[STRAIT_LIBRARY_NO_MEMORY]);
  }
  pthread_setcancelstate(cancel_state, nullptr);
  errno = error;
  return status;
}

template <class Pointed>
Pointed& required(Pointed* pointer, const char* name) {
  if (pointer == nullptr) throw Failure(STRAIT_LIBRARY_BAD_ARGUMENT, std::string(name) + " is NULL");
  return *pointer;
}

template <class Struct>
Struct& sized(Struct* pointer, const char* name) {
  constexpr size_t kMaxBytes = 4096;
  const size_t bytes = required(pointer, name).struct_size;
  if (bytes < sizeof(Struct) || bytes > kMaxBytes) {
    throw Failure(STRAIT_LIBRARY_BAD_ARGUMENT, std::string("the struct_size of ") + name + " is " +
                                                   std::to_string(bytes) + "; set it to the struct's sizeof");
  }
  return *pointer;
}

// A program that was built for a later version may leave that version's members at zero.
template <class Struct>
const Struct& understood(const Struct* pointer, const char* name) {
  const size_t size = sized(pointer, name).struct_size;
  const auto* bytes = reinterpret_cast<const char*>(pointer);
  if (std::any_of(bytes + sizeof(Struct), bytes + size, [](char byte) { return byte != 0; })) {
    throw Failure(STRAIT_LIBRARY_UNSUPPORTED,
                  std::string(name) + " sets a member of a later version of Strait");
  }
  return *pointer;
}

struct Question {
  Facts facts;
  std::string_view target;
};

Question question_of(strait_library* library, const strait_library_problem* problem,
                     const strait_library_device* device) {
  required(library, "library");
  understood(problem, "problem");
  if (device == nullptr) {
    const Device& current = library->launcher.current_device();
    return {facts_of(*problem, current), current.target};
  }
  understood(device, "device");
  const std::string_view target(device->target, strnlen(device->target, sizeof device->target));
  if (!target.starts_with("gfx") && !is_nvidia(target)) {
    throw Failure(STRAIT_LIBRARY_BAD_ARGUMENT, "the device's target is \"" + std::string(target) +
                                                   "\", and must be such as gfx90a or sm_90");
  }
  return {facts_of(*problem, target, device->compute_units, device->is_apu != 0), target};
}

}  // namespace
}  // namespace strait::runtime

using namespace strait::runtime;

const char* strait_library_status_text(strait_library_status status) {
  return static_cast<size_t>(status) < kStatusTexts.size() ? kStatusTexts.at(status) : "unknown status";
}

const char* strait_library_last_error(void) { return last_error.data(); }

strait_library_status strait_library_open(const char* path, strait_library** library) {
  return guarded([&] {
    required(library, "library") = nullptr;
    *library = new strait_library(&required(path, "path"));
  });
}

void strait_library_close(strait_library* library) {
  guarded([&] { delete library; });
}

strait_library_status strait_library_current_device(strait_library* library, strait_library_device* device) {
  return guarded([&] {
    const size_t bytes = sized(device, "device").struct_size;
    const Device& current = required(library, "library").launcher.current_device();
    std::memset(device, 0, bytes);
    device->struct_size = bytes;
    current.target.copy(device->target, sizeof device->target - 1);
    device->compute_units = current.compute_units;
    device->is_apu = current.is_apu ? 1 : 0;
  });
}

strait_library_status strait_library_select(strait_library* library, const strait_library_problem* problem,
                                            const strait_library_device* device,
                                            const strait_library_solution** solution) {
  // Having none is an ordinary answer, and too frequent for an exception.
  strait_library_status answer = STRAIT_LIBRARY_OK;
  const strait_library_status status = guarded([&] {
    required(solution, "solution") = nullptr;
    const Question question = question_of(library, problem, device);
    *solution = library->library.select(question.facts, question.target);
    if (*solution != nullptr) return;
    answer = remember(STRAIT_LIBRARY_NO_SOLUTION, library->library.explain_none(*problem, question.target));
  });
  return status != STRAIT_LIBRARY_OK ? status : answer;
}

strait_library_status strait_library_list(strait_library* library, const strait_library_problem* problem,
                                          const strait_library_device* device,
                                          const strait_library_solution** solutions, size_t capacity,
                                          size_t* count) {
  return guarded([&] {
    required(count, "count") = 0;
    if (capacity != 0) required(solutions, "solutions");
    const Question question = question_of(library, problem, device);
    const std::vector<const Solution*> found = library->library.list(question.facts, question.target);
    std::copy_n(found.begin(), std::min(capacity, found.size()), solutions);
    *count = found.size();
  });
}

strait_library_status strait_library_launch(strait_library* library, const strait_library_problem* problem,
                                            const strait_library_solution* solution,
                                            const strait_library_operands* operands, void* stream) {
  return guarded([&] {
    required(library, "library")
        .launcher.launch(understood(problem, "problem"), static_cast<const Solution*>(solution),
                         understood(operands, "operands"), stream);
  });
}
