// Watches a running job for hangs, from a helper of each launcher.
//
// While its rank communicates, a watch only reads the end of that rank's logs, four times in a timeout. A
// rank that has done no work for half the timeout leaves a mark in the recording. Of the ranks that have
// waited for the whole timeout, one becomes the judge, and only that one looks at the others: the job is at a
// standstill once all have left their marks.
#pragma once

#include "base/console.h"
#include "recording/launch/descendants.h"
#include "recording/launch/job_folder.h"
#include "recording/launch/spool.h"
#include "settings/settings.h"

namespace strait::job {

// As timeout(1) has it.
inline constexpr int kHungStatus = 124;

struct WatchedRank {
  const launch::JobFolder& folder;
  int64_t slots;  // of the job; 0 if that is not known
  const launch::Spool& spool;
  launch::Family family;
};

// Returns once it has said that the job hangs, or has ended the rank's processes.
void watch_for_hangs(const WatchedRank& rank, const settings::Settings& settings, const Console& console);

// Seconds from the program's start until the watch must begin; 0 if there is to be none.
double watch_delay_s(const settings::Settings& settings);

}  // namespace strait::job
