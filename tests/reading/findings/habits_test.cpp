// The rules that the examples do not reach, on calls and habits that are made up.
#include "reading/analysis/habits/habits.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "reading/analysis/habits/messaging.h"
#include "recording/format/mpi_fields.h"
#include "recording/format/storage_event_types.h"

namespace strait::analysis {
namespace {

using Kind = Habit::Kind;
constexpr int64_t kUs = 1'000;
constexpr int64_t kMs = 1'000'000;

trace::Function function_of(std::span<const format::Field> fields) {
  trace::Function function{};
  for (size_t i = 0; i < fields.size(); ++i) function.at.add(fields[i].kind, i);
  function.has_volume = has_volume(function.at);
  return function;
}

// One thread's calls, each after a pause.
class Calls : public testing::Test {
 protected:
  void send(int64_t pause_ns, int64_t peer, int64_t bytes = 8, int64_t time_ns = kUs) {
    trace::Call call;
    call.function = &send_;
    call.values = {0, peer, 0, 0, bytes};
    add(call, pause_ns, time_ns);
  }

  void receive(int64_t peer) {
    const trace::Event note{&received_, {peer, 0, 8}};
    trace::Call call;
    call.function = &plain_;
    call.notes = {&note, 1};
    add(call, 0, kUs);
  }

  void poll(uint64_t count, int64_t inside_ns, int64_t span_ns) {
    trace::Call call;
    call.function = &plain_;
    call.empty_polls = true;
    call.count = count;
    call.span_ns = span_ns;
    add(call, 1, inside_ns);
    now_ns_ += span_ns - inside_ns;
  }

  std::vector<Habit> found(Kind kind, bool is_main_thread = true) {
    std::vector<Habit> habits;
    messaging_.finish(habits, is_main_thread);
    std::erase_if(habits, [&](const Habit& habit) { return habit.kind != kind; });
    return habits;
  }

 private:
  void add(trace::Call& call, int64_t pause_ns, int64_t time_ns) {
    call.start_ns = now_ns_ + pause_ns;
    call.end_ns = now_ns_ = call.start_ns + time_ns;
    messaging_.add(call, Activity::kMessage);
  }

  const trace::Function send_ = function_of(format::mpi::field::kSend);
  const trace::Function received_ = function_of(format::mpi::field::kReceivedNow);
  const trace::Function plain_{};
  Messaging messaging_;
  int64_t now_ns_ = 0;
};

TEST_F(Calls, AllButOneMessageOfABurstCouldBeSaved) {
  for (int i = 0; i < 200; ++i) send(i == 100 ? kMs : 0, 1);
  const std::vector<Habit> sends = found(Kind::kSmallSends);
  ASSERT_EQ(sends.size(), 1U);
  EXPECT_EQ(sends[0].groups, 2U);
  EXPECT_EQ((sends[0].time_ns + kUs / 2) / kUs, 198);
}

TEST_F(Calls, OneMessageToEachNeighbourIsNoBurst) {
  for (int i = 0; i < 2600; ++i) send(i % 26 == 0 ? kMs : 0, i % 26);
  EXPECT_TRUE(found(Kind::kSmallSends).empty());
}

TEST_F(Calls, LargeMessagesAreNoBurst) {
  for (int i = 0; i < 100; ++i) send(0, 1, kSmallMessageBytes + 1);
  EXPECT_TRUE(found(Kind::kSmallSends).empty());
}

TEST_F(Calls, AnswersCannotBePacked) {
  for (int i = 0; i < 100; ++i) {
    receive(1);
    send(5 * kUs, 1);
  }
  EXPECT_TRUE(found(Kind::kSmallSends).empty());
}

TEST_F(Calls, AWaitWithinABurstIsNotItsCost) {
  for (int i = 0; i < 100; ++i) send(0, 1, 8, i == 50 ? 100 * kMs : kUs);
  EXPECT_EQ((found(Kind::kSmallSends).at(0).time_ns + kUs / 2) / kUs, 98);
}

TEST_F(Calls, WorkBetweenPollsIsNotTheirCost) {
  poll(1000, 200 * kUs, 100 * kMs);
  receive(3);
  const Habit polls = found(Kind::kPolls).at(0);
  EXPECT_EQ(polls.time_ns, 200 * kUs + 1000 * kLoopNs);
  EXPECT_EQ(polls.peer, 3);
}

TEST_F(Calls, AFewPollsKeepATransferMoving) {
  poll(3, 10 * kMs, 10 * kMs);
  EXPECT_TRUE(found(Kind::kPolls).empty());
}

TEST_F(Calls, AProgressThreadMayPoll) {
  poll(1000, 10 * kMs, 10 * kMs);
  EXPECT_TRUE(found(Kind::kPolls, false).empty());
}

// The findings of habits at one site, in a run of four ranks and one second.
std::vector<Finding> explain(std::vector<Habit> habits, const std::vector<ChargedWait>& waits = {}) {
  for (Habit& habit : habits) {
    habit.site = 1;
    habit.run_ns = 1000 * kMs;
    habit.count = habit.groups = 1;
  }
  const trace::Recording recording;
  Profile profile;
  profile.ranks.resize(4);
  const std::vector<trace::Location> locations(2);
  return explain_habits({recording, profile, locations}, habits, waits);
}

TEST(Costs, LittleIsNoFinding) {
  EXPECT_TRUE(explain({{.kind = Kind::kPolls, .time_ns = 29 * kMs}}).empty());
  EXPECT_EQ(explain({{.kind = Kind::kPolls, .time_ns = 31 * kMs}}).size(), 1U);
}

TEST(Costs, NoRankIsNamedWhenAllDoAlike) {
  std::vector<Habit> habits(4, {.kind = Kind::kPolls, .time_ns = 100 * kMs});
  for (int rank = 0; rank < 4; ++rank) habits[rank].rank = rank;
  EXPECT_EQ(explain(habits).at(0).rank, -1);
  habits[2].time_ns = 300 * kMs;
  const Finding finding = explain(habits).at(0);
  EXPECT_EQ(finding.rank, 2);
  EXPECT_EQ(finding.cost_ns, 600 * kMs);
}

TEST(Costs, PackingDoesNotSpeedUpTheSendersWork) {
  const Finding finding =
      explain({{.kind = Kind::kSmallSends, .rank = 1, .peer = 0, .time_ns = 50 * kMs, .other_ns = 400 * kMs},
               {.kind = Kind::kSmallReceives, .rank = 0, .peer = 1, .time_ns = 450 * kMs}})
          .at(0);
  EXPECT_EQ(finding.rank, 1);
  EXPECT_EQ(finding.cost_ns, 100 * kMs);
}

TEST(Costs, AWaitForALateRankIsNotAlsoExposed) {
  const std::vector<Habit> habits{{.kind = Kind::kBusyGpu, .time_ns = 500 * kMs},
                                  {.kind = Kind::kExposedCalls, .time_ns = 300 * kMs}};
  EXPECT_EQ(explain(habits, {{0, 1, 200 * kMs}, {1, 1, 50 * kMs}}).at(0).cost_ns, 100 * kMs);
  EXPECT_TRUE(explain(habits, {{0, 1, 300 * kMs}}).empty());
}

TEST(Costs, OverlapNeedsWorkToHideBehind) {
  const std::vector<Habit> habits{{.kind = Kind::kBusyGpu, .time_ns = 100 * kMs},
                                  {.kind = Kind::kExposedCalls, .time_ns = 800 * kMs}};
  EXPECT_EQ(explain(habits).at(0).cost_ns, 100 * kMs);
}

TEST(Costs, TheQuickestRankShowsACollectivesTransfer) {
  const std::vector<Habit> habits{{.kind = Kind::kBusyGpu, .rank = 0, .time_ns = 500 * kMs},
                                  {.kind = Kind::kBusyGpu, .rank = 1, .time_ns = 900 * kMs},
                                  {.kind = Kind::kExposedKernels, .rank = 0, .time_ns = 460 * kMs},
                                  {.kind = Kind::kExposedKernels, .rank = 1, .time_ns = 60 * kMs}};
  EXPECT_EQ(explain(habits).at(0).cost_ns, 120 * kMs);
}

TEST(Costs, AFallbackWithNothingToCompareIsAGuess) {
  Habit slow{
      .kind = Kind::kFallbacks, .size_bits = 20, .time_ns = 400 * kMs, .other_ns = 400 * kMs, .bytes = 1000};
  slow.reasons = bit(format::storage::kNoDriver);
  EXPECT_TRUE(explain({slow}).empty());
  slow.certain_reasons = slow.reasons;
  const Habit tiny{.kind = Kind::kDirectIo, .size_bits = 12, .other_ns = kMs, .bytes = 1000};
  const Finding finding = explain({slow, tiny}).at(0);
  EXPECT_EQ(finding.cost_ns, 200 * kMs);
  EXPECT_NE(finding.evidence.at(0).find("a guess"), std::string::npos);
  EXPECT_NE(finding.advice.find("nvidia-fs"), std::string::npos);
}

TEST(Costs, AFallbackThatIsNoSlowerCostsNothing) {
  const Habit slow{.kind = Kind::kFallbacks,
                   .reasons = 1,
                   .certain_reasons = 1,
                   .time_ns = 400 * kMs,
                   .other_ns = 400 * kMs,
                   .bytes = 1000};
  EXPECT_TRUE(explain({slow, {.kind = Kind::kDirectIo, .other_ns = 500 * kMs, .bytes = 1000}}).empty());
}

}  // namespace
}  // namespace strait::analysis
