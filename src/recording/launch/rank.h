// This folder is the launcher: it finds a rank's job and folder, loads the probes into its program and keeps
// its logs. layers.h says how to add a layer.
//
// Records one rank: prepares its spool, runs its program and moves its logs into the recording.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/console.h"
#include "base/files.h"
#include "recording/format/manifest.h"
#include "recording/launch/descendants.h"
#include "recording/launch/layers.h"
#include "recording/launch/placement.h"
#include "recording/launch/spool.h"
#include "recording/launch/supervisor.h"
#include "settings/rank_filter.h"

namespace strait::launch {

struct RankPlan {
  Command command;
  Placement placement;
  LayerSetup layers;
  settings::RankList recorded;  // the ranks that will leave an end marker
  // The rank filters, for the workers that the program may start, and the variable that they go by if not
  // RANK.
  settings::RankList recorded_workers;
  settings::RankList printing_workers;
  std::string rank_variable;
  uint64_t budget_bytes = 0;  // 0: no cap
  // Runs in a helper process once the program has run that long, so a short job never pays for it.
  std::function<void(const Spool&, const Family&)> watch;
  double watch_delay_s = 0;
};

struct RankResult {
  format::RankEnd end;
  int64_t pid = 0;
  bool interrupted = false;
  std::vector<std::string> logs;  // their ids
};

// Throws Error only before the program has started. Later failures are reported, and the program runs on.
RankResult record_rank(const RankPlan& plan, const fs::path& recording, const settings::Settings& settings,
                       const Console& console);

// Runs a rank that the filter excludes, and leaves a marker, for when the other ranks cannot work that out.
RankResult skip_rank(const RankPlan& plan, const fs::path& recording);

// For a rank that cannot be recorded: marks it as ended with its log missing, so that the others still merge.
void give_up_rank(const RankPlan& plan, const fs::path& recording);

}  // namespace strait::launch
