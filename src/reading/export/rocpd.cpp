// All processes go under one table suffix: Optiq shifts each suffix to start at zero, which would erase the
// skew between ranks, and links events only within one. It labels processes and threads by row id, so those
// are the system's ids wherever they are unique.
#include <fmt/core.h>

#include <charconv>
#include <random>

#include "base/error.h"
#include "base/json.h"
#include "base/output_file.h"
#include "reading/analysis/endpoints/message_ids.h"
#include "reading/analysis/gpu.h"
#include "reading/analysis/sample.h"
#include "reading/analysis/sample_timeline.h"
#include "reading/export/folded.h"
#include "reading/export/rocpd_catalogue.h"
#include "reading/export/sqlite_pages.h"
#include "reading/trace/arguments.h"
#include "reading/trace/process_reader.h"

namespace strait::exports {
namespace {

using enum format::FieldKind;

constexpr std::string_view kNoJson = "{}";

// A version 7 UUID: the job's start in milliseconds, then random bits.
std::string make_guid(int64_t unix_ns) {
  std::random_device random;
  const auto milliseconds = static_cast<uint64_t>(unix_ns / 1'000'000);
  return fmt::format("{:08x}-{:04x}-7{:03x}-{:04x}-{:04x}{:08x}", milliseconds >> 16U & UINT32_MAX,
                     milliseconds & 0xffffU, random() & 0xfffU, (random() & 0x3fffU) | 0x8000U,
                     random() & 0xffffU, random());
}

class RowWriter {
 public:
  RowWriter(const Source& source, RocpdCatalogue& ids, std::string guid, const File& file,
            const RocpdDatabase& database)
      : source_(source), ids_(ids), database_(database), guid_(std::move(guid)), pages_(file) {}

  void add_process(const trace::Process& process, bool anchored) {
    process_ = &process;
    node_ = ids_.start_process(process);
    if (anchored && !process.threads.empty()) {
      add_region(process.threads[0].unique_tid, 0, 1, ids_.string("job start"),
                 add_event(ids_.string("strait"), 0));
    }
    VolumeCounters volumes(source_.recording);
    analysis::endpoints::MessageIds messages(process);
    trace::ProcessReader reader(process, source_.progress);
    analysis::SampleTimeline stacks(
        source_.recording, process, source_.locations, [](const auto& /*begun*/) {},
        [&](const auto& slice) { add_frame(slice); });
    while (const trace::Call* call = reader.next()) {
      const trace::Function& function = *call->function;
      messages.identify(*call);
      if (!source_.window.overlaps(*call)) {
        volumes.add(*call, [](auto&&... /*unused*/) {});
        continue;
      }
      if (analysis::is_stack_sample(*call)) {
        if (analysis::was_asked_for(function)) stacks.add(*call);
      } else if (function.counter) {
        add_sample(ids_.counter(function), ids_.string(function.category), call->end_ns,
                   analysis::sample_value(*call), kNoJson);
      } else if (function.runs_on_gpu()) {
        add_gpu_work(*call);
      } else if (function.is_span && function.is(format::Operation::kAllocate)) {
        add_allocation(*call);
      } else if (call->is_on_timeline() && !function.is_sample()) {
        add_call(*call, messages);
      }
      volumes.add(*call, [&](size_t index, const VolumeCounters::Counter& counter, int64_t moved) {
        add_sample(ids_.counter(index, counter), volume_category_, call->end_ns,
                   static_cast<double>(counter.bytes),
                   counter.gpu >= 0 ? json::text({{"transfer_bytes", moved}}) : kNoJson);
      });
    }
    stacks.finish();
  }

  void finish() {
    for (SqliteTable* table : {&events_, &arguments_, &regions_, &samples_, &counter_values_, &kernels_,
                               &copies_, &allocations_}) {
      table->finish();
    }
    pages_.finish();
  }

 private:
  SqliteRow& row(SqliteTable& table) { return table.row().text(guid_); }
  [[nodiscard]] int64_t unix_ns(int64_t time_ns) const { return source_.recording.origin_unix_ns + time_ns; }

  int64_t add_event(int64_t category, uint64_t link) {
    row(events_)
        .integer(category)
        .integer(static_cast<int64_t>(link))
        .integer(0)
        .integer(0)
        .text(kNoJson)
        .text(kNoJson)
        .text(kNoJson);
    return events_.insert();
  }

  void add_region(int64_t thread, int64_t start_ns, int64_t end_ns, int64_t name, int64_t event) {
    row(regions_)
        .integer(node_)
        .integer(process_->unique_pid)
        .integer(thread)
        .integer(unix_ns(start_ns))
        .integer(unix_ns(end_ns))
        .integer(name)
        .integer(event)
        .text(kNoJson);
    regions_.insert();
  }

  void add_sample(int64_t counter, int64_t category, int64_t time_ns, double value,
                  std::string_view details) {
    const int64_t event = add_event(category, 0);
    row(samples_).integer(counter).integer(unix_ns(time_ns)).integer(event).text(kNoJson);
    samples_.insert();
    row(counter_values_).integer(event).integer(counter).real(value).text(details);
    counter_values_.insert();
  }

  // Optiq moves a region whose event has a sample to a track beside the thread's.
  void add_frame(const analysis::SampleTimeline::Slice& slice) {
    const auto [thread, track] = ids_.sampled_thread(slice.thread);
    event_ = add_event(ids_.string(std::string(kSamplingCategory)), 0);
    position_ = 0;
    add_region(thread, slice.start_ns, slice.end_ns, ids_.string(slice.frame->function), event_);
    row(samples_).integer(track).integer(unix_ns(slice.start_ns)).integer(event_).text(kNoJson);
    samples_.insert();
    if (!slice.frame->file.empty()) add_argument("string", kSourceName, source_of(*slice.frame));
  }

  SqliteRow& work_row(SqliteTable& table, const trace::Call& work) {
    return row(table)
        .integer(node_)
        .integer(process_->unique_pid)
        .integer(ids_.thread(work.get(kLaunchThread)));
  }

  void add_kernel(const trace::Call& kernel, int64_t stream) {
    SqliteRow& columns = work_row(kernels_, kernel);
    columns.integer(ids_.agent(kernel.get(kGpu)))
        .integer(ids_.kernel(*kernel.function, kernel.get(kGpu)))
        .integer(++last_dispatch_);
    columns.integer(stream).integer(stream).integer(unix_ns(kernel.start_ns)).integer(unix_ns(kernel.end_ns));
    columns.null().integer(kernel.get(kSharedBytes));
    const auto block = [&](unsigned axis) { return format::block_side(kernel.get(kBlock), axis); };
    // rocpd counts a grid in threads.
    const auto grid = [&](format::FieldKind kind, unsigned axis) {
      return (kernel.get(kind) & UINT32_MAX) * block(axis);
    };
    columns.integer(block(0)).integer(block(1)).integer(block(2));
    columns.integer(grid(kGridX, 0)).integer(grid(kGridY, 1)).integer(grid(kGridZ, 2));
    // AMD's view of kernels leaves out one that has no region's name.
    columns.integer(ids_.string(kernel.function->name)).integer(event_).text(kNoJson);
    kernels_.insert();
  }

  void add_copy(const trace::Call& copy, int64_t stream) {
    const int64_t to = copy.get(kToGpu, copy.get(kGpu));
    const format::Volume volume = copy.volume();
    SqliteRow& columns = work_row(copies_, copy);
    columns.integer(unix_ns(copy.start_ns))
        .integer(unix_ns(copy.end_ns))
        .integer(ids_.string(copy.function->name));
    columns.integer(ids_.agent(to)).null().integer(ids_.agent(copy.get(kFromGpu, to))).null();
    columns.integer(static_cast<int64_t>(volume.sent + volume.received)).integer(stream).integer(stream);
    columns.null().integer(event_).text(kNoJson);
    copies_.insert();
  }

  // Only scratch memory has no address. rocpd's types and levels are words of the event's name.
  void add_allocation(const trace::Call& allocation) {
    const std::string& name = source_.recording.strings[allocation.function->name];
    const auto says = [&](const char* word) { return name.find(word) != std::string::npos; };
    const char* type = says("RECLAIM") ? "RECLAIM" : says("FREE") ? "FREE" : "ALLOC";
    const char* level = !allocation.has(kAddress) ? "SCRATCH" : says("VMEM") ? "VIRTUAL" : "REAL";
    const int64_t event = add_event(ids_.string(allocation.function->category), 0);
    const int64_t stream = ids_.stream(allocation.get(kGpu), 0);
    SqliteRow& columns = work_row(allocations_, allocation);
    columns.integer(ids_.agent(allocation.get(kGpu))).text(type).text(level);
    columns.integer(unix_ns(allocation.start_ns)).integer(unix_ns(allocation.end_ns));
    columns.integer(allocation.get(kAddress)).integer(allocation.get(kNumber));
    columns.integer(stream).integer(stream).integer(event).text(kNoJson);
    allocations_.insert();
  }

  void add_gpu_work(const trace::Call& work) {
    event_ = add_event(ids_.string(work.function->category), launch_link(*process_, work));
    position_ = 0;
    const int64_t stream = ids_.stream(work.get(kGpu), work.get(kStream));
    if (work.function->is_kernel()) {
      add_kernel(work, stream);
    } else {
      add_copy(work, stream);
    }
    // The other fields have columns.
    const int64_t* value = work.values.data();
    for (const trace::Field& field : work.function->fields) {
      if ((field.kind == kBatch || field.kind == kNumber) && *value != 0) {
        add_number(source_.recording.strings[field.name], *value);
      }
      ++value;
    }
  }

  void add_argument(std::string_view type, std::string_view name, std::string_view value) {
    row(arguments_).integer(event_).integer(position_++).text(type).text(name).text(value).text(kNoJson);
    arguments_.insert();
  }

  void add_number(std::string_view name, int64_t number) {
    std::array<char, 24> digits;
    add_argument("int64", name, {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }

  void add_arguments(const trace::Event& event) {
    const std::vector<std::string>& strings = source_.recording.strings;
    trace::for_each_argument(*process_, event, [&](const trace::Argument& argument) {
      if (argument.text != trace::kEmptyWord) {
        add_argument("string", strings[argument.name], strings[argument.text]);
      } else if (argument.is_address) {
        add_argument("void*", strings[argument.name],
                     fmt::format("{:#x}", static_cast<uint64_t>(argument.number)));
      } else {
        add_number(strings[argument.name], argument.number);
      }
    });
  }

  // Events that share a stack_id are linked, and an event has only one: a call gets the arrow of one message.
  void add_call(const trace::Call& call, const analysis::endpoints::MessageIds& messages) {
    const bool prefers_send =
        messages.received().empty() || (!messages.sent().empty() && process_->rank % 2 == 0);
    const std::vector<uint64_t>& links = prefers_send ? messages.sent() : messages.received();
    event_ = add_event(ids_.string(call.function->category),
                       links.empty() ? launch_link(*process_, call) : links.front());
    position_ = 0;
    // Nothing may be known of a killed rank after it entered the call, which must still have a length.
    const int64_t end_ns = std::max(call.end_ns, call.start_ns + (call.returned() ? 0 : 1));
    add_region(process_->threads[call.thread].unique_tid, call.start_ns, end_ns,
               ids_.string(call.function->name), event_);
    add_arguments(call);
    for (const trace::Event& note : call.notes) {
      if (call.notes.size() > 1) {
        add_argument("string", "result", source_.recording.strings[note.function->name]);
      }
      add_arguments(note);
    }
    for_each_extra(*process_, call,
                   [&](size_t name, int64_t number) { add_number(kExtraNames[name], number); });
    if (call.site != 0) add_argument("string", kSiteName, source_.locations[call.site].label);
  }

  const Source& source_;
  RocpdCatalogue& ids_;
  const RocpdDatabase& database_;
  const int64_t volume_category_ = ids_.string("comm_data");
  const std::string guid_;
  SqlitePages pages_;
  // The tables that grow with the recording.
  SqliteTable events_{pages_, database_.root_page("event")};
  SqliteTable arguments_{pages_, database_.root_page("arg")};
  SqliteTable regions_{pages_, database_.root_page("region")};
  SqliteTable samples_{pages_, database_.root_page("sample")};
  SqliteTable counter_values_{pages_, database_.root_page("pmc_event")};
  SqliteTable kernels_{pages_, database_.root_page("kernel_dispatch")};
  SqliteTable copies_{pages_, database_.root_page("memory_copy")};  // names: format
  SqliteTable allocations_{pages_, database_.root_page("memory_allocate")};
  int64_t last_dispatch_ = 0;
  const trace::Process* process_ = nullptr;
  int64_t node_ = 0;
  int64_t event_ = 0;  // the call whose arguments are being added
  int64_t position_ = 0;
};

}  // namespace

void write_rocpd(const Source& source, const fs::path& path, bool anchored) {
  OutputFile out(path);
  if (out.is_stream()) {
    throw Error(fmt::format("cannot write {}: a database needs a regular file", path.string()));
  }
  const std::string guid = make_guid(source.recording.origin_unix_ns);
  RocpdDatabase database(out.file(), path, guid);
  database.close();

  RocpdCatalogue ids(source.recording);
  RowWriter writer(source, ids, guid, out.file(), database);
  for (const trace::Process& process : source.processes) writer.add_process(process, anchored);
  writer.finish();

  database.reopen();
  ids.write(database);
  database.close();
  out.commit();
}

}  // namespace strait::exports
