// Profiles in the text and JSON layouts of timemory, which rocprofiler-systems writes and hatchet reads.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>

#include "base/json.h"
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
using json::Real;
using json::Writer;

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

// Readers take a number without a point for an integer, so these are Reals.
void write_measurement(Writer& out, const Component& component, const Statistics& s, double sum) {
  // Exclusive figures are not kept for each call, so their spread is that of the inclusive ones, scaled.
  const double scale = (s.sum > 0 ? sum / s.sum : 1) / component.unit_value;
  const auto whole = static_cast<int64_t>(sum);
  const Real units{sum / component.unit_value};
  out.members({{"entry",
                {{"laps", s.count},
                 {"value", whole},
                 {"accum", whole},
                 {"repr_data", units},
                 {"repr_display", units}}},
               {"stats",
                {{"sum", units},
                 {"count", s.count},
                 {"min", Real{s.min * scale}},
                 {"max", Real{s.max * scale}},
                 {"sqr", Real{s.sum_of_squares * scale * scale}},
                 {"mean", Real{s.mean() * scale}},
                 {"stddev", Real{std::sqrt(s.variance()) * scale}}}}});
}

void write_open_calls(Writer& out, const Entry& entry) {
  if (entry.node->open_calls != 0) out.members({{"open", entry.node->open_calls}});
}

void write_row(Writer& out, const Component& component, const Entry& entry, bool with_rank) {
  const Statistics& s = (*entry.node)[component.metric];
  out.item(json::object([&](Writer& row) {
    row.members({{"hash", std::hash<std::string>()(entry.node->name)},
                 {"prefix", label_of(entry, with_rank)},
                 {"depth", entry.depth},
                 {"rolling_hash", entry.path_hash}});
    write_open_calls(row, entry);
    write_measurement(row, component, s, s.sum);
  }));
}

void write_node(Writer& out, const Component& component, const Entry* entry) {
  if (entry != nullptr) {
    out.members({{"hash", std::hash<std::string>()(entry->node->name)},
                 {"prefix", entry->node->name},
                 {"tid", std::array{entry->thread}},
                 {"pid", std::array{entry->tree->process->pid}},
                 {"depth", entry->depth},
                 {"is_dummy", false}});
    write_open_calls(out, *entry);
  } else {
    // hatchet looks through a root whose hash is 0, and would skip any other root that has no children.
    const std::span<const int> none;
    out.members(
        {{"hash", 0}, {"prefix", ""}, {"depth", -1}, {"is_dummy", true}, {"tid", none}, {"pid", none}});
  }
  const Statistics s = entry != nullptr ? (*entry->node)[component.metric] : Statistics{};
  const auto measurement = [&](double sum) {
    return json::object([&, sum](Writer& members) { write_measurement(members, component, s, sum); });
  };
  out.members({{"inclusive", measurement(s.sum)}, {"exclusive", measurement(self_of(s))}});
}

// Takes what lies below `entry`, which is null for the root, from the front of `rest`.
void write_subtree(Writer& out, const Component& component, const Entry* entry,
                   std::span<const Entry>& rest) {
  const auto children = json::list([&](Writer& list) {
    while (!rest.empty() && rest[0].depth == (entry != nullptr ? entry->depth + 1 : 0)) {
      write_subtree(list, component, std::exchange(rest, rest.subspan(1)).data(), rest);
    }
  });
  out.item({{"node", json::object([&](Writer& node) { write_node(node, component, entry); })},
            {"children", children}});
}

void write_component(Writer& out, const Component& component, const Ranks& ranks, size_t processes,
                     size_t threads) {
  const auto write_list = [&](Writer& list, const Ranks::value_type& rank) {
    const auto row = [&](Writer& rows, const Entry& entry) {
      write_row(rows, component, entry, ranks.size() > 1);
    };
    list.item(
        {{"rank", rank.first}, {"graph_size", rank.second.size()}, {"graph", json::list(rank.second, row)}});
  };
  const auto write_tree = [&](Writer& list, const Ranks::value_type& rank) {
    std::span<const Entry> rest(rank.second);
    list.item(json::list([&](Writer& roots) { write_subtree(roots, component, nullptr, rest); }));
  };
  const auto profile = json::object([&](Writer& members) {
    members.members({{"properties",
                      {{"value", static_cast<int>(component.metric)},
                       {"enum", to_upper(component.name)},
                       {"id", component.name},
                       {"ids", std::array{component.name}}}},
                     {"type", component.name},
                     {"description", component.description},
                     {"unit_value", static_cast<int64_t>(component.unit_value)},
                     {"unit_repr", component.unit},
                     {"thread_scope_only", false},
                     {"thread_count", threads},
                     {"mpi_size", ranks.size()},
                     {"process_count", processes},
                     {"num_ranks", ranks.size()}});
    members.member_lines(
        {{"ranks", json::lines(ranks, write_list)}, {"graph", json::lines(ranks, write_tree)}});
  });
  out.member_lines({{component.name, profile}});
}

}  // namespace

void write_timemory(const Source& source, bool flat, std::span<const ProfileRequest> requests) {
  const std::vector<ThreadTree> call_trees =
      analysis::make_call_trees(source.recording, source.processes, flat, source.progress, source.window);
  const std::vector<ThreadTree> sample_trees =
      analysis::make_sample_trees(source.recording, source.processes, source.locations, flat, source.window);
  for (const ProfileRequest& request : requests) {
    const auto for_each_component = [&](auto write) {
      for (const Component& component : kComponents) {
        if (std::ranges::count(request.components, component.name) == 0) continue;
        const std::vector<ThreadTree>& trees = component.is_sampled ? sample_trees : call_trees;
        write(component, entries_by_rank(trees, component.metric, flat), trees.size());
      }
    };
    OutputFile file(request.path);
    if (request.json) {
      const auto components = json::object([&](Writer& out) {
        for_each_component([&](const Component& component, const Ranks& ranks, size_t threads) {
          write_component(out, component, ranks, source.processes.size(), threads);
        });
      });
      const auto write = [&](std::string_view block) { file.file().write(block); };
      json::stream({{"timemory", components}}, write, json::Spacing::kCompact);
    } else {
      Output out(file.file());
      const char* separator = "";
      for_each_component([&](const Component& component, const Ranks& ranks, size_t /*threads*/) {
        out.print("{}", std::exchange(separator, "\n"));
        write_text(out, component, ranks);
      });
      out.flush();
    }
    file.commit();
  }
}

}  // namespace strait::exports
