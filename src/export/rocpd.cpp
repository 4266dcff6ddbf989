// All processes go under one table suffix: Optiq shifts each suffix to start at zero, which would erase the
// skew between ranks, and links events only within one. It labels processes and threads by row id, so those
// are the system's ids wherever they are unique.
#include <fmt/core.h>

#include <charconv>
#include <map>
#include <random>

#include "analysis/messages.h"
#include "analysis/profile.h"
#include "base/error.h"
#include "base/text.h"
#include "export/export.h"
#include "export/rocpd_schema.h"
#include "export/sqlite_pages.h"
#include "trace/arguments.h"
#include "trace/process_reader.h"

namespace strait::exports {
namespace {

constexpr std::string_view kNoJson = "{}";
// The tables that grow with the recording, in the order of RowWriter's members.
constexpr std::array kLargeTables{"event", "arg", "region", "sample", "pmc_event"};
using RootPages = std::array<uint32_t, kLargeTables.size()>;

// A version 7 UUID: the job's start in milliseconds, then random bits.
std::string make_guid(int64_t unix_ns) {
  std::random_device random;
  const auto milliseconds = static_cast<uint64_t>(unix_ns / 1'000'000);
  return fmt::format("{:08x}-{:04x}-7{:03x}-{:04x}-{:04x}{:08x}", milliseconds >> 16U & UINT32_MAX,
                     milliseconds & 0xffffU, random() & 0xfffU, (random() & 0x3fffU) | 0x8000U,
                     random() & 0xffffU, random());
}

// The ids of the rows that describe the recording.
class Catalogue {
 public:
  Catalogue(const Source& source, RocpdDatabase& database, bool anchored)
      : source_(source), database_(database), function_strings_(source.recording.strings.size()) {
    for (const trace::Function& function : source.recording.functions) {
      for (const trace::StringId id : {function.name, function.layer}) {
        function_strings_[id] = string_row(source.recording.strings[id]);
      }
    }
    counter_category = string_row("comm_data");
    anchor_category = anchored ? string_row("strait") : 0;
    anchor_name = anchored ? string_row("job start") : 0;
    for (const trace::Process& process : source.processes) describe(process);
  }

  [[nodiscard]] int64_t string(trace::StringId id) const { return function_strings_[id]; }
  [[nodiscard]] int64_t node(const trace::Process& process) const { return nodes_.at(process.host); }
  // Also the id of its track.
  [[nodiscard]] int64_t counter(const trace::Process& process, size_t index) const {
    return static_cast<int64_t>(
        static_cast<size_t>(&process - source_.processes.data()) * volumes_.counters().size() + index + 1);
  }

  int64_t counter_category;
  int64_t anchor_category;
  int64_t anchor_name;

 private:
  int64_t string_row(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, static_cast<int64_t>(strings_.size()) + 1);
    if (is_new) database_.insert("string", "id, string", {entry->second, text});
    return entry->second;
  }

  void describe(const trace::Process& process) {
    const auto [entry, is_new] = nodes_.try_emplace(process.host, static_cast<int64_t>(nodes_.size()) + 1);
    const int64_t node = entry->second;
    if (is_new) {
      const auto hash = static_cast<int64_t>(std::hash<std::string>()(process.host) >> 1U);
      database_.insert(
          "info_node",
          "id, hash, machine_id, system_name, hostname, release, version, hardware_name, domain_name",
          {node, hash, process.host + "/" + process.boot_id, "Linux", process.host, process.kernel, "",
           process.machine, ""});
    }
    const int64_t origin = source_.recording.origin_unix_ns;
    const int64_t start = origin + process.start_ns;
    const int64_t end =
        origin + analysis::process_end_ns(source_.recording, process, process.last_reading_ns);
    const int64_t pid = process.unique_pid;
    database_.insert("info_process", "id, nid, ppid, pid, init, fini, start, \"end\", command, extdata",
                     {pid, node, process.parent_pid, process.pid, start, end, start, end,
                      join(process.command, " "), fmt::format("{{\"rank\": {}}}", process.rank)});
    for (const trace::Thread& thread : process.threads) {
      database_.insert("info_thread", "id, nid, ppid, pid, tid, name, start, \"end\"",
                       {thread.unique_tid, node, process.parent_pid, pid, thread.tid,
                        fmt::format("rank {} {}", process.rank, thread.name), start, end});
    }
    // Optiq drops a counter that has no agent.
    database_.insert("info_agent",
                     "id, nid, pid, type, absolute_index, logical_index, type_index, uuid, name, model_name, "
                     "vendor_name, product_name, user_name",
                     {pid, node, pid, "CPU", 0, 0, 0, pid, "CPU", process.machine, "", "CPU", ""});
    for (size_t i = 0; i < volumes_.counters().size(); ++i) {
      const std::string& name = volumes_.counters()[i].name;
      database_.insert("info_pmc",
                       "id, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol, "
                       "description, units, value_type, is_constant, is_derived",
                       {counter(process, i), node, pid, pid, "CPU", 0, 0, name, name, "Bytes so far", "bytes",
                        "ABS", 0, 0});
      database_.insert("track", "id, nid, pid, name_id", {counter(process, i), node, pid, string_row(name)});
    }
  }

  const Source& source_;
  RocpdDatabase& database_;
  const VolumeCounters volumes_{source_.recording};
  std::map<std::string, int64_t> strings_;
  std::vector<int64_t> function_strings_;  // by StringId
  std::map<std::string, int64_t> nodes_;
};

class RowWriter {
 public:
  RowWriter(const Source& source, const Catalogue& ids, std::string guid, const File& file,
            const RootPages& roots)
      : source_(source),
        ids_(ids),
        guid_(std::move(guid)),
        pages_(file),
        events_(pages_, roots[0]),
        arguments_(pages_, roots[1]),
        regions_(pages_, roots[2]),
        samples_(pages_, roots[3]),
        counter_values_(pages_, roots[4]) {}

  void add_process(const trace::Process& process) {
    process_ = &process;
    node_ = ids_.node(process);
    if (ids_.anchor_name != 0 && !process.threads.empty()) {
      add_region(0, 0, 1, ids_.anchor_name, add_event(ids_.anchor_category, 0));
    }
    VolumeCounters volumes(source_.recording);
    analysis::MessageIds messages(process);
    trace::ProcessReader reader(process, source_.progress);
    while (const trace::Call* call = reader.next()) {
      messages.identify(*call);
      if (call->is_on_timeline()) add_call(*call, messages);
      volumes.add(*call, [&](size_t i) {
        add_sample(ids_.counter(process, i), call->end_ns, volumes.counters()[i].bytes);
      });
    }
  }

  void finish() {
    for (SqliteTable* table : {&events_, &arguments_, &regions_, &samples_, &counter_values_}) {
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

  void add_region(uint32_t thread, int64_t start_ns, int64_t end_ns, int64_t name, int64_t event) {
    row(regions_)
        .integer(node_)
        .integer(process_->unique_pid)
        .integer(process_->threads[thread].unique_tid)
        .integer(unix_ns(start_ns))
        .integer(unix_ns(end_ns))
        .integer(name)
        .integer(event)
        .text(kNoJson);
    regions_.insert();
  }

  void add_sample(int64_t counter, int64_t time_ns, uint64_t bytes) {
    const int64_t event = add_event(ids_.counter_category, 0);
    row(samples_).integer(counter).integer(unix_ns(time_ns)).integer(event).text(kNoJson);
    samples_.insert();
    row(counter_values_).integer(event).integer(counter).real(static_cast<double>(bytes)).text(kNoJson);
    counter_values_.insert();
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
      } else {
        add_number(strings[argument.name], argument.number);
      }
    });
  }

  // Events that share a stack_id are linked, and an event has only one: a call gets the arrow of one message.
  void add_call(const trace::Call& call, const analysis::MessageIds& messages) {
    const bool prefers_send =
        messages.received().empty() || (!messages.sent().empty() && process_->rank % 2 == 0);
    const std::vector<uint64_t>& links = prefers_send ? messages.sent() : messages.received();
    event_ = add_event(ids_.string(call.function->layer), links.empty() ? 0 : links.front());
    position_ = 0;
    const int64_t end_ns = call.state == trace::CallState::kOpen
                               ? analysis::process_end_ns(source_.recording, *process_, call.end_ns + 1)
                               : call.end_ns;
    add_region(call.thread, call.start_ns, end_ns, ids_.string(call.function->name), event_);
    add_arguments(call);
    for (const trace::Event& note : call.notes) {
      if (call.notes.size() > 1) {
        add_argument("string", "result", source_.recording.strings[note.function->name]);
      }
      add_arguments(note);
    }
    for_each_extra(*process_, call,
                   [&](size_t name, int64_t number) { add_number(kExtraNames[name], number); });
    add_argument("string", kSiteName, source_.locations[call.site].label);
  }

  const Source& source_;
  const Catalogue& ids_;
  const std::string guid_;
  SqlitePages pages_;
  SqliteTable events_;
  SqliteTable arguments_;
  SqliteTable regions_;
  SqliteTable samples_;
  SqliteTable counter_values_;
  const trace::Process* process_ = nullptr;
  int64_t node_ = 0;
  int64_t event_ = 0;  // the call whose arguments are being added
  int64_t position_ = 0;
};

}  // namespace

void write_rocpd(const Source& source, const fs::path& path, bool anchored) {
  AtomicFile out(path);
  if (out.temporary_path().empty()) {
    throw Error(fmt::format("cannot write {}: a database needs a regular file", path.string()));
  }
  const std::string guid = make_guid(source.recording.origin_unix_ns);
  RocpdDatabase database(out.temporary_path(), path, guid);
  const Catalogue ids(source, database, anchored);
  RootPages roots{};
  for (size_t i = 0; i < roots.size(); ++i) roots[i] = database.root_page(kLargeTables[i]);
  database.close();

  RowWriter writer(source, ids, guid, out.file(), roots);
  for (const trace::Process& process : source.processes) writer.add_process(process);
  writer.finish();
  out.commit();
}

}  // namespace strait::exports
