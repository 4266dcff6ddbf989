#include <fmt/core.h>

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

std::string list_transfers(const char* verb, const char* participle, const Transfers& t) {
  const std::optional<double> rate = t.bytes_per_second();
  return fmt::format(R"("{0}s": {2}, "bytes_{1}": {3}, "{0}_ns": {4}, "{0}_bytes_per_s": {5}, )"
                     R"("queued_{0}s": {6}, "queued_{0}_bytes": {7})",
                     verb, participle, t.count, t.bytes, t.time_ns,
                     rate ? fmt::format("{:.0f}", *rate) : "null", t.queued, t.queued_bytes);
}

std::string list_reasons(const Subject& subject, Library library, const FileUse& file) {
  std::vector<std::string> items;
  items.reserve(file.reasons.size());
  for (const auto& [reason, use] : file.reasons) {
    items.push_back(fmt::format(R"({{"id": "{}", "count": {}, "certain": {}, "detail": {}, "cure": {}}})",
                                analysis::kReasonAdvice[reason].id, use.count, use.certain,
                                json_string(detail_of(subject, reason, use)),
                                json_string(analysis::cure_of(library, reason))));
  }
  return join(items, ", ");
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

std::vector<std::string> list_storage(const Subject& subject, const RankProfile& rank) {
  const auto name = [&](trace::StringId id) { return json_string(subject.recording.strings[id]); };
  std::vector<std::string> items;
  items.reserve(rank.storage.files.size());
  for (const auto& [key, use] : rank.storage.files) {
    const auto found = rank.storage.places.find(key.path);
    const analysis::FilePlace place =
        found != rank.storage.places.end() ? found->second : analysis::FilePlace{};
    items.push_back(fmt::format(
        R"({{"rank": {}, "layer": "{}", "gpu": {}, "file": {}, "filesystem": {}, "mount_options": {}, )"
        R"("device": {}, "alignment": {}, {}, {}, "errors": {}, "fallbacks": {}, "possible_fallbacks": {}, )"
        R"("reasons": [{}]}})",
        rank.rank, layer_of(key.library), key.gpu, name(key.path), name(place.filesystem),
        name(place.mount_options), name(place.device), place.alignment,
        list_transfers("read", "read", use.reads), list_transfers("write", "written", use.writes), use.errors,
        use.fallbacks, use.possible_fallbacks, list_reasons(subject, key.library, use)));
  }
  return items;
}

}  // namespace strait::report
