// What <strait/regions.h> calls. Programs are built against these names, so they never change.
#include "recording/record/regions.h"

namespace {

using strait::format::kFirstFunctionEventType;
using strait::format::kRegionEventType;

constexpr strait::format::EventType kRegion = strait::format::make_event_type(
    kFirstFunctionEventType + 1, "region", "region",
    {strait::format::Paradigm::kProgram, strait::format::Operation::kRange}, {}, kRegionEventType, "user");

[[gnu::tls_model("initial-exec")]] constinit thread_local strait::record::RegionStack regions{};

// False in a signal handler that interrupted the recorder, at a region's begin and at its end alike.
bool can_record() {
  const strait::record::ThreadLog* log = strait::record::ThreadLog::existing();
  return log == nullptr || !log->is_being_written();
}

}  // namespace

extern "C" {

void strait_hook_region_begin(const char* name) {
  if (can_record()) regions.push(kRegion, name != nullptr ? name : "");
}

void strait_hook_region_end() {
  if (can_record()) regions.pop();
}

void strait_hook_pause() { strait::record::set_paused(true); }
void strait_hook_resume() { strait::record::set_paused(false); }
}
