// Each process is a packet sequence of its own, so processes are converted in parallel and their blocks may
// interleave in the file. Perfetto sorts by time when it loads.
#include <fmt/core.h>

#include <mutex>

#include "analysis/messages.h"
#include "export/export.h"
#include "export/protobuf.h"
#include "parallel/for_each.h"
#include "trace/arguments.h"
#include "trace/process_reader.h"

namespace strait::exports {
namespace {

// Field numbers from perfetto_trace.proto.
constexpr uint32_t kPacket = 1;
namespace packet {
constexpr uint32_t kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60,
                   kIsFirst = 87;
constexpr uint64_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace event {
constexpr uint32_t kCategory = 3, kAnnotation = 4, kType = 9, kName = 10, kTrack = 11, kCounter = 30,
                   kFlow = 47;
constexpr uint64_t kBegin = 1, kEnd = 2, kCounterValue = 4;
}  // namespace event
namespace track {
constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8;
constexpr uint32_t kPid = 1, kCommandLine = 2, kProcessName = 6, kLabel = 8, kTid = 2, kThreadName = 5,
                   kUnit = 3;
constexpr uint64_t kBytes = 3;
}  // namespace track
namespace annotation {
constexpr uint32_t kName = 1, kInteger = 4, kEntry = 11, kElement = 12, kText = 17;
}  // namespace annotation
// The tables of InternedData.
enum class Table : uint8_t { kCategories = 1, kEventNames = 2, kArgumentNames = 3, kTexts = 29 };

constexpr size_t kBlockBytes = size_t{1} << 20U;
// An upper bound on what a call, or one of its notes, turns into.
constexpr size_t kEventBytes = 1024;

struct SharedFile {
  AtomicFile out;
  std::mutex mutex;
};

class ProcessWriter {
 public:
  ProcessWriter(const Source& source, size_t index, SharedFile& file)
      : source_(source),
        process_(source.processes[index]),
        file_(file),
        sequence_(index + 1),
        own_words_(static_cast<uint32_t>(source.recording.strings.size())),
        sites_(own_words_ + kOwnWordCount),
        interned_(sites_ + source.locations.size()),
        volumes_(source.recording),
        declared_(volumes_.counters().size()) {}

  void write() {
    describe_process();
    analysis::MessageIds messages(process_);
    trace::ProcessReader reader(process_, source_.progress);
    while (const trace::Call* call = reader.next()) {
      events_.ensure((1 + call->notes.size()) * kEventBytes);
      messages.identify(*call);
      if (call->is_on_timeline()) write_slice(*call, messages);
      volumes_.add(*call, [&](size_t counter) { write_counter(counter, call->end_ns); });
      if (events_.size() >= kBlockBytes) flush();
    }
    flush();
  }

 private:
  // String ids continue past the recording's: first kExtraNames and these, then the call sites.
  enum OwnWord : uint32_t { kSiteWord = kExtraNames.size(), kResultsWord, kResultWord, kOwnWordCount };

  [[nodiscard]] std::string_view string_at(uint32_t id) const {
    if (id < own_words_) return source_.recording.strings[id];
    if (id >= sites_) return source_.locations[id - sites_].label;
    const uint32_t word = id - own_words_;
    return word == kSiteWord      ? kSiteName
           : word == kResultsWord ? "results"
           : word == kResultWord  ? "result"
                                  : kExtraNames[word];
  }

  // Threads are tracks under their unique ids, so the others lie above those.
  [[nodiscard]] uint64_t other_track(size_t number) const {
    return (sequence_ << 8U | number) + (uint64_t{1} << 24U);
  }

  template <class Fill>
  void declare(uint32_t field, size_t text_bytes, Fill fill) {
    declarations_.ensure(kEventBytes + text_bytes);
    const auto whole = declarations_.message(kPacket);
    declarations_.number(packet::kSequence, sequence_);
    if (std::exchange(is_first_, false)) {
      declarations_.number(packet::kFlags, packet::kStateCleared);
      declarations_.number(packet::kIsFirst, 1);
    }
    const auto body = declarations_.message(field);
    fill(declarations_);
  }

  [[gnu::noinline]] void declare_string(Table table, uint32_t id) {
    declare(packet::kInterned, string_at(id).size(), [&](Protobuf& out) {
      const auto entry = out.message(static_cast<uint32_t>(table));
      out.number(1, id + 1);
      out.text(2, string_at(id));
    });
  }

  [[gnu::always_inline]] uint64_t intern(Table table, uint32_t id) {
    const auto bit = static_cast<uint8_t>(1U << (static_cast<unsigned>(table) & 7U));
    if ((interned_[id] & bit) == 0) [[unlikely]] {
      interned_[id] |= bit;
      declare_string(table, id);
    }
    return id + 1;
  }

  void describe_process() {
    const std::string name = fmt::format("rank {}: {}", process_.rank, process_.program());
    size_t text_bytes = name.size() + process_.host.size();
    for (const std::string& word : process_.command) text_bytes += word.size() + 8;
    declare(packet::kTrack, text_bytes, [&](Protobuf& out) {
      out.number(track::kUuid, other_track(0));
      const auto process = out.message(track::kProcess);
      out.number(track::kPid, static_cast<uint64_t>(process_.unique_pid));
      for (const std::string& word : process_.command) out.text(track::kCommandLine, word);
      out.text(track::kProcessName, name);
      out.text(track::kLabel, process_.host);
    });
    for (const trace::Thread& thread : process_.threads) {
      declare(packet::kTrack, thread.name.size(), [&](Protobuf& out) {
        out.number(track::kUuid, static_cast<uint64_t>(thread.unique_tid));
        const auto described = out.message(track::kThread);
        out.number(track::kPid, static_cast<uint64_t>(process_.unique_pid));
        out.number(track::kTid, static_cast<uint64_t>(thread.unique_tid));
        out.text(track::kThreadName, thread.name);
      });
    }
  }

  template <class Fill>
  void write_event(int64_t time_ns, uint64_t type, uint64_t track, unsigned width, Fill fill) {
    const auto whole = events_.message(kPacket, width);
    events_.number(packet::kTimestamp, static_cast<uint64_t>(time_ns));
    events_.number(packet::kSequence, sequence_);
    if (type == event::kBegin) events_.number(packet::kFlags, packet::kNeedsState);
    const auto body = events_.message(packet::kEvent, width);
    events_.number(event::kType, type);
    events_.number(event::kTrack, track);
    fill();
  }

  [[gnu::always_inline]] void write_argument(uint32_t field, const trace::Argument& argument) {
    const auto whole = events_.message(field, 1);
    events_.number(annotation::kName, intern(Table::kArgumentNames, argument.name));
    if (argument.text != trace::kEmptyWord) {
      events_.number(annotation::kText, intern(Table::kTexts, argument.text));
    } else {
      events_.number(annotation::kInteger, static_cast<uint64_t>(argument.number));
    }
  }

  void write_arguments(uint32_t field, const trace::Event& event) {
    trace::for_each_argument(process_, event,
                             [&](const trace::Argument& argument) { write_argument(field, argument); });
  }

  // One result reads as more arguments. Several make a list.
  void write_notes(std::span<const trace::Event> notes) {
    if (notes.size() == 1) write_arguments(event::kAnnotation, notes[0]);
    if (notes.size() <= 1) return;
    const auto list = events_.message(event::kAnnotation);
    events_.number(annotation::kName, intern(Table::kArgumentNames, own_words_ + kResultsWord));
    for (const trace::Event& note : notes) {
      const auto element = events_.message(annotation::kElement, 2);
      write_argument(annotation::kEntry, {own_words_ + kResultWord, note.function->name, 0});
      write_arguments(annotation::kEntry, note);
    }
  }

  // An arrow leaves where a send begins and arrives where the receive completes, which is the order in time.
  void write_slice(const trace::Call& call, const analysis::MessageIds& messages) {
    const auto thread = static_cast<uint64_t>(process_.threads[call.thread].unique_tid);
    const bool is_short = call.notes.size() <= 8;
    write_event(call.start_ns, event::kBegin, thread, is_short ? 2 : Protobuf::kAnyLength, [&] {
      events_.number(event::kName, intern(Table::kEventNames, call.function->name));
      events_.number(event::kCategory, intern(Table::kCategories, call.function->layer));
      write_arguments(event::kAnnotation, call);
      write_notes(call.notes);
      for_each_extra(process_, call, [&](uint32_t word, int64_t number) {
        write_argument(event::kAnnotation, {own_words_ + word, trace::kEmptyWord, number});
      });
      write_argument(event::kAnnotation, {own_words_ + kSiteWord, sites_ + call.site, 0});
      for (const uint64_t id : messages.sent()) events_.fixed64(event::kFlow, id);
    });
    if (call.state == trace::CallState::kOpen) return;
    write_event(call.end_ns, event::kEnd, thread, is_short ? 1 : Protobuf::kAnyLength, [&] {
      for (const uint64_t id : messages.received()) events_.fixed64(event::kFlow, id);
    });
  }

  void write_counter(size_t index, int64_t time_ns) {
    const VolumeCounters::Counter& counter = volumes_.counters()[index];
    if (!declared_[index]) {
      declared_[index] = true;
      declare(packet::kTrack, counter.name.size(), [&](Protobuf& out) {
        out.number(track::kUuid, other_track(1 + index));
        out.number(track::kParent, other_track(0));
        out.text(track::kName, counter.name);
        const auto described = out.message(track::kCounter);
        out.number(track::kUnit, track::kBytes);
      });
    }
    write_event(time_ns, event::kCounterValue, other_track(1 + index), 1,
                [&] { events_.number(event::kCounter, counter.bytes); });
  }

  // Declarations go ahead of the block that first uses them.
  void flush() {
    const std::lock_guard lock(file_.mutex);
    for (Protobuf* buffer : {&declarations_, &events_}) {
      file_.out.file().write(buffer->bytes());
      buffer->clear();
    }
  }

  const Source& source_;
  const trace::Process& process_;
  SharedFile& file_;
  const uint64_t sequence_;
  const uint32_t own_words_;
  const uint32_t sites_;
  std::vector<uint8_t> interned_;  // by string id, a bit for each Table
  VolumeCounters volumes_;
  std::vector<bool> declared_;
  bool is_first_ = true;
  Protobuf declarations_;
  Protobuf events_;
};

// An empty file is not a trace to Perfetto, so there is always this packet.
std::string opening_packet(size_t processes) {
  Protobuf out;
  out.ensure(kEventBytes);
  {
    const auto whole = out.message(kPacket, 1);
    out.number(packet::kSequence, processes + 1);
    out.number(packet::kFlags, packet::kStateCleared);
  }
  return std::string(out.bytes());
}

}  // namespace

void write_perfetto(const Source& source, const fs::path& path) {
  SharedFile file{AtomicFile(path)};
  file.out.file().write(opening_packet(source.processes.size()));
  parallel::for_each(source.processes.size(),
                     [&](size_t index) { ProcessWriter(source, index, file).write(); });
  file.out.commit();
}

}  // namespace strait::exports
