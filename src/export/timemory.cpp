// Profiles in the text and JSON layouts of timemory, which rocprofiler-systems writes and hatchet reads.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/call_tree.h"
#include "base/text.h"
#include "export/export.h"

namespace strait::exports {
namespace {

using analysis::Metric;
using analysis::Statistics;
using analysis::ThreadTree;
using analysis::TreeNode;
using Json = nlohmann::ordered_json;

struct Component {
  std::string_view name;
  Metric metric;
  std::string_view description;
  std::string_view unit;
  double unit_value;  // nanoseconds or bytes in one unit
};

constexpr std::array<Component, 3> kComponents{{
    {"wall_clock", Metric::kWallNs, "Elapsed real time", "sec", 1e9},
    {"cpu_clock", Metric::kCpuNs, "CPU time, user and system", "sec", 1e9},
    {"peak_rss", Metric::kPeakRssBytes, "Growth of the peak resident set size", "MB", 1e6},
}};

// A row of the profile. Nodes without a measurement of the component are left out.
struct Entry {
  const ThreadTree* tree;
  size_t thread;  // within its rank
  const TreeNode* node;
  int depth;
  uint64_t path_hash;
};

std::map<int64_t, std::vector<Entry>> entries_by_rank(std::span<const ThreadTree> trees, Metric metric,
                                                      bool flat) {
  std::map<int64_t, std::vector<Entry>> ranks;
  std::map<int64_t, size_t> threads;
  for (const ThreadTree& tree : trees) {
    std::vector<Entry>& entries = ranks[tree.process->rank];
    const size_t thread = threads[tree.process->rank]++;
    const std::function<void(uint32_t, int, uint64_t)> visit = [&](uint32_t index, int depth, uint64_t hash) {
      const TreeNode& node = tree.nodes[index];
      const bool measured = node[metric].count != 0;
      hash += std::hash<std::string>()(node.name);
      if (measured) entries.push_back({&tree, thread, &node, depth, hash});
      for (const uint32_t child : node.children) {
        visit(child, depth + (measured && !flat ? 1 : 0), flat ? 0 : hash);
      }
    };
    visit(0, 0, 0);
  }
  return ranks;
}

std::string label_of(const Entry& entry, bool with_rank) {
  const std::string rank = with_rank ? fmt::format("|{}", entry.tree->process->rank) : "";
  const std::string indent =
      entry.depth > 0 ? std::string(2 * static_cast<size_t>(entry.depth - 1), ' ') + "|_" : "";
  return fmt::format("{}|{}>>> {}{}", rank, entry.thread, indent, printable(entry.node->name));
}

double self_of(const Statistics& statistics) { return std::max(0.0, statistics.sum - statistics.children); }

std::string render_text(const Component& component, const std::map<int64_t, std::vector<Entry>>& ranks) {
  using Row = std::array<std::string, 12>;
  std::vector<Row> rows{
      {"LABEL", "COUNT", "DEPTH", "METRIC", "UNITS", "SUM", "MEAN", "MIN", "MAX", "VAR", "STDDEV", "% SELF"}};
  const auto number = [&](double value) { return fmt::format("{:.6f}", value / component.unit_value); };
  for (const auto& [rank, entries] : ranks) {
    for (const Entry& entry : entries) {
      const Statistics& s = (*entry.node)[component.metric];
      rows.push_back({label_of(entry, ranks.size() > 1), std::to_string(s.count), std::to_string(entry.depth),
                      std::string(component.name), std::string(component.unit), number(s.sum),
                      number(s.mean()), number(s.min), number(s.max),
                      number(s.variance() / component.unit_value), number(std::sqrt(s.variance())),
                      fmt::format("{:.1f}", s.sum > 0 ? 100 * self_of(s) / s.sum : 100)});
    }
  }
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  size_t inner_width = 3 * widths.size() - 1;
  for (const size_t width : widths) inner_width += width;
  const std::string rule = "|" + std::string(inner_width, '-') + "|\n";
  std::string text = rule + fmt::format("|{:^{}}|\n", to_upper(component.description), inner_width) + rule;
  for (const Row& row : rows) {
    text += fmt::format("| {:<{}} ", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("| {:>{}} ", row[i], widths[i]);
    text += "|\n";
    if (&row == rows.data()) text += rule;
  }
  return text + rule;
}

Json measurement(const Component& component, const Statistics& s, double sum) {
  const double unit = component.unit_value;
  // Exclusive figures are not kept for each call, so their spread is that of the inclusive ones, scaled.
  const double scale = (s.sum > 0 ? sum / s.sum : 1) / unit;
  const auto amount = static_cast<int64_t>(sum);
  return {{"entry",
           {{"laps", s.count},
            {"value", amount},
            {"accum", amount},
            {"repr_data", sum / unit},
            {"repr_display", sum / unit}}},
          {"stats",
           {{"sum", sum / unit},
            {"count", s.count},
            {"min", s.min * scale},
            {"max", s.max * scale},
            {"sqr", s.sum_of_squares * scale * scale},
            {"mean", s.mean() * scale},
            {"stddev", std::sqrt(s.variance()) * scale}}}};
}

Json list_form(const Component& component, std::span<const Entry> entries, bool with_rank) {
  Json graph = Json::array();
  for (const Entry& entry : entries) {
    const Statistics& s = (*entry.node)[component.metric];
    Json item{{"hash", std::hash<std::string>()(entry.node->name)},
              {"prefix", label_of(entry, with_rank)},
              {"depth", entry.depth},
              {"rolling_hash", entry.path_hash}};
    item.update(measurement(component, s, s.sum));
    graph.push_back(std::move(item));
  }
  return graph;
}

// Consumes the entries at `depth` and below from the front of `rest`.
Json tree_form(const Component& component, std::span<const Entry>& rest, int depth) {
  Json siblings = Json::array();
  while (!rest.empty() && rest[0].depth == depth) {
    const Entry& entry = rest[0];
    rest = rest.subspan(1);
    const Statistics& s = (*entry.node)[component.metric];
    Json node{{"hash", std::hash<std::string>()(entry.node->name)},
              {"prefix", entry.node->name},
              {"tid", Json::array({entry.thread})},
              {"pid", Json::array({entry.tree->process->pid})},
              {"depth", depth},
              {"is_dummy", false},
              {"inclusive", measurement(component, s, s.sum)},
              {"exclusive", measurement(component, s, self_of(s))}};
    siblings.push_back({{"node", std::move(node)}, {"children", tree_form(component, rest, depth + 1)}});
  }
  return siblings;
}

// Written a rank at a time, since a document of thousands of ranks would be large in memory.
void write_json(const File& file, const Component& component,
                const std::map<int64_t, std::vector<Entry>>& ranks, const Source& source, size_t threads) {
  const std::string identifier = to_upper(component.name);
  const Json head{{"properties",
                   {{"value", static_cast<int>(component.metric)},
                    {"enum", identifier},
                    {"id", component.name},
                    {"ids", Json::array({component.name})}}},
                  {"type", component.name},
                  {"description", component.description},
                  {"unit_value", static_cast<int64_t>(component.unit_value)},
                  {"unit_repr", component.unit},
                  {"thread_scope_only", false},
                  {"thread_count", threads},
                  {"mpi_size", ranks.size()},
                  {"process_count", source.processes.size()},
                  {"num_ranks", ranks.size()}};
  std::string text = head.dump();
  text.pop_back();
  file.write(fmt::format("\"{}\":{},\n\"ranks\":[", component.name, text));
  const char* separator = "\n";
  for (const auto& [rank, entries] : ranks) {
    const Json listed{{"rank", rank},
                      {"graph_size", entries.size()},
                      {"graph", list_form(component, entries, ranks.size() > 1)}};
    file.write(std::exchange(separator, ",\n") + listed.dump());
  }
  file.write("],\n\"graph\":[");
  separator = "\n";
  for (const auto& [rank, entries] : ranks) {
    std::span<const Entry> rest(entries);
    // hatchet looks through a root whose hash is 0, and would skip any other root that has no children.
    const Json root{{"node",
                     {{"hash", 0},
                      {"prefix", ""},
                      {"depth", -1},
                      {"is_dummy", true},
                      {"tid", Json::array()},
                      {"pid", Json::array()},
                      {"inclusive", measurement(component, {}, 0)},
                      {"exclusive", measurement(component, {}, 0)}}},
                    {"children", tree_form(component, rest, 0)}};
    file.write(std::exchange(separator, ",\n") + Json::array({root}).dump());
  }
  file.write("]}");
}

}  // namespace

void write_timemory(const Source& source, bool flat, std::span<const ProfileRequest> requests) {
  const std::vector<ThreadTree> trees =
      analysis::make_call_trees(source.recording, source.processes, flat, source.progress);
  for (const ProfileRequest& request : requests) {
    AtomicFile out(request.path);
    if (request.json) out.file().write("{\"timemory\":{\n");
    const char* separator = "";
    for (const Component& component : kComponents) {
      if (std::count(request.components.begin(), request.components.end(), component.name) == 0) continue;
      const auto ranks = entries_by_rank(trees, component.metric, flat);
      out.file().write(std::exchange(separator, request.json ? ",\n" : "\n"));
      if (request.json) {
        write_json(out.file(), component, ranks, source, trees.size());
      } else {
        out.file().write(render_text(component, ranks));
      }
    }
    if (request.json) out.file().write("}}\n");
    out.commit();
  }
}

}  // namespace strait::exports
