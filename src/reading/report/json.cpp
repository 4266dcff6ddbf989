// Streamed, one list item to a line: the traffic of a large job does not fit a document tree.
#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "reading/analysis/problems.h"
#include "reading/report/findings.h"
#include "reading/report/sections.h"
#include "reading/trace/arguments.h"
#include "reading/trace/stored_locations.h"

namespace strait::report {
namespace {

using analysis::RankProfile;

class JsonWriter {
 public:
  JsonWriter(const Subject& subject, std::FILE* out)
      : subject_(subject), profile_(subject.profile), out_(out) {}

  void write() {
    fmt::print(out_, R"({{"ranks": {}, "complete": {}, "dropped": {}, "records": {}, "end_ns": {})",
               profile_.world_size, profile_.complete(), profile_.dropped, profile_.records, profile_.end_ns);
    fmt::print(out_, "{}", diagnosis_json(subject_));
    list("command", [&] {
      for (const std::string& word : subject_.recording.job.command) item(json_string(word));
    });
    list("problems", [&] {
      for (const std::string& line : analysis::describe_problems(profile_)) item(json_string(line));
    });
    list("warnings", [&] {
      for (const std::string& line : analysis::describe_notices(subject_.recording)) item(json_string(line));
      for (const std::string& line : trace::describe_lost_locations(subject_.recording, subject_.locations,
                                                                    trace::LostFiles::kChanged)) {
        item(json_string(line));
      }
    });
    list_by_rank("recorded", &JsonWriter::rank);
    list_by_rank("calls", &JsonWriter::calls);
    list_by_rank("sites", &JsonWriter::sites);
    list("traffic", [&] {
      for (const analysis::Traffic& t : profile_.traffic) {
        item(fmt::format(R"({{"layer": {}, "from": {}, "to": {}, "messages": {}, "bytes": {}}})",
                         name(t.layer), t.from, t.to, t.messages, t.bytes));
      }
    });
    list_section("gpus", list_gpus);
    list_section("counters", list_counters);
    list_section("collectives", list_collectives);
    list_section("collective_volumes", list_collective_volumes);
    list_section("storage", list_storage);
    list_section("transport", list_transport);
    list_section("samples", list_samples);
    list_by_rank("open_calls", &JsonWriter::open_calls);
    list_by_rank("last_calls", &JsonWriter::last_calls);
    list_by_rank("open_requests", &JsonWriter::open_requests);
    fmt::print(out_, "}}\n");
  }

 private:
  template <class Fill>
  void list(std::string_view key, Fill fill) {
    fmt::print(out_, ",\n \"{}\": [", key);
    separator_ = "";
    fill();
    fmt::print(out_, "]");
  }

  void list_by_rank(std::string_view key, void (JsonWriter::*fill)(const RankProfile&)) {
    list(key, [&] {
      for (const RankProfile& rank : profile_.ranks) (this->*fill)(rank);
    });
  }

  void list_section(std::string_view key,
                    std::vector<std::string> (*items)(const Subject&, const RankProfile&)) {
    list(key, [&] {
      for (const RankProfile& rank : profile_.ranks) {
        for (const std::string& json : items(subject_, rank)) item(json);
      }
    });
  }

  void item(std::string_view json) { fmt::print(out_, "{}\n  {}", std::exchange(separator_, ","), json); }

  [[nodiscard]] std::string name(trace::StringId id) const {
    return json_string(subject_.recording.strings[id]);
  }

  [[nodiscard]] std::string place(uint32_t site) const {
    const trace::Location& at = subject_.locations[site];
    return fmt::format(R"("site": {}, "function": {}, "file": {}, "line": {})", json_string(at.label),
                       json_string(at.function), json_string(at.file), at.line);
  }

  [[nodiscard]] std::string arguments(const trace::Process& process, const trace::Event& event) const {
    std::vector<std::string> members;
    trace::for_each_argument(process, event, [&](const trace::Argument& a) {
      members.push_back(name(a.name) + ": " +
                        (a.text != trace::kEmptyWord ? name(a.text) : std::to_string(a.number)));
    });
    return "\"arguments\": {" + join(members, ", ") + "}";
  }

  void rank(const RankProfile& rank) {
    const trace::Process& process = *rank.process;
    const format::RankEnd* end = subject_.recording.end_of(process);
    const auto if_ended = [&](auto member) { return end != nullptr ? std::to_string(end->*member) : "null"; };
    item(fmt::format(
        R"({{"rank": {}, "host": {}, "pid": {}, "library": {}, "threads": {}, "start_ns": {}, "wall_ns": {}, )"
        R"("traced_ns": {}, "no_core_ns": {}, "cpu_ns": {}, "peak_rss_bytes": {}, "exit_code": {}, "signal": {}}})",
        rank.rank, json_string(process.host), process.pid, json_string(process.library), rank.threads,
        rank.start_ns, rank.wall_ns(), rank.traced_ns, rank.no_core.outside_calls_ns,
        if_ended(&format::RankEnd::cpu_ns), if_ended(&format::RankEnd::peak_rss_bytes),
        if_ended(&format::RankEnd::exit_code), if_ended(&format::RankEnd::signal)));
  }

  void calls(const RankProfile& rank) {
    for (const auto& [key, t] : rank.functions) {
      // A call that only puts work on a stream returns at once, so its time is that work's.
      const std::optional<int64_t> gpu_ns = rank.collectives.gpu_ns(key.layer, key.name);
      item(fmt::format(
          R"({{"rank": {}, "layer": {}, "name": {}, "count": {}, "time_ns": {}, "bytes_sent": {}, )"
          R"("bytes_received": {}{}}})",
          rank.rank, name(key.layer), name(key.name), t.count, gpu_ns.value_or(t.time_ns), t.bytes_sent,
          t.bytes_received, gpu_ns ? fmt::format(R"(, "host_ns": {})", t.time_ns) : ""));
    }
  }

  void sites(const RankProfile& rank) {
    for (const auto& [key, t] : rank.sites) {
      item(fmt::format(R"({{"rank": {}, "name": {}, {}, "count": {}, "time_ns": {}}})", rank.rank,
                       name(key.first), place(key.second), t.count, t.time_ns));
    }
  }

  void open_calls(const RankProfile& rank) { whereabouts(rank, false); }
  void last_calls(const RankProfile& rank) { whereabouts(rank, true); }

  void whereabouts(const RankProfile& rank, bool outside) {
    for (const auto& [kind, process, call] : rank.whereabouts) {
      if ((kind == analysis::Whereabouts::Kind::kAfter) != outside) continue;
      item(fmt::format(R"({{"rank": {}, "thread": {}, "layer": {}, "name": {}, {}, "start_ns": {}, )"
                       R"("time_ns": {}, "empty_polls": {}, {}}})",
                       rank.rank, process->threads[call.thread].tid, name(call.function->layer),
                       name(call.function->name), place(call.site), call.start_ns, call.time_ns(),
                       call.empty_polls ? call.count : 0, arguments(*process, call)));
    }
  }

  void open_requests(const RankProfile& rank) {
    for (const analysis::OpenRequest& open : rank.open_requests) {
      item(fmt::format(R"({{"rank": {}, "name": {}, {}, {}}})", rank.rank, name(open.started_by->name),
                       place(open.site), arguments(*open.process, open.event)));
    }
  }

  const Subject& subject_;
  const analysis::Profile& profile_;
  std::FILE* out_;
  const char* separator_ = "";
};

}  // namespace

void write_json(const Subject& subject, std::FILE* out) { JsonWriter(subject, out).write(); }

}  // namespace strait::report
