// Each process is a packet sequence of its own, so processes are converted in parallel and their blocks may
// interleave in the file. Perfetto sorts by time when it loads.
#include <bit>
#include <mutex>

#include "base/error.h"
#include "base/output_file.h"
#include "reading/analysis/endpoints/message_ids.h"
#include "reading/analysis/gpu.h"
#include "reading/analysis/sample_timeline.h"
#include "reading/export/batch_names.h"
#include "reading/export/folded.h"
#include "reading/export/perfetto_declarations.h"
#include "reading/parallel/for_each.h"
#include "reading/trace/arguments.h"
#include "reading/trace/process_reader.h"

namespace strait::exports {
namespace {

using namespace perfetto;

constexpr size_t kBlockBytes = size_t{1} << 20U;
constexpr size_t kFewNotes = 8;

struct SharedFile {
  OutputFile out;
  std::mutex mutex;
};

// A wait may have millions of notes, and there a loose bound would be most of the export's memory.
size_t most_bytes_of(const trace::Call& call) {
  if (call.notes.size() <= kFewNotes) return (1 + call.notes.size()) * kEventBytes;
  size_t bytes = kEventBytes;
  for (const trace::Event& note : call.notes) {
    bytes += (note.function->fields.size() + kOtherArgumentsOfNote) * kArgumentBytes;
  }
  return bytes;
}

class ProcessWriter {
 public:
  ProcessWriter(const Source& source, size_t index, SharedFile& file)
      : source_(source),
        process_(source.processes[index]),
        file_(file),
        sequence_(index + 1),
        declared_(source, sequence_),
        volumes_(source.recording) {}

  void write() {
    analysis::endpoints::MessageIds messages(process_);
    trace::ProcessReader reader(process_, source_.progress);
    analysis::SampleTimeline stacks(
        source_.recording, process_, source_.locations, [&](const auto& slice) { begin_frame(slice); },
        [&](const auto& slice) { end_frame(slice); });
    while (const trace::Call* call = reader.next()) {
      messages.identify(*call);
      events_.ensure(most_bytes_of(*call) +
                     (messages.sent().size() + messages.received().size()) * kArgumentBytes);
      if (!source_.window.overlaps(*call)) {
        volumes_.add(*call, [](auto&&... /*unused*/) {});
        continue;
      }
      if (call->function->is_sample()) {
        if (analysis::is_stack_sample(*call)) stacks.add(*call);
        write_sample(*call);
      } else if (call->is_on_timeline()) {
        write_slice(*call, messages);
      }
      volumes_.add(*call, [&](size_t index, const VolumeCounters::Counter& counter, int64_t /*moved*/) {
        write_volume(index, counter, call->end_ns);
      });
      if (call->get(format::FieldKind::kBatch) != 0) write_batch(*call);
      if (events_.size() >= kBlockBytes) flush();
    }
    stacks.finish();
    flush();
  }

 private:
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
    events_.number(annotation::kName, declared_.intern(Table::kArgumentNames, argument.name));
    if (argument.text != trace::kEmptyWord) {
      events_.number(annotation::kText, declared_.intern(Table::kTexts, argument.text));
    } else {
      events_.number(argument.is_address ? annotation::kPointer : annotation::kInteger,
                     static_cast<uint64_t>(argument.number));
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
    events_.number(annotation::kName,
                   declared_.intern(Table::kArgumentNames, declared_.word(Declarations::kResultsWord)));
    for (const trace::Event& note : notes) {
      const auto element = events_.message(annotation::kElement, 2);
      write_argument(annotation::kEntry, {declared_.word(Declarations::kResultWord), note.function->name, 0});
      write_arguments(annotation::kEntry, note);
    }
  }

  [[gnu::always_inline]] void write_name(const trace::Function& function) {
    events_.number(event::kName, declared_.intern(Table::kEventNames, function.name));
    events_.number(event::kCategory, declared_.intern(Table::kCategories, function.category));
  }

  // An arrow leaves where a send begins and arrives where the receive completes, which is the order in time.
  void write_slice(const trace::Call& call, const analysis::endpoints::MessageIds& messages) {
    const uint64_t track = declared_.track_of(call);
    const bool is_short = call.notes.size() <= kFewNotes;
    const size_t size_before = events_.size();
    write_event(call.start_ns, event::kBegin, track, is_short ? 2 : Protobuf::kAnyLength, [&] {
      write_name(*call.function);
      write_arguments(event::kAnnotation, call);
      write_notes(call.notes);
      for_each_extra(process_, call, [&](uint32_t word, int64_t number) {
        write_argument(event::kAnnotation, {declared_.word(word), trace::kEmptyWord, number});
      });
      if (call.site != 0) {
        write_argument(event::kAnnotation,
                       {declared_.word(Declarations::kSiteWord), declared_.site(call.site), 0});
      }
      if (source_.recording.sites[call.site].stack != 0) {
        write_argument(event::kAnnotation,
                       {declared_.word(Declarations::kStackWord), declared_.stack_of_site(call.site), 0});
      }
      if (const uint64_t id = launch_link(process_, call)) events_.fixed64(event::kFlow, id);
      for (const uint64_t id : messages.sent()) events_.fixed64(event::kFlow, id);
    });
    if (!is_short && events_.size() - size_before > Protobuf::kLongestMessage) {
      throw Error("a call has " + std::to_string(call.notes.size()) +
                  " results, which is more than a Perfetto event can hold. Export to rocpd or OTF2.");
    }
    write_event(call.end_ns, event::kEnd, track, is_short ? 1 : Protobuf::kAnyLength, [&] {
      for (const uint64_t id : messages.received()) events_.fixed64(event::kFlow, id);
    });
  }

  void write_batch(const trace::Call& event) {
    for (const BatchNames::Work& work : batches_.add(event)) {
      events_.ensure(kEventBytes);
      const uint64_t track = declared_.track_of_layer(work.gpu, work.call->layer, work.start_ns, work.end_ns);
      write_event(work.start_ns, event::kBegin, track, 1, [&] {
        write_name(*work.call);
        write_argument(event::kAnnotation,
                       {declared_.word(Declarations::kBatchWord), trace::kEmptyWord, work.batch});
      });
      write_event(work.end_ns, event::kEnd, track, 1, [] {});
    }
  }

  void write_sample(const trace::Call& sample) {
    const trace::Function& function = *sample.function;
    if (!function.counter) return;
    write_event(sample.end_ns, event::kCounterValue, declared_.track_of_samples(function), 1, [&] {
      events_.fixed64(event::kRealCounter, std::bit_cast<uint64_t>(analysis::sample_value(sample)));
    });
  }

  void begin_frame(const analysis::SampleTimeline::Slice& slice) {
    const trace::Frame& frame = *slice.frame;
    events_.ensure(kEventBytes + frame.function.size() + frame.file.size());
    write_event(
        slice.start_ns, event::kBegin, declared_.track_of_stacks(slice.thread), Protobuf::kAnyLength, [&] {
          events_.text(event::kPlainName, frame.function);
          events_.number(event::kCategory,
                         declared_.intern(Table::kCategories, declared_.word(Declarations::kSamplingWord)));
          if (frame.file.empty()) return;
          const auto argument = events_.message(event::kAnnotation);
          events_.number(annotation::kName,
                         declared_.intern(Table::kArgumentNames, declared_.word(Declarations::kSourceWord)));
          events_.text(annotation::kPlainText, source_of(frame));
        });
  }

  void end_frame(const analysis::SampleTimeline::Slice& slice) {
    events_.ensure(kEventBytes);
    write_event(slice.end_ns, event::kEnd, declared_.track_of_stacks(slice.thread), 1, [] {});
  }

  void write_volume(size_t index, const VolumeCounters::Counter& counter, int64_t time_ns) {
    write_event(time_ns, event::kCounterValue, declared_.track_of_volume(index, counter), 1,
                [&] { events_.number(event::kCounter, counter.bytes); });
  }

  // Declarations go ahead of the block that first uses them.
  void flush() {
    const std::lock_guard lock(file_.mutex);
    for (Protobuf* buffer : {&declared_.packets(), &events_}) {
      file_.out.file().write(buffer->bytes());
      buffer->clear();
    }
  }

  const Source& source_;
  const trace::Process& process_;
  SharedFile& file_;
  const uint64_t sequence_;
  Declarations declared_;
  VolumeCounters volumes_;
  BatchNames batches_;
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
  SharedFile file{OutputFile(path)};
  file.out.file().write(opening_packet(source.processes.size()));
  parallel::for_each(source.processes.size(),
                     [&](size_t index) { ProcessWriter(source, index, file).write(); });
  file.out.commit();
}

}  // namespace strait::exports
