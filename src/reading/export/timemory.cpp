// Profiles in the text and JSON layouts of timemory, which rocprofiler-systems writes and hatchet reads.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>

#include "base/output_file.h"
#include "base/text.h"
#include "reading/analysis/call_tree.h"
#include "reading/export/folded.h"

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
  bool is_sampled = false;
};

constexpr std::array<Component, 5> kComponents{{
    {"wall_clock", Metric::kWallNs, "Elapsed real time", "sec", 1e9},
    {"cpu_clock", Metric::kCpuNs, "CPU time, user and system", "sec", 1e9},
    {"peak_rss", Metric::kPeakRssBytes, "Growth of the peak resident set size", "MB", 1e6},
    {kSampledComponents[0], Metric::kWallNs, "Sampled time", "sec", 1e9, true},
    {kSampledComponents[1], Metric::kCpuNs, "Sampled CPU time", "sec", 1e9, true},
}};

// A row of the profile. Nodes without a measurement of the component are left out.
struct Entry {
  const ThreadTree* tree;
  size_t thread;  // within its rank
  const TreeNode* node;
  int depth;
  uint64_t path_hash;
};

using Ranks = std::map<int64_t, std::vector<Entry>>;

Ranks entries_by_rank(std::span<const ThreadTree> trees, Metric metric, bool flat) {
  Ranks ranks;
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

// A program may have millions of named ranges, so no document is ever whole in memory.
class Output {
 public:
  explicit Output(const File& file) : file_(file) {}

  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    constexpr size_t kBlockBytes = size_t{1} << 20U;
    fmt::format_to(std::back_inserter(block_), format, std::forward<Values>(values)...);
    if (block_.size() >= kBlockBytes) flush();
  }

  void flush() {
    file_.write(block_);
    block_.clear();
  }

 private:
  const File& file_;
  std::string block_;
};

using Row = std::array<std::string, 12>;

Row row_of(const Component& component, const Entry& entry, bool with_rank) {
  const auto number = [&](double value) { return fmt::format("{:.6f}", value / component.unit_value); };
  const Statistics& s = (*entry.node)[component.metric];
  return {label_of(entry, with_rank) + (entry.node->open_calls != 0 ? " [open]" : ""),
          std::to_string(s.count),
          std::to_string(entry.depth),
          std::string(component.name),
          std::string(component.unit),
          number(s.sum),
          number(s.mean()),
          number(s.min),
          number(s.max),
          number(s.variance() / component.unit_value),
          number(std::sqrt(s.variance())),
          fmt::format("{:.1f}", s.sum > 0 ? 100 * self_of(s) / s.sum : 100)};
}

void write_text(Output& out, const Component& component, const Ranks& ranks) {
  // A longer label, such as a templated kernel's, pushes its own row out and widens no other.
  constexpr size_t kWidestColumn = 120;
  const Row header{"LABEL", "COUNT", "DEPTH", "METRIC", "UNITS",  "SUM",
                   "MEAN",  "MIN",   "MAX",   "VAR",    "STDDEV", "% SELF"};
  const auto for_each_row = [&](auto visit) {
    for (const auto& [rank, entries] : ranks) {
      for (const Entry& entry : entries) visit(row_of(component, entry, ranks.size() > 1));
    }
  };
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  const auto measure = [&](const Row& row) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::clamp(row[i].size(), widths[i], kWidestColumn);
  };
  const auto print = [&](const Row& row) {
    out.print("| {:<{}} ", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) out.print("| {:>{}} ", row[i], widths[i]);
    out.print("|\n");
  };
  measure(header);
  for_each_row(measure);
  size_t inner_width = 3 * widths.size() - 1;
  for (const size_t width : widths) inner_width += width;
  const std::string rule = "|" + std::string(inner_width, '-') + "|\n";
  out.print("{0}|{1:^{2}}|\n{0}", rule, to_upper(component.description), inner_width);
  print(header);
  out.print("{}", rule);
  for_each_row(print);
  out.print("{}", rule);
}

// Readers take a number without a point for an integer.
std::string real(double value) {
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// The members of an object, without its braces.
void write_measurement(Output& out, const Component& component, const Statistics& s, double sum) {
  const double unit = component.unit_value;
  // Exclusive figures are not kept for each call, so their spread is that of the inclusive ones, scaled.
  const double scale = (s.sum > 0 ? sum / s.sum : 1) / unit;
  out.print(R"("entry":{{"laps":{0},"value":{1},"accum":{1},"repr_data":{2},"repr_display":{2}}},)"
            R"("stats":{{"sum":{2},"count":{0},"min":{3},"max":{4},"sqr":{5},"mean":{6},"stddev":{7}}})",
            s.count, static_cast<int64_t>(sum), real(sum / unit), real(s.min * scale), real(s.max * scale),
            real(s.sum_of_squares * scale * scale), real(s.mean() * scale),
            real(std::sqrt(s.variance()) * scale));
}

void write_open_calls(Output& out, const Entry& entry) {
  if (entry.node->open_calls != 0) out.print(R"("open":{},)", entry.node->open_calls);
}

void write_list(Output& out, const Component& component, std::span<const Entry> entries, bool with_rank) {
  const char* separator = "";
  for (const Entry& entry : entries) {
    const Statistics& s = (*entry.node)[component.metric];
    out.print(R"({}{{"hash":{},"prefix":{},"depth":{},"rolling_hash":{},)", std::exchange(separator, ","),
              std::hash<std::string>()(entry.node->name), json_string(label_of(entry, with_rank)),
              entry.depth, entry.path_hash);
    write_open_calls(out, entry);
    write_measurement(out, component, s, s.sum);
    out.print("}}");
  }
}

// Ends a node that has been begun. Consumes the entries at `depth` and below from the front of `rest`, as its
// children.
void write_subtree(Output& out, const Component& component, const Statistics& s, std::span<const Entry>& rest,
                   int depth) {
  out.print(R"("inclusive":{{)");
  write_measurement(out, component, s, s.sum);
  out.print(R"(}},"exclusive":{{)");
  write_measurement(out, component, s, self_of(s));
  out.print(R"(}}}},"children":[)");
  for (const char* separator = ""; !rest.empty() && rest[0].depth == depth; separator = ",") {
    const Entry& entry = rest[0];
    rest = rest.subspan(1);
    out.print(R"({}{{"node":{{"hash":{},"prefix":{},"tid":[{}],"pid":[{}],"depth":{},"is_dummy":false,)",
              separator, std::hash<std::string>()(entry.node->name), json_string(entry.node->name),
              entry.thread, entry.tree->process->pid, depth);
    write_open_calls(out, entry);
    write_subtree(out, component, (*entry.node)[component.metric], rest, depth + 1);
  }
  out.print("]}}");
}

void write_json(Output& out, const Component& component, const Ranks& ranks, const Source& source,
                size_t threads) {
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
  out.print("\"{}\":{},\n\"ranks\":[", component.name, text);
  const char* separator = "\n";
  for (const auto& [rank, entries] : ranks) {
    out.print(R"({}{{"rank":{},"graph_size":{},"graph":[)", std::exchange(separator, ",\n"), rank,
              entries.size());
    write_list(out, component, entries, ranks.size() > 1);
    out.print("]}}");
  }
  out.print("],\n\"graph\":[");
  separator = "\n";
  for (const auto& [rank, entries] : ranks) {
    std::span<const Entry> rest(entries);
    // hatchet looks through a root whose hash is 0, and would skip any other root that has no children.
    out.print(R"({}[{{"node":{{"hash":0,"prefix":"","depth":-1,"is_dummy":true,"tid":[],"pid":[],)",
              std::exchange(separator, ",\n"));
    write_subtree(out, component, {}, rest, 0);
    out.print("]");
  }
  out.print("]}}");
}

}  // namespace

void write_timemory(const Source& source, bool flat, std::span<const ProfileRequest> requests) {
  const std::vector<ThreadTree> call_trees =
      analysis::make_call_trees(source.recording, source.processes, flat, source.progress, source.window);
  const std::vector<ThreadTree> sample_trees =
      analysis::make_sample_trees(source.recording, source.processes, source.locations, flat, source.window);
  for (const ProfileRequest& request : requests) {
    OutputFile file(request.path);
    Output out(file.file());
    if (request.json) out.print("{{\"timemory\":{{\n");
    const char* separator = "";
    for (const Component& component : kComponents) {
      if (std::count(request.components.begin(), request.components.end(), component.name) == 0) continue;
      const std::vector<ThreadTree>& trees = component.is_sampled ? sample_trees : call_trees;
      const auto ranks = entries_by_rank(trees, component.metric, flat);
      out.print("{}", std::exchange(separator, request.json ? ",\n" : "\n"));
      if (request.json) {
        write_json(out, component, ranks, source, trees.size());
      } else {
        write_text(out, component, ranks);
      }
    }
    if (request.json) out.print("}}}}\n");
    out.flush();
    file.commit();
  }
}

}  // namespace strait::exports
