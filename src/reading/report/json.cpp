// Streamed, one list item to a line.
#include <fmt/core.h>

#include "base/json.h"
#include "base/lookup.h"
#include "reading/analysis/problems.h"
#include "reading/report/findings.h"
#include "reading/report/gpu_causes.h"
#include "reading/report/sections.h"
#include "reading/report/stacks.h"
#include "reading/report/steps.h"
#include "reading/trace/arguments.h"
#include "reading/trace/contexts.h"
#include "reading/trace/stored_locations.h"

namespace strait::report {
namespace {

using analysis::RankProfile;
using json::Writer;

void write_place(Writer& out, const trace::Location& at) {
  out.members({{"site", at.label}, {"function", at.function}, {"file", at.file}, {"line", at.line}});
}

// A large job has thousands of sites on each rank, so this is shorter than a finding's stack.
void write_callers(Writer& out, const Subject& subject, uint32_t site) {
  const std::vector<const trace::Frame*> frames =
      trace::users_context_of(subject.recording, subject.locations, site);
  out.members({{"callers", json::list([&](Writer& list) {
                  for (size_t left = frames.size(); left > 1; --left) {
                    list.item(trace::label_of(*frames[left - 2]));
                  }
                })}});
}

void write_arguments(Writer& out, const Subject& subject, const trace::Process& process,
                     const trace::Event& event) {
  const std::vector<std::string>& names = subject.recording.strings;
  const auto arguments = json::object([&](Writer& each) {
    trace::for_each_argument(process, event, [&](const trace::Argument& a) {
      each.members({{names[a.name], a.text != trace::kEmptyWord ? json::Value(names[a.text]) : a.number}});
    });
  });
  out.members({{"arguments", arguments}});
}

void list_recorded(Writer& out, const Subject& subject, const RankProfile& rank) {
  const trace::Process& process = *rank.process;
  const format::RankEnd* end = subject.recording.end_of(process);
  const auto if_ended = [&](auto member) {
    return end != nullptr ? std::optional(end->*member) : std::nullopt;
  };
  out.item({{"rank", rank.rank},
            {"host", process.host},
            {"pid", process.pid},
            {"library", process.library},
            {"threads", rank.threads},
            {"start_ns", rank.start_ns},
            {"wall_ns", rank.wall_ns()},
            {"traced_ns", rank.traced_ns},
            {"no_core_ns", rank.no_core.outside_calls_ns},
            {"cpu_ns", if_ended(&format::RankEnd::cpu_ns)},
            {"peak_rss_bytes", if_ended(&format::RankEnd::peak_rss_bytes)},
            {"exit_code", if_ended(&format::RankEnd::exit_code)},
            {"signal", if_ended(&format::RankEnd::signal)}});
}

void list_calls(Writer& out, const Subject& subject, const RankProfile& rank) {
  const std::vector<std::string>& names = subject.recording.strings;
  for (const auto& [key, t] : rank.functions) {
    // A call that only puts work on a stream returns at once, so its time is that work's.
    const std::optional<int64_t> gpu_ns = rank.collectives.gpu_ns(key.layer, key.name);
    out.item(json::object([&](Writer& call) {
      call.members({{"rank", rank.rank},
                    {"layer", names[key.layer]},
                    {"name", names[key.name]},
                    {"count", t.count},
                    {"time_ns", gpu_ns.value_or(t.time_ns)},
                    {"bytes_sent", t.bytes_sent},
                    {"bytes_received", t.bytes_received}});
      if (gpu_ns) call.members({{"host_ns", t.time_ns}});
      if (key.layer == subject.recording.layer_of(format::Operation::kFunction)) {
        call.members({{"self_ns", find_or_zero(rank.self_ns, key.name)}});
      }
    }));
  }
}

void list_sites(Writer& out, const Subject& subject, const RankProfile& rank) {
  for (const auto& [key, t] : rank.sites) {
    out.item(json::object([&](Writer& site) {
      site.members({{"rank", rank.rank}, {"name", subject.recording.strings[key.first]}});
      write_place(site, subject.locations[key.second]);
      site.members({{"count", t.count}, {"time_ns", t.time_ns}});
      write_callers(site, subject, key.second);
    }));
  }
}

template <bool kIsOutside>
void list_whereabouts(Writer& out, const Subject& subject, const RankProfile& rank) {
  const std::vector<std::string>& names = subject.recording.strings;
  for (const auto& [kind, process, call] : rank.whereabouts) {
    if ((kind == analysis::Whereabouts::Kind::kAfter) != kIsOutside) continue;
    out.item(json::object([&](Writer& thread) {
      thread.members({{"rank", rank.rank},
                      {"thread", process->threads[call.thread].tid},
                      {"layer", names[call.function->layer]},
                      {"name", names[call.function->name]}});
      write_place(thread, subject.locations[call.site]);
      thread.members({{"start_ns", call.start_ns},
                      {"time_ns", call.time_ns()},
                      {"empty_polls", call.empty_polls ? call.count : 0}});
      write_arguments(thread, subject, *process, call);
    }));
  }
}

void list_open_requests(Writer& out, const Subject& subject, const RankProfile& rank) {
  for (const analysis::OpenRequest& open : rank.open_requests) {
    out.item(json::object([&](Writer& request) {
      request.members({{"rank", rank.rank}, {"name", subject.recording.strings[open.started_by->name]}});
      write_place(request, subject.locations[open.site]);
      write_arguments(request, subject, *open.process, open.event);
    }));
  }
}

void write_report(Writer& out, const Subject& subject) {
  const analysis::Profile& profile = subject.profile;
  const auto by_rank = [&](void (*list)(Writer&, const Subject&, const RankProfile&)) {
    return json::lines(profile.ranks, [&subject, list](Writer& items, const RankProfile& rank) {
      list(items, subject, rank);
    });
  };
  const auto write_pair = [&](Writer& items, const analysis::Traffic& t) {
    items.item({{"layer", subject.recording.strings[t.layer]},
                {"from", t.from},
                {"to", t.to},
                {"messages", t.messages},
                {"bytes", t.bytes}});
  };
  std::vector<std::string> warnings = analysis::describe_notices(subject.recording);
  std::ranges::move(
      trace::describe_lost_locations(subject.recording, subject.locations, trace::LostFiles::kChanged),
      std::back_inserter(warnings));

  out.members({{"ranks", profile.world_size},
               {"complete", profile.complete()},
               {"dropped", profile.dropped},
               {"records", profile.records},
               {"end_ns", profile.end_ns}});
  write_diagnosis(out, subject);
  write_steps(out, subject);
  out.member_lines({{"command", json::lines(subject.recording.job.command)},
                    {"problems", json::lines(analysis::describe_problems(profile))},
                    {"warnings", json::lines(warnings)},
                    {"recorded", by_rank(list_recorded)},
                    {"calls", by_rank(list_calls)},
                    {"sites", by_rank(list_sites)},
                    {"traffic", json::lines(profile.traffic, write_pair)},
                    {"gpus", by_rank(list_gpus)},
                    {"gpu_lines", by_rank(list_gpu_lines)},
                    {"gpu_idle", json::list([&](Writer& items) { list_gpu_idle(items, subject); })},
                    {"counters", by_rank(list_counters)},
                    {"collectives", by_rank(list_collectives)},
                    {"collective_volumes", by_rank(list_collective_volumes)},
                    {"storage", by_rank(list_storage)},
                    {"transport", by_rank(list_transport)},
                    {"samples", by_rank(list_samples)},
                    {"libraries", by_rank(list_libraries)},
                    {"stacks", json::lines([&](Writer& items) { list_stacks(items, subject); })},
                    {"open_calls", by_rank(list_whereabouts<false>)},
                    {"last_calls", by_rank(list_whereabouts<true>)},
                    {"open_requests", by_rank(list_open_requests)}});
}

}  // namespace

void write_json(const Subject& subject, std::FILE* out) {
  json::stream(json::object([&](Writer& report) { write_report(report, subject); }),
               [&](std::string_view block) { fmt::print(out, "{}", block); });
}

}  // namespace strait::report
