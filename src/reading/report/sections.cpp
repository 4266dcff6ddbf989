#include "reading/report/sections.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "reading/trace/contexts.h"

namespace strait::report {
namespace {

// "libmd.so+0x1a2b (md::Comm::send)" becomes "md::Comm::send".
std::string without_offset(const std::string& label) {
  const size_t name = label.find(" (");
  if (name == std::string::npos || label.find("+0x") > name) return label;
  return label.substr(name + 2, label.size() - name - 3);
}

// "comm.h:7 (md::Comm::send)" becomes "comm.h:7 (Comm::send)".
std::string without_scopes(const std::string& label) {
  const size_t open = label.find(" (");
  const size_t name = open != std::string::npos && label.ends_with(')') ? open + 2 : 0;
  std::vector<size_t> starts{name};  // of the parts of the name
  int depth = 0;
  for (size_t at = name; at < label.size(); ++at) {
    depth += label[at] == '<' || label[at] == '(' ? 1 : label[at] == '>' || label[at] == ')' ? -1 : 0;
    if (depth == 0 && label.compare(at, 2, "::") == 0) starts.push_back(at + 2);
  }
  return starts.size() > 2 ? label.substr(0, name) + label.substr(starts[starts.size() - 2]) : label;
}

}  // namespace

std::string section_title(std::string_view title) { return fmt::format("\n{}\n", title); }

std::string site_label(const Subject& subject, uint32_t site) {
  constexpr int kWidth = 72;
  std::vector<std::string> parts = trace::parts_of_label(subject.locations[site].label);
  const auto excess = [&] { return text_width(printable(join(parts, trace::kFrom))) - kWidth; };
  for (const auto shorten : {without_offset, without_scopes}) {
    if (excess() > 0) std::ranges::transform(parts, parts.begin(), shorten);
  }
  // The longer part gives way first, so that the caller is never lost.
  std::string& longer = *std::ranges::max_element(parts, {}, text_width);
  longer = shortened(longer, std::max(text_width(longer) - excess(), kWidth / 2 - 3));
  for (std::string& part : parts) {
    if (&part != &longer) part = shortened(part, text_width(part) - excess());
  }
  return join(parts, trace::kFrom);
}

std::string percent(int64_t part, int64_t whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100.0 * static_cast<double>(part) / static_cast<double>(whole))
                   : "-";
}

std::string bytes_or_blank(uint64_t bytes) { return bytes != 0 ? format_bytes(bytes) : ""; }

std::string rate_or_dash(std::optional<double> bytes_per_s) {
  return bytes_per_s ? format_bytes(static_cast<uint64_t>(std::min(*bytes_per_s, 1e18))) + "/s" : "-";
}

std::string and_more(size_t count, size_t shown) {
  return count > shown ? fmt::format("  and {} more; --json lists them\n", count - shown) : "";
}

int64_t time_of_all_ranks_ns(const Subject& subject) {
  int64_t total_ns = 0;
  // Threads can be in calls at once, and then there is more of that time than of the clock's.
  for (const analysis::RankProfile& rank : subject.profile.ranks) {
    total_ns += std::max(rank.wall_ns(), rank.traced_ns);
  }
  return total_ns;
}

std::map<analysis::FunctionKey, analysis::Totals> functions_of(const analysis::Profile& profile,
                                                               analysis::FunctionKind kind) {
  std::map<analysis::FunctionKey, analysis::Totals> all;
  for (const analysis::RankProfile& rank : profile.ranks) {
    for (const auto& [key, totals] : rank.functions) {
      if (key.kind == kind) all[key] += totals;
    }
  }
  return all;
}

void write_frame(json::Writer& out, const trace::Frame& frame) {
  out.members(
      {{"function", frame.function}, {"file", frame.file}, {"line", frame.line}, {"module", frame.module}});
}

void list_context(json::Writer& out, const Subject& subject, uint32_t site) {
  const std::vector<const trace::Frame*> frames =
      trace::context_of(subject.recording, subject.locations, site);
  for (size_t left = frames.size(); left > 0; --left) {
    out.item(json::object([&](json::Writer& frame) { write_frame(frame, *frames[left - 1]); }));
  }
}

}  // namespace strait::report
