#include "reading/analysis/causes/manner.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"
#include "reading/trace/contexts.h"
#include "reading/trace/owners.h"
#include "recording/format/script.h"

namespace strait::analysis::causes {
namespace {

using trace::Frame;

constexpr std::string_view kFileOnlyFunctions =
    "pread pread64 pwrite pwrite64 preadv pwritev fsync fdatasync";

// Each list is of words. The first row that any frame fits decides.
struct Sign {
  Manner manner;
  std::string_view functions;
  std::string_view libraries;
  std::string_view paths;  // parts of a script's
  std::string_view script_functions = {};
};
constexpr std::array<Sign, 10> kSigns{{
    {Manner::kGarbageCollection, "gc_collect_main", "", ""},
    {Manner::kDataLoading, "", "", "/torch/utils/data/"},
    {Manner::kCompiling, "", "libnvrtc libhiprtc libamd libnvJitLink",
     "/torch/_dynamo/convert_frame /torch/_inductor/compile_fx /torch/_inductor/async_compile "
     "/triton/compiler/ /triton/runtime/build /jax/_src/compiler /jax/_src/interpreters/mlir "
     "/jax/_src/interpreters/partial_eval /cupy/cuda/compiler",
     "CachingAutotuner.precompile CachingAutotuner.autotune_to_one_config Autotuner._bench"},
    {Manner::kFileIo, "", "",
     "/torch/serialization /torch/distributed/checkpoint/ /safetensors/ /orbax/checkpoint/",
     "PreTrainedModel.save_pretrained"},
    {Manner::kImporting, "", "", ""},
    {Manner::kWaitingForGpu, "jax::BlockUntilReadyWithCancel", "libcuda libamdhip64 libhsa", "",
     "ArrayImpl._value block_until_ready"},
    {Manner::kFileIo, kFileOnlyFunctions, "libhdf5 libnetcdf libpnetcdf libadios2 libcufile libhipfile", ""},
    {Manner::kFileIo,
     "read write readv writev open open64 openat close stat stat64 fstatat fstatat64 rename unlink mkdir "
     "msync "
     "fopen fclose fread fwrite fflush fprintf fscanf fgets gfortran_st_open gfortran_st_close "
     "gfortran_st_read_done gfortran_st_write_done",
     "", ""},
    {Manner::kSleeping, "sleep usleep nanosleep clock_nanosleep time_sleep", "", ""},
    {Manner::kWaitingForThreads,
     "pthread_join pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_barrier_wait "
     "pthread_mutex_lock pthread_rwlock_rdlock pthread_rwlock_wrlock sem_wait sem_timedwait sem_clockwait "
     "PyThread_acquire_lock_timed",
     "libgomp libomp libiomp5", ""},
}};

// glibc has several names for a function, such as __GI___libc_write.
std::string_view public_name(std::string_view name) {
  for (const std::string_view prefix : {"GI_", "libc_", "new_", "IO_", ""}) {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

bool is_among(const Frame& frame, std::string_view functions) {
  const std::string_view name = public_name(frame.function);
  return !frame.is_script && !name.empty() && is_listed(functions, name);
}

bool is_of(const Frame& frame, std::string_view libraries) {
  const std::string_view library =
      std::string_view(frame.module).substr(0, frame.module.find_first_of(".-_"));
  return !frame.is_script && !library.empty() && is_listed(libraries, library);
}

bool has_any_part(std::string_view path, std::string_view parts) {
  while (!parts.empty()) {
    const std::string_view part = parts.substr(0, parts.find(' '));
    if (path.find(part) != std::string_view::npos) return true;
    parts.remove_prefix(std::min(part.size() + 1, parts.size()));
  }
  return false;
}

bool fits(const Frame& frame, const Sign& sign) {
  if (sign.manner == Manner::kImporting) return is_importer(frame);
  if (sign.manner == Manner::kGarbageCollection && frame.function == format::kGarbageCollection) return true;
  if (frame.is_script) {
    return has_any_part(frame.file, sign.paths) || is_listed(sign.script_functions, frame.function);
  }
  return is_among(frame, sign.functions) || is_of(frame, sign.libraries);
}

// Fortran's `read` and `write` spend their time converting numbers, and tail calls hide their entries.
bool converts_for_fortran(const Frame& frame, std::span<const Frame* const> below) {
  return is_of(*below.front(), "libgfortran") &&
         (frame.function.starts_with("_gfortran_transfer_") || is_among(frame, "snprintf strtod strtof"));
}

// Unlike a decorator's wrapper, a dispatcher or a special method.
bool is_public_script(const Frame* frame) {
  return frame->is_script && !frame->file.starts_with('<') &&
         frame->function.find('<') == std::string::npos &&
         frame->function[frame->function.rfind('.') + 1] != '_';
}

// A library's entry, such as dgemm, says more than its inner loop.
const Frame* find_callee(std::span<const Frame* const> below) {
  auto entry = std::ranges::find_if(below, is_public_script);
  if (entry == below.end()) {
    entry = std::ranges::find_if(below, [](const Frame* frame) { return has_name(*frame); });
  }
  return entry != below.end() ? *entry : nullptr;
}

}  // namespace

Conduct judge_conduct(std::span<const Frame* const> below, bool is_asleep) {
  for (const Sign& sign : kSigns) {
    // A library's parallel loop, or a thread that passes a lock, computes under the frames of one that waits.
    const bool is_passing = sign.manner == Manner::kWaitingForThreads && !is_asleep && !below.empty();
    for (const Frame* frame : is_passing ? below.last(1) : below) {
      if (fits(*frame, sign) || (sign.manner == Manner::kFileIo && converts_for_fortran(*frame, below))) {
        return {sign.manner, has_name(*frame) ? frame : find_callee(below)};
      }
    }
  }
  return {is_asleep ? Manner::kBlocked : Manner::kComputing, find_callee(below)};
}

bool is_communicating(std::span<const Frame* const> frames) {
  constexpr std::string_view kLibraries = "libmpi libmpich libpmpi libopen liboshmem libnccl librccl";
  return std::ranges::any_of(frames, [&](const Frame* frame) { return is_of(*frame, kLibraries); });
}

bool is_at_file(std::span<const Frame* const> below) {
  return std::ranges::any_of(below, [](const Frame* frame) { return is_among(*frame, kFileOnlyFunctions); });
}

}  // namespace strait::analysis::causes
