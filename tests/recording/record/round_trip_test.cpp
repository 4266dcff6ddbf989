// What the recorder writes, the reader must give back: after a kill, in every mode.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <map>
#include <set>

#include "../../support/scratch_folder.h"
#include "base/text.h"
#include "reading/analysis/profile.h"
#include "reading/trace/process_reader.h"
#include "recording/format/probe_environment.h"
#include "recording/launch/packer.h"
#include "script.h"

namespace strait::script {
namespace {

constexpr int kCalls = 40'000;

struct Seen {
  std::string name;
  uint64_t site = 0;
  size_t depth = 0;
  Values values{};
  std::vector<Values> notes;
  int64_t error = 0;
  uint64_t empty_polls = 0;

  bool operator==(const Seen&) const = default;
};

// The calls that a reader should deliver, worked out without the recorder.
struct Model {
  std::vector<Seen> ended;
  std::vector<std::pair<Seen, bool>> open;  // and whether it has had a child

  void enter(const format::EventType& event_type, uintptr_t site, const Values& values) {
    if (!open.empty()) open.back().second = true;
    open.push_back({{event_type.name.data(), site, open.size(), values}, false});
  }
  void note(uintptr_t /*site*/, const Values& values) { open.back().first.notes.push_back(values); }
  void span(const std::string& name, const Values& values) {
    open.back().second = true;
    // Like the code outside any module, the unknown site is found at 2.
    ended.push_back({name, 2, 0, values});
  }
  void leave(int error) {
    ended.push_back(open.back().first);
    ended.back().error = error;
    open.pop_back();
  }
  void leave_empty() {
    const bool had_child = open.back().second;
    leave(0);
    if (!had_child) ended.back().empty_polls = 1;
  }
};

// Where a run of polls is split depends on the chunks, so runs are compared as counts by site.
std::vector<Seen> with_runs_merged(const std::vector<Seen>& calls) {
  std::vector<Seen> merged;
  std::map<std::pair<size_t, uint64_t>, Seen> run;
  for (const Seen& call : calls) {
    if (call.empty_polls != 0) {
      const auto [entry, is_new] = run.try_emplace({call.depth, call.site}, call);
      if (!is_new) entry->second.empty_polls += call.empty_polls;
      continue;
    }
    for (const auto& [key, polls] : run) merged.push_back(polls);
    run.clear();
    merged.push_back(call);
  }
  for (const auto& [key, polls] : run) merged.push_back(polls);
  return merged;
}

class RoundTrip : public testing::Test {
 protected:
  trace::Recording record(uint64_t seed, const std::string& variables, int64_t budget_bytes = 0) {
    model_ = {};
    Script(seed, model_).play(kCalls);
    const fs::path spool = folder_.path / "recording/rank-0.spool";
    fs::remove_all(spool);
    make_folders(spool);
    if (budget_bytes != 0) {
      write_file(spool / "budget", bytes_of(format::probe_environment::Budget{budget_bytes, 96 << 10}));
    }
    const int status =
        std::system(fmt::format("exec env _STRAIT_LOG_FOLDER={} {} {} {} {}", shell_word(spool.string()),
                                variables, shell_word(RECORD_SCRIPT), seed, kCalls)
                        .c_str());
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
    return trace::open_recording(folder_.path);
  }

  void expect_every_call(const trace::Recording& recording) {
    ASSERT_EQ(recording.processes.size(), 1U);
    ASSERT_GT(recording.processes[0].threads.at(0).chunks.size(), 6U);
    std::vector<Seen> returned;
    std::vector<Seen> open;
    int64_t last_end_ns = 0;
    trace::ProcessReader reader(recording.processes[0]);
    while (const trace::Call* call = reader.next()) {
      const auto three = [](const trace::Event& event) {
        return Values{event.values[0], event.values[1], event.values[2]};
      };
      // Code outside any module counts from base 2.
      Seen seen{recording.strings[call->function->name],
                recording.sites[call->site].address + 2,
                call->depth,
                three(*call),
                {},
                call->error,
                call->empty_polls ? call->count : 0};
      for (const trace::Event& note : call->notes) seen.notes.push_back(three(note));
      (call->returned() ? returned : open).push_back(seen);
      if (call->function->is_span) continue;
      ASSERT_GE(call->end_ns, std::max(call->start_ns, last_end_ns));
      ASSERT_TRUE(call->depth == 0 || call->ancestors().back().start_ns < call->start_ns);
      last_end_ns = call->end_ns;
    }
    EXPECT_EQ(reader.state().damaged_chunks, 0U);
    EXPECT_LT(returned.size(), model_.ended.size()) << "no poll was folded";
    EXPECT_TRUE(with_runs_merged(returned) == with_runs_merged(model_.ended));
    EXPECT_TRUE(open == (std::vector<Seen>{{"poll", 0x1001, 1}, {"send", 0x1000, 0, {42, 3, 1}}}));
  }

  ScratchFolder folder_;
  Model model_;
};

TEST_F(RoundTrip, GivesBackEveryCall) {
  for (uint64_t seed = 1; seed <= 5; ++seed) expect_every_call(record(seed, ""));
}

TEST_F(RoundTrip, GivesBackSpansWithTheirNamesAndTimes) {
  // On this clock a tick is a nanosecond.
  const trace::Recording recording = record(kFirstSeedWithSpans, "_STRAIT_CLOCK=system");
  expect_every_call(recording);
  std::set<int64_t> origins_ns;
  trace::ProcessReader reader(recording.processes.at(0));
  while (const trace::Call* call = reader.next()) {
    if (!call->function->is_span) continue;
    origins_ns.insert(call->start_ns - call->values[1]);
    ASSERT_EQ(call->time_ns(), call->values[2]);
  }
  EXPECT_EQ(origins_ns.size(), 1U);
}

TEST_F(RoundTrip, FollowsALogThatIsPackedWhileItIsRead) {
  const trace::Recording recording = record(8, "");
  const fs::path spool_path = recording.processes.at(0).files.at(0).parent_path();
  write_file(spool_path / "origin", "0 .");
  const std::optional<launch::Spool> spool = launch::Spool::adopt(spool_path, false);
  ASSERT_TRUE(spool && launch::Packer(*spool, spool->recording()).finish());
  ASSERT_FALSE(path_exists(recording.processes[0].files[0]));
  expect_every_call(recording);
}

TEST_F(RoundTrip, FollowsAChunkFromTheSpoolToTheTail) {
  const trace::Recording recording = record(9, "");
  const fs::path spool_path = recording.processes.at(0).files.at(0).parent_path();
  write_file(spool_path / "origin", "0 .");
  const std::optional<launch::Spool> spool = launch::Spool::adopt(spool_path, false);
  ASSERT_TRUE(spool);
  launch::Packer(*spool, spool->recording()).flush();
  // As if the rest had been freed too: the file is still there, and reads as zeros.
  const uintmax_t size = fs::file_size(recording.processes[0].files[0]);
  fs::resize_file(recording.processes[0].files[0], 0);
  fs::resize_file(recording.processes[0].files[0], size);
  expect_every_call(recording);
}

TEST_F(RoundTrip, WorksOnTheSystemClock) {
  const trace::Recording recording = record(6, "_STRAIT_CLOCK=system");
  EXPECT_EQ(recording.processes.at(0).timebase.duration_ns(1'000'000'000), 1'000'000'000);
  expect_every_call(recording);
}

TEST_F(RoundTrip, WorksWhileMeasuringUsage) { expect_every_call(record(7, "_STRAIT_MEASURE_USAGE=1")); }

TEST_F(RoundTrip, TotalsStayExactWhereverRoomRunsOut) {
  for (int64_t kib = 120; kib < 400; kib += 12) {
    const trace::Recording recording = record(static_cast<uint64_t>(kib), "", kib << 10);
    std::map<std::string, std::array<uint64_t, 3>> expected;
    std::map<int64_t, std::pair<uint64_t, uint64_t>> expected_traffic;
    for (const Seen& call : model_.ended) {
      auto& [count, sent, received] = expected[call.name];
      ++count;
      for (const Values& note : call.notes) received += note[2];
      if (call.error != 0 || call.name != "send") continue;
      sent += call.values[2];
      if (call.values[1] < 0) continue;
      ++expected_traffic[call.values[1]].first;
      expected_traffic[call.values[1]].second += call.values[2];
    }

    const analysis::Profile profile = analysis::make_profile(recording);
    std::map<std::string, std::array<uint64_t, 3>> found;
    for (const auto& [key, t] : profile.ranks.at(0).functions) {
      found[recording.strings[key.name]] = {t.count, t.bytes_sent, t.bytes_received};
    }
    std::map<int64_t, std::pair<uint64_t, uint64_t>> found_traffic;
    for (const analysis::Traffic& pair : profile.traffic) {
      found_traffic[pair.to] = {pair.messages, pair.bytes};
    }
    EXPECT_EQ(found, expected) << kib;
    EXPECT_EQ(found_traffic, expected_traffic) << kib;
    EXPECT_GT(profile.dropped, 0U);
    EXPECT_LE(fs::file_size(recording.processes[0].files.at(0)), static_cast<uint64_t>(kib) << 10U);
  }
}

}  // namespace
}  // namespace strait::script
