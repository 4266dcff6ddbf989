// The rules that the examples do not reach, on calls and tallies that are made up.
#include "reading/analysis/findings/findings.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/gpu_waits.h"
#include "reading/analysis/findings/idle_ledger.h"
#include "reading/analysis/waits/blame.h"
#include "recording/format/mpi_fields.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using format::FieldRole;
using format::Operation;
using format::Paradigm;
constexpr int64_t kUs = 1'000;
constexpr int64_t kMs = 1'000'000;

trace::Function function_of(format::Meaning meaning, std::span<const format::Field> fields = {},
                            bool is_span = false) {
  trace::Function function{.name = trace::kAnyWord, .is_span = is_span, .meaning = meaning};
  for (size_t i = 0; i < fields.size(); ++i) {
    function.at.add(fields[i].kind, i);
    function.at.add(fields[i].role, i);
  }
  function.has_volume = has_volume(function.at);
  return function;
}

constexpr auto kKernelFields =
    std::to_array<format::Field>({{"", FieldKind::kStream}, {"", FieldKind::kGridX}});
constexpr auto kReadFields =
    std::to_array<format::Field>({{"", FieldKind::kNumber, FieldRole::kFallbackReasons},
                                  {"", FieldKind::kNumber, FieldRole::kCertainReasons}});
constexpr auto kBytesFields = std::to_array<format::Field>({{"", FieldKind::kBytesRead}});

// One thread's calls, each after a pause, for the consumer of one detector.
class Calls {
 public:
  explicit Calls(const Detector& detector, bool is_main_thread = true)
      : process_{.pid = 1, .threads = {{is_main_thread ? 1U : 2U}}, .functions = {&kernel_, &test_}},
        consumer_(detector.make_consumer(pass_)) {}

  void send(int64_t pause_ns, int64_t peer, int64_t bytes = 8, int64_t time_ns = kUs) {
    add({{&send_, {0, peer, 0, 0, bytes}}}, 1, pause_ns, time_ns);
  }

  void receive(int64_t peer) {
    const trace::Event note{&received_, {peer, 0, 8}};
    trace::Call call{{&test_}};
    call.notes = {&note, 1};
    add(call, 2, 0, kUs);
  }

  void poll(uint64_t count, int64_t inside_ns, int64_t span_ns) {
    trace::Call call{{&test_}};
    call.empty_polls = true;
    call.count = count;
    call.span_ns = span_ns;
    add(call, 2, 1, inside_ns);
    now_ns += span_ns - inside_ns;
  }

  void read(int64_t bytes, int64_t time_ns, int64_t reasons = 0, int64_t certain_reasons = 0) {
    const trace::Event note{&bytes_, {bytes}};
    trace::Call call{{&read_, {reasons, certain_reasons}}};
    call.notes = {&note, 1};
    add(call, 3, 0, time_ns);
  }

  // It is logged now, whenever it ran.
  void kernel(int64_t start_ns, int64_t end_ns) {
    trace::Call span{{&kernel_}};
    span.start_ns = start_ns;
    span.end_ns = end_ns;
    consumer_->add(span);
  }

  std::vector<Tally> tallies() {
    Profile profile;
    std::vector<Tally> tallies;
    consumer_->finish({});
    consumer_->merge({profile, rank, tallies});
    return tallies;
  }

  [[nodiscard]] size_t entries() const { return consumer_->entries(); }

  // Once the tallies have been taken.
  [[nodiscard]] int64_t idle_ns() const {
    IdlePeriod sum;
    for (const HostWork& work : rank.gpu.idleness.begin()->second.works) {
      for (const auto& [wait, periods] : work.periods) {
        for (const IdlePeriod& period : periods) merge(sum, period);
      }
    }
    return sum.idle_ns;
  }

  int64_t now_ns = 0;
  RankProfile rank;

 private:
  void add(trace::Call call, uint32_t point, int64_t pause_ns, int64_t time_ns) {
    call.point = point;
    call.start_ns = now_ns + pause_ns;
    call.end_ns = now_ns = call.start_ns + time_ns;
    if (consumer_->wants(*call.function)) consumer_->add(call);
  }

  const trace::Function send_ =
      function_of({Paradigm::kMessagePassing, Operation::kSend}, format::mpi::field::kSend);
  const trace::Function test_ = function_of({Paradigm::kMessagePassing, Operation::kTest});
  const trace::Function received_ = function_of({}, format::mpi::field::kReceivedNow);
  const trace::Function read_ = function_of({Paradigm::kStorage, Operation::kRead}, kReadFields);
  const trace::Function bytes_ = function_of({}, kBytesFields);
  const trace::Function kernel_ = function_of({Paradigm::kGpu, Operation::kKernel}, kKernelFields, true);
  const trace::Recording recording_;
  const trace::Process process_;
  Pass pass_{recording_, process_};
  std::unique_ptr<Consumer> consumer_;
};

TEST(Bursts, AllButOneMessageCouldBeSaved) {
  Calls calls(kSmallMessages);
  for (int i = 0; i < 200; ++i) calls.send(i == 100 ? kMs : 0, 1);
  const std::vector<Tally> sends = calls.tallies();
  ASSERT_EQ(sends.size(), 1U);
  EXPECT_EQ(sends[0].groups, 2U);
  EXPECT_EQ((sends[0].time_ns + kUs / 2) / kUs, 198);
}

TEST(Bursts, OneMessageToEachNeighbourIsNone) {
  Calls calls(kSmallMessages);
  for (int i = 0; i < 2600; ++i) calls.send(i % 26 == 0 ? kMs : 0, i % 26);
  EXPECT_TRUE(calls.tallies().empty());
}

TEST(Bursts, LargeMessagesAreNone) {
  Calls calls(kSmallMessages);
  for (int i = 0; i < 100; ++i) calls.send(0, 1, kSmallMessageBytes + 1);
  EXPECT_TRUE(calls.tallies().empty());
}

TEST(Bursts, AnswersCannotBePacked) {
  Calls calls(kSmallMessages);
  for (int i = 0; i < 100; ++i) {
    calls.receive(1);
    calls.send(5 * kUs, 1);
  }
  EXPECT_TRUE(calls.tallies().empty());
}

TEST(Bursts, AWaitWithinOneIsNotItsCost) {
  Calls calls(kSmallMessages);
  for (int i = 0; i < 100; ++i) calls.send(0, 1, 8, i == 50 ? 100 * kMs : kUs);
  EXPECT_EQ((calls.tallies().at(0).time_ns + kUs / 2) / kUs, 98);
}

TEST(Polls, WorkBetweenThemIsNotTheirCost) {
  Calls calls(kBusyPolling);
  calls.poll(1000, 200 * kUs, 100 * kMs);
  calls.receive(3);
  const Tally polls = calls.tallies().at(0);
  EXPECT_EQ(polls.time_ns, 200 * kUs + 1000 * kLoopNs);
  EXPECT_EQ(polls.peer, 3);
}

TEST(Polls, AFewKeepATransferMoving) {
  Calls calls(kBusyPolling);
  calls.poll(3, 10 * kMs, 10 * kMs);
  EXPECT_TRUE(calls.tallies().empty());
}

TEST(Polls, AProgressThreadMayPoll) {
  Calls calls(kBusyPolling, false);
  calls.poll(1000, 10 * kMs, 10 * kMs);
  EXPECT_TRUE(calls.tallies().empty());
}

int64_t time_of(const std::vector<Tally>& tallies, GpuTallyKind kind) {
  int64_t time_ns = 0;
  for (const Tally& tally : tallies) time_ns += tally.kind == kind ? tally.time_ns : 0;
  return time_ns;
}

// Far more than are held while the GPU's work is not known. Each has 1 us of work and then a send of 3 us.
constexpr int64_t kManySteps = 1'000'000;
constexpr int64_t kStepNs = 4 * kUs;
constexpr size_t kMostEntries = 200'000;

TEST(GpuWaits, ALongGapIsSharedExactlyInLittleMemory) {
  Calls calls(kGpuIdle);
  calls.now_ns = kMs;
  calls.kernel(0, kMs);
  for (int64_t i = 0; i < kManySteps; ++i) calls.send(kUs, 1, 8, 3 * kUs);
  EXPECT_LT(calls.entries(), kMostEntries);
  calls.kernel(calls.now_ns, calls.now_ns + kMs);
  const std::vector<Tally> tallies = calls.tallies();
  EXPECT_EQ(calls.idle_ns(), kManySteps * kUs);
  EXPECT_EQ(time_of(tallies, kExposedCalls), kManySteps * 3 * kUs);
}

// The GPU works during every send, and waits for the host's own work.
std::vector<Tally> overlap_sends(Calls& calls, int64_t steps_late) {
  constexpr int64_t kWorkNs = 5 * kUs;
  constexpr int64_t kLongStepNs = kWorkNs + kStepNs;
  for (int64_t step = 0; step < kManySteps + steps_late; ++step) {
    if (step < kManySteps) calls.send(kWorkNs, 1, 8, kStepNs);
    const int64_t logged = step - steps_late;
    if (logged >= 0) calls.kernel(logged * kLongStepNs + kWorkNs, (logged + 1) * kLongStepNs);
  }
  EXPECT_LT(calls.entries(), kMostEntries);
  return calls.tallies();
}

TEST(GpuWaits, WorkMayBeLoggedLongAfterItRan) {
  Calls calls(kGpuIdle);
  const std::vector<Tally> tallies = overlap_sends(calls, 100'000);
  EXPECT_EQ(calls.idle_ns(), (kManySteps - 1) * 5 * kUs);
  EXPECT_EQ(time_of(tallies, kExposedCalls), 0);
}

TEST(GpuWaits, WorkThatComesTooLateBlamesNoCall) {
  Calls calls(kGpuIdle);
  const std::vector<Tally> tallies = overlap_sends(calls, kManySteps);
  EXPECT_GT(calls.idle_ns(), 100'000 * 5 * kUs);
  EXPECT_EQ(time_of(tallies, kExposedCalls), 0);
}

// The host's stretches one after another, each with its length and the GPU's idle time in it.
class Stretches {
 public:
  void add(uint32_t number, Doing::Kind kind, int64_t time_ns, int64_t idle_ns) {
    ledger_.add({number, kind}, now_ns_, now_ns_ + time_ns, idle_ns);
    now_ns_ += time_ns;
  }

  [[nodiscard]] IdlePeriod owed_to(uint32_t work) const {
    IdlePeriod sum;
    for (const auto& [key, account] : ledger_.accounts()) {
      EXPECT_LE(account.periods.size(), 64U);
      for (const IdlePeriod& period : account.periods) merge(sum, key.first == work ? period : IdlePeriod{});
    }
    return sum;
  }

 private:
  IdleLedger ledger_;
  int64_t now_ns_ = 0;
};

constexpr uint32_t kLoading = 1;
constexpr uint32_t kCall = 7;

TEST(IdleLedger, WorkOwesTheGapsAfterItUpToItsOwnLength) {
  Stretches host;
  for (int step = 0; step < 1000; ++step) {
    host.add(kLoading, Doing::Kind::kWorking, 10 * kMs, 4 * kMs);
    host.add(kCall, Doing::Kind::kLaunching, 20 * kMs, 9 * kMs);
  }
  EXPECT_EQ(host.owed_to(kLoading).idle_ns, 1000 * 10 * kMs);
  EXPECT_EQ(host.owed_to(IdleLedger::kLaunches).idle_ns, 1000 * 3 * kMs);
}

TEST(IdleLedger, WorkBeforeAWaitOwesNothingAfterIt) {
  Stretches host;
  host.add(kLoading, Doing::Kind::kWorking, 10 * kMs, 0);
  host.add(kCall, Doing::Kind::kWaiting, 5 * kMs, 0);
  host.add(kCall, Doing::Kind::kLaunching, 20 * kMs, 9 * kMs);
  EXPECT_EQ(host.owed_to(kLoading).idle_ns, 0);
  EXPECT_EQ(host.owed_to(IdleLedger::kLaunches).idle_ns, 9 * kMs);
  EXPECT_EQ(host.owed_to(IdleLedger::kLaunches).hidden_ns, 5 * kMs);
}

TEST(IdleLedger, AWaitForAGpuThatHadFinishedHidesNothing) {
  Stretches host;
  host.add(kCall, Doing::Kind::kWaiting, 5 * kUs, 5 * kUs);
  host.add(kCall, Doing::Kind::kLaunching, 20 * kMs, 9 * kMs);
  EXPECT_EQ(host.owed_to(IdleLedger::kLaunches).hidden_ns, 0);
}

TEST(IdleLedger, OldWorkOwesNothing) {
  Stretches host;
  host.add(kLoading, Doing::Kind::kWorking, 10 * kMs, 0);
  host.add(kCall, Doing::Kind::kLaunching, 2000 * kMs, 0);
  host.add(kCall, Doing::Kind::kLaunching, 20 * kMs, 9 * kMs);
  EXPECT_EQ(host.owed_to(kLoading).idle_ns, 0);
}

// The findings of tallies at one site, in a run of four ranks and one second.
std::vector<Finding> explain(const Detector& detector, std::vector<Tally> tallies,
                             const std::vector<ChargedWait>& waits = {}) {
  for (Tally& tally : tallies) {
    tally.site = 1;
    tally.run_ns = 1000 * kMs;
    tally.count = tally.groups = 1;
  }
  const trace::Recording recording;
  Profile profile;
  profile.ranks.resize(4);
  const std::vector<trace::Location> locations(2);
  waits::Blame blame;
  blame.charged = waits;
  return detector.explain({recording, profile, locations}, {tallies, blame});
}

TEST(Costs, LittleIsNoFinding) {
  EXPECT_TRUE(explain(kBusyPolling, {{.time_ns = 29 * kMs}}).empty());
  EXPECT_EQ(explain(kBusyPolling, {{.time_ns = 31 * kMs}}).size(), 1U);
}

TEST(Costs, NoRankIsNamedWhenAllDoAlike) {
  std::vector<Tally> tallies(4, {.time_ns = 100 * kMs});
  for (int rank = 0; rank < 4; ++rank) tallies[rank].rank = rank;
  EXPECT_EQ(explain(kBusyPolling, tallies).at(0).rank, -1);
  tallies[2].time_ns = 300 * kMs;
  const Finding finding = explain(kBusyPolling, tallies).at(0);
  EXPECT_EQ(finding.rank, 2);
  EXPECT_EQ(finding.cost_ns, 600 * kMs);
}

TEST(Costs, PackingDoesNotSpeedUpTheSendersWork) {
  Calls sender(kSmallMessages);
  Calls receiver(kSmallMessages);
  for (int i = 0; i < 100; ++i) {
    sender.send(0, 0);
    receiver.receive(1);
  }
  Tally sends = sender.tallies().at(0);
  Tally receives = receiver.tallies().at(0);
  sends.rank = 1;
  sends.time_ns = 50 * kMs;
  sends.other_ns = 400 * kMs;
  receives.time_ns = 450 * kMs;
  const Finding finding = explain(kSmallMessages, {sends, receives}).at(0);
  EXPECT_EQ(finding.rank, 1);
  EXPECT_EQ(finding.cost_ns, 100 * kMs);
}

TEST(Costs, AWaitForALateRankIsNotAlsoExposed) {
  const std::vector<Tally> tallies{{.kind = kBusyGpu, .time_ns = 500 * kMs},
                                   {.kind = kExposedCalls, .time_ns = 300 * kMs}};
  EXPECT_EQ(explain(kExposedCommunication, tallies, {{0, 1, 200 * kMs}, {1, 1, 50 * kMs}}).at(0).cost_ns,
            100 * kMs);
  EXPECT_TRUE(explain(kExposedCommunication, tallies, {{0, 1, 300 * kMs}}).empty());
}

TEST(Costs, OverlapNeedsWorkToHideBehind) {
  const std::vector<Tally> tallies{{.kind = kBusyGpu, .time_ns = 100 * kMs},
                                   {.kind = kExposedCalls, .time_ns = 800 * kMs}};
  EXPECT_EQ(explain(kExposedCommunication, tallies).at(0).cost_ns, 100 * kMs);
}

TEST(Costs, TheQuickestRankShowsACollectivesTransfer) {
  const std::vector<Tally> tallies{{.kind = kBusyGpu, .time_ns = 500 * kMs, .rank = 0},
                                   {.kind = kBusyGpu, .time_ns = 900 * kMs, .rank = 1},
                                   {.kind = kExposedKernels, .time_ns = 460 * kMs, .rank = 0},
                                   {.kind = kExposedKernels, .time_ns = 60 * kMs, .rank = 1}};
  EXPECT_EQ(explain(kExposedCommunication, tallies).at(0).cost_ns, 120 * kMs);
}

TEST(Costs, AFallbackWithNothingToCompareIsAGuess) {
  constexpr int64_t kReason = bit(format::storage::kNoDriver);
  Calls possible(kStorageFallback);
  possible.read(1'000'000, 400 * kMs, kReason);
  EXPECT_TRUE(explain(kStorageFallback, possible.tallies()).empty());
  Calls certain(kStorageFallback);
  certain.read(1'000'000, 400 * kMs, kReason, kReason);
  certain.read(4000, kUs);
  const Finding finding = explain(kStorageFallback, certain.tallies()).at(0);
  EXPECT_EQ(finding.cost_ns, 200 * kMs);
  EXPECT_NE(finding.evidence.at(0).find("a guess"), std::string::npos);
  EXPECT_NE(finding.advice.find("nvidia-fs"), std::string::npos);
}

TEST(Costs, AFallbackThatIsNoSlowerCostsNothing) {
  Calls calls(kStorageFallback);
  calls.read(1000, 400 * kMs, 1, 1);
  calls.read(1000, 500 * kMs);
  EXPECT_TRUE(explain(kStorageFallback, calls.tallies()).empty());
}

}  // namespace
}  // namespace strait::analysis
