#include "job/hang_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/units.h"
#include "job/hang_report.h"
#include "job/own_activity.h"
#include "reading/trace/process_ends.h"

namespace strait::job {
namespace {

using settings::Key;

constexpr int64_t kSecondNs = 1'000'000'000;
constexpr std::string_view kJudgeTopic = "judge";

int64_t setting_ns(const settings::Settings& settings, Key key) {
  constexpr double kLongestSeconds = 1e8;
  return static_cast<int64_t>(std::clamp(settings.number(key), 0.0, kLongestSeconds) * kSecondNs);
}

void sleep_for(int64_t duration_ns) {
  const timespec time{duration_ns / kSecondNs, duration_ns % kSecondNs};
  nanosleep(&time, nullptr);
}

class HangWatch {
 public:
  HangWatch(const WatchedRank& rank, const settings::Settings& settings, const Console& console)
      : rank_(rank),
        recording_(rank.folder.recording()),
        activity_(rank.spool, rank.family, std::max(setting_ns(settings, Key::kHangTimeout) / 4, kSecondNs)),
        timeout_ns_(setting_ns(settings, Key::kHangTimeout)),
        period_ns_(std::clamp(timeout_ns_ / 20, kSecondNs / 20, 2 * kSecondNs)),
        copy_lag_ns_(rank.spool.is_in_recording() ? 0 : setting_ns(settings, Key::kFlushInterval)),
        check_{rank.folder.path(), timeout_ns_, false, settings.text(Key::kOnHang) == "abort", console} {
    // Any rank may become the judge, and speaks for the job then.
    check_.console.silenced = false;
  }

  void run() {
    while (!(is_marked_ && check_.aborts && launch::has_been_said(recording_, launch::kAbortTopic))) {
      if (!look()) continue;
      if (!check_.aborts) return;
      launch::is_first_to_say(recording_, launch::kAbortTopic, true);
      break;
    }
    // The program comes last, because the launcher ends this helper as soon as that has gone.
    const std::vector<pid_t> running = rank_.family.list_descendants();
    std::for_each(running.rbegin(), running.rend(), [](pid_t pid) { kill(pid, SIGTERM); });
    rank_.family.await_or_kill();
  }

 private:
  [[nodiscard]] bool is_idle() const { return unix_time_ns() - activity_.worked_ns() >= timeout_ns_ / 2; }

  // Beyond the timeout and the time that the other nodes take to copy their logs; negative before that.
  [[nodiscard]] int64_t overdue_ns() const {
    const int64_t now_ns = unix_time_ns();
    return now_ns - activity_.waiting_since_ns().value_or(now_ns) - timeout_ns_ -
           std::min(copy_lag_ns_, 4 * kSecondNs);
  }

  // True once the job is known to hang.
  bool look() {
    const int64_t age_ns = unix_time_ns() - activity_.logs_read_ns();
    const bool is_about_to_act = (is_idle() && !is_marked_) || (overdue_ns() >= 0 && !is_overdue_);
    if (age_ns >= timeout_ns_ / 4 || is_about_to_act) activity_.read_logs();
    const bool is_quiet = activity_.logs_read_ns() - activity_.progress_ns() >= timeout_ns_ / 16;
    if (is_quiet) {
      activity_.read_threads();
    } else {
      activity_.forget_threads();
    }
    mark(is_idle());
    is_overdue_ = overdue_ns() >= 0;
    if (is_overdue_ && judge()) return true;
    if (!is_overdue_) stop_judging();
    // Of a node's workers, one may wait while another makes calls.
    sleep_for(is_quiet ? period_ns_
                       : std::clamp(-overdue_ns(), period_ns_, std::max(period_ns_, timeout_ns_ / 4)));
    return false;
  }

  [[nodiscard]] fs::path file_of(int64_t slot, const char* suffix) const {
    return recording_ / format::rank_file(slot, suffix);
  }

  void mark(bool is_idle) {
    if (is_idle == std::exchange(is_marked_, is_idle)) return;
    const fs::path path = file_of(rank_.spool.slot(), launch::kIdleSuffix);
    if (is_idle) {
      File::try_open(path, O_WRONLY | O_CREAT);
    } else {
      unlink(path.c_str());
    }
  }

  // It goes on from the rank that was working the last time, so a long wait costs the job one look-up a
  // period.
  [[nodiscard]] bool are_all_idle() {
    const int64_t slots = rank_.slots != 0 ? rank_.slots : rank_.folder.count_slots();
    for (int64_t checked = 0; checked < slots; ++checked, next_slot_ = (next_slot_ + 1) % slots) {
      if (!path_exists(file_of(next_slot_, launch::kIdleSuffix)) &&
          !path_exists(file_of(next_slot_, format::kEndSuffix)) &&
          !trace::is_launcher_lost(rank_.folder.path(), next_slot_, 2 * copy_lag_ns_)) {
        return false;
      }
    }
    return true;
  }

  bool judge() {
    const int64_t now_ns = unix_time_ns();
    if (!is_judge_) {
      if (now_ns < next_try_ns_) return false;
      next_try_ns_ = now_ns + timeout_ns_ / 4;
      is_judge_ = launch::is_first_to_say(recording_, kJudgeTopic, false);
      if (!is_judge_) return false;
    }
    check_.is_at_standstill = are_all_idle();
    if (check_.is_at_standstill) {
      if (now_ns < next_reading_ns_) return false;
      next_reading_ns_ = now_ns + (timeout_ns_ / 2 << std::min(readings_++, 4));
    } else {
      // The last rank may be about to leave its mark.
      constexpr int64_t kPatienceNs = 2 * kSecondNs;
      if (overdue_ns() < kPatienceNs || std::exchange(has_read_long_wait_, true) ||
          launch::has_been_said(recording_, kLongWaitTopic)) {
        return false;
      }
    }
    check_.waited_ns = now_ns - activity_.waiting_since_ns().value_or(now_ns);
    return report_hang(check_);
  }

  void stop_judging() {
    if (std::exchange(is_judge_, false)) launch::forget_topic(recording_, kJudgeTopic);
    next_try_ns_ = next_reading_ns_ = readings_ = 0;
    has_read_long_wait_ = false;
  }

  const WatchedRank& rank_;
  fs::path recording_;
  OwnActivity activity_;
  int64_t timeout_ns_;
  int64_t period_ns_;
  int64_t copy_lag_ns_;
  HangCheck check_;
  bool is_marked_ = false;
  bool is_overdue_ = false;
  // The rest are for the judge.
  bool is_judge_ = false;
  int64_t next_try_ns_ = 0;
  int64_t next_slot_ = 0;
  int64_t next_reading_ns_ = 0;  // a standstill that the logs do not explain is read ever less often
  int readings_ = 0;
  bool has_read_long_wait_ = false;
};

}  // namespace

double watch_delay_s(const settings::Settings& settings) {
  return static_cast<double>(setting_ns(settings, Key::kHangTimeout)) / kSecondNs / 4;
}

void watch_for_hangs(const WatchedRank& rank, const settings::Settings& settings, const Console& console) {
  try {
    HangWatch(rank, settings, console).run();
  } catch (const Error& error) {
    console.info(1, std::string("no longer watching for hangs: ") + error.what());
  }
}

}  // namespace strait::job
