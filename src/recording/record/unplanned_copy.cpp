// Says so when an instrumented copy runs with none of its functions recorded. The probe that patches is
// loaded only if the launcher has seen a plan, so it cannot.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "recording/format/function_plan.h"
#include "recording/record/configuration.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

namespace plans = format::function_plan;

bool program_has_plan() {
  const int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  struct stat status {};
  plans::Trailer trailer{};
  const bool has_trailer = fstat(fd, &status) == 0 &&
                           pread(fd, &trailer, sizeof trailer, status.st_size - off_t{sizeof trailer}) > 0;
  close(fd);
  return has_trailer && trailer.magic == plans::kMagic;
}

[[gnu::constructor]] void warn_of_unplanned_copy() {
  if (configuration().log_folder[0] == '\0' || std::getenv(plans::kPathVariable) != nullptr) return;
  const Undisturbed undisturbed;
  const char* name = program_invocation_short_name;
  if (program_has_plan()) {
    give_notice("unplanned",
                "the functions of %s are not recorded, because the command does not name it. Use `strait "
                "instrument` in place of `strait run`.",
                name);
  } else if (std::string_view(name).ends_with(".inst")) {
    give_notice(
        "unplanned",
        "the functions of %s are not recorded, because it has no plan. It may have been stripped or cut "
        "short. Instrument the program again.",
        name);
  }
}

}  // namespace
}  // namespace strait::record
