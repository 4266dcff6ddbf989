#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/storage_reasons.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

namespace event_types = format::storage;
using analysis::FileUse;
using analysis::RankProfile;
using analysis::ReasonUse;
using analysis::Transfers;
using event_types::Library;

constexpr size_t kMostFiles = 6;

// A recording that ran out of room for texts has only the reason's number.
std::string detail_of(const Subject& subject, event_types::Reason reason, const ReasonUse& use) {
  const std::vector<std::string> phrases =
      split(subject.recording.strings[use.why], trim(event_types::kBetweenPhrases));
  return use.phrase < phrases.size() ? phrases[use.phrase] : analysis::kReasonAdvice[reason].id;
}

Transfers both_ways(const FileUse& use) { return Transfers(use.reads) += use.writes; }

std::string render_files(const Subject& subject, const std::map<trace::StringId, FileUse>& by_path) {
  std::vector<std::pair<trace::StringId, FileUse>> files(by_path.begin(), by_path.end());
  const auto cost = [&](const auto& file) {
    const Transfers all = both_ways(file.second);
    return std::tuple(all.time_ns, all.bytes + all.queued_bytes,
                      std::string_view(subject.recording.strings[file.first]));
  };
  std::sort(files.begin(), files.end(), [&](const auto& a, const auto& b) { return cost(a) > cost(b); });
  Table table(">>>>>>><");
  table.add({"reads", "read", "writes", "written", "time", "bandwidth", "errors"});
  const auto add_row = [&](const std::string& label, const FileUse& use) {
    const Transfers all = both_ways(use);
    const std::optional<double> rate = all.bytes_per_second();
    table.add({format_count(use.reads.count), bytes_or_blank(use.reads.bytes), format_count(use.writes.count),
               bytes_or_blank(use.writes.bytes), rate ? format_duration(all.time_ns) : "-",
               rate_or_dash(rate), format_count(use.errors), label});
  };
  add_rows_and_rest(
      files, kMostFiles,
      [&](trace::StringId path, const FileUse& use) {
        add_row(path_label(subject.recording.strings[path]), use);
      },
      [&](size_t count, const FileUse& use) { add_row(format_count(count) + " other files", use); });
  return table.render();
}

std::string render_reasons(const Subject& subject, Library library, const FileUse& all) {
  if (all.reasons.empty()) return "";
  const std::string of_all = format_count(both_ways(all).count, "transfer");
  std::string text = all.fallbacks == 0 ? fmt::format("  {} of {} may have left the direct path",
                                                      format_count(all.possible_fallbacks), of_all)
                                        : fmt::format("  {} of {} fell back to a host buffer",
                                                      format_count(all.fallbacks), of_all);
  if (all.fallbacks != 0 && all.possible_fallbacks != 0) {
    text += fmt::format(", and {} more may have", format_count(all.possible_fallbacks));
  }
  Table table("><");
  for (const auto& [reason, use] : all.reasons) {
    table.add({format_count(use.count),
               detail_of(subject, reason, use) + (use.certain ? "" : " (a possible cause)")});
    table.add({"", std::string("  ") + analysis::cure_of(library, reason)});
  }
  return text + ":\n" + table.render("    ");
}

std::string render_library(const Subject& subject, Library library) {
  std::map<trace::StringId, FileUse> by_path;
  FileUse all;
  for (const RankProfile& rank : subject.profile.ranks) {
    for (const auto& [key, use] : rank.storage.files) {
      if (key.library != library) continue;
      by_path[key.path] += use;
      all += use;
    }
  }
  if (by_path.empty()) return "";
  std::string text =
      section_title(fmt::format("Storage ({})", name_of(library))) + render_files(subject, by_path);
  if (const Transfers moved = both_ways(all); moved.queued != 0) {
    text += fmt::format("  The bytes leave out {} asked for by {} with no known result.\n",
                        format_bytes(moved.queued_bytes), format_count(moved.queued, "queued transfer"));
  }
  return text + render_reasons(subject, library, all);
}

void write_transfers(json::Writer& out, const std::string& verb, const std::string& participle,
                     const Transfers& t) {
  const std::optional<double> rate = t.bytes_per_second();
  out.members({{verb + "s", t.count},
               {"bytes_" + participle, t.bytes},
               {verb + "_ns", t.time_ns},
               {verb + "_bytes_per_s", json::value_or_null(rate.has_value(), std::rint(rate.value_or(0)))},
               {"queued_" + verb + "s", t.queued},
               {"queued_" + verb + "_bytes", t.queued_bytes}});
}

auto reasons_json(const Subject& subject, Library library, const FileUse& file) {
  return json::list(file.reasons, [&subject, library](json::Writer& out, const auto& entry) {
    const auto& [reason, use] = entry;
    out.item({{"id", analysis::kReasonAdvice[reason].id},
              {"count", use.count},
              {"certain", use.certain},
              {"detail", detail_of(subject, reason, use)},
              {"cure", analysis::cure_of(library, reason)}});
  });
}

}  // namespace

std::string render_storage(const Subject& subject) {
  std::string text;
  for (const Library library : event_types::kLibraries) text += render_library(subject, library);
  uint64_t direct = 0;
  uint64_t fallbacks = 0;
  for (const RankProfile& rank : subject.profile.ranks) {
    direct += rank.storage.counted_direct;
    fallbacks += rank.storage.counted_fallbacks;
  }
  if (direct + fallbacks == 0) return text;
  return (text.empty() ? section_title("Storage") : text) +
         fmt::format("  The sampled GPUs' counters ended at {} on the fast path and {} on the fallback.\n",
                     format_count(direct), format_count(fallbacks));
}

void list_storage(json::Writer& out, const Subject& subject, const RankProfile& rank) {
  const std::vector<std::string>& names = subject.recording.strings;
  for (const auto& [key, use] : rank.storage.files) {
    const auto found = rank.storage.places.find(key.path);
    const analysis::FilePlace place =
        found != rank.storage.places.end() ? found->second : analysis::FilePlace{};
    out.item(json::object([&](json::Writer& file) {
      file.members({{"rank", rank.rank},
                    {"layer", layer_of(key.library)},
                    {"gpu", key.gpu},
                    {"file", names[key.path]},
                    {"filesystem", names[place.filesystem]},
                    {"mount_options", names[place.mount_options]},
                    {"device", names[place.device]},
                    {"alignment", place.alignment}});
      write_transfers(file, "read", "read", use.reads);
      write_transfers(file, "write", "written", use.writes);
      file.members({{"errors", use.errors},
                    {"fallbacks", use.fallbacks},
                    {"possible_fallbacks", use.possible_fallbacks},
                    {"reasons", reasons_json(subject, key.library, use)}});
    }));
  }
}

}  // namespace strait::report
