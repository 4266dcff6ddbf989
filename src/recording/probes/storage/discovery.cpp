#include "recording/probes/storage/discovery.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/storage/sampler.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/ticker.h"

namespace strait::storage {
namespace {

constexpr const char* kTopic = "hipfile-missing";
constexpr const char* kSoname = "libhipfile.so.0";
constexpr int64_t kSearchPeriodNs = 250'000'000;

std::atomic<bool> in_use = false;
pid_t first_pid = 0;
bool has_hip = false;

const void* find_loaded(Library library) {
  return library == Library::kCuFile ? interpose::find_in_loaded("libcufile.so", "cuFileDriverOpen")
                                     : interpose::find_in_loaded("libhipfile.so", "hipFileGetVersion");
}

void start_what_is_loaded() {
  for (const Library library : format::storage::kLibraries) {
    const void* function = find_loaded(library);
    if (function != nullptr && !adopt(library, function).forwards) start_sampling(library);
  }
}

bool is_in(const char* folder) {
  std::array<char, PATH_MAX + 32> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", folder, kSoname);
  return access(path.data(), R_OK) == 0;
}

bool is_hipfile_installed() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return false;
  auto* search = static_cast<Dl_serinfo*>(record::allocate_pages(sizes.dls_size));
  if (search == nullptr) return false;
  *search = sizes;
  if (dlinfo(program, RTLD_DI_SERINFO, search) != 0) return false;
  const Dl_serpath* folders = search->dls_serpath;
  for (unsigned i = 0; i < search->dls_cnt; ++i) {
    if (is_in(folders[i].dls_name)) return true;
  }
  return is_in("/opt/rocm/lib");
}

// It ends after the programs that it started, and so knows whether any of them had a library.
bool is_the_command() {
  std::array<char, 48> link{};
  std::snprintf(link.data(), link.size(), "/proc/%d/exe", getppid());
  std::array<char, PATH_MAX> parent{};
  return readlink(link.data(), parent.data(), parent.size() - 1) > 0 &&
         std::string_view(parent.data()).ends_with("/strait");
}

[[gnu::constructor]] void look_at_start() {
  if (!gpu::options().storage_asked_for) return;
  const record::Undisturbed undisturbed;
  first_pid = getpid();
  start_what_is_loaded();
  has_hip = interpose::find_in_loaded("libamdhip64.so", "hipGetDevice") != nullptr;
  // A plug-in may bring the library later. Shells and other tools get no thread for that.
  if (!has_hip || in_use || !wants_counters()) return;
  record::repeat(kSearchPeriodNs, [](bool last) {
    // By the last run, a library that came later has been destroyed.
    if (!last && !in_use) start_what_is_loaded();
  });
}

[[gnu::destructor]] void explain_absence() {
  if (!gpu::options().storage_asked_for || in_use || getpid() != first_pid) return;
  const record::Undisturbed undisturbed;
  if (find_loaded(Library::kCuFile) != nullptr || find_loaded(Library::kHipFile) != nullptr) {
    note_library_in_use();
  } else if ((has_hip || is_the_command()) && !is_hipfile_installed() && record::claim_topic(kTopic)) {
    record::give_notice(
        "hipfile-absent",
        "hipFile telemetry unavailable: %s could not be loaded, and the program has no cuFile "
        "either. Install hipFile from ROCm 10.1 or later, or turn USE_HIPFILE off.",
        kSoname);
  }
}

}  // namespace

void note_library_in_use() {
  if (!in_use.exchange(true) && gpu::options().storage_asked_for) record::claim_topic(kTopic);
}

}  // namespace strait::storage
