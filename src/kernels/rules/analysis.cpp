#include "kernels/rules/analysis.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kernels/rules/ranking.h"
#include "kernels/rules/reference_tree.h"
#include "kernels/shares.h"

namespace strait::counters {
namespace {

bool is_within(std::string_view id, std::string_view outer) {
  return id.starts_with(outer) && (id.size() == outer.size() || id[outer.size()] == '.');
}

bool has_id(const Catalogue& all, const std::string& id) {
  const auto holds_it = [&](const Block& block) {
    return block.id == id || std::ranges::count(block.tables, id, &MetricTable::id) > 0;
  };
  return std::ranges::any_of(all.blocks, holds_it) || find_metric(all, id) != nullptr;
}

// False if none of the architectures has the id.
bool borrow(const std::string& id, std::span<const std::string> architectures, std::vector<Block>& blocks) {
  for (const std::string& architecture : architectures) {
    Catalogue theirs = catalogue(architecture);
    if (!has_id(theirs, id)) continue;
    for (Block& block : select_blocks(std::move(theirs.blocks), {.blocks = {id}})) {
      auto place = std::ranges::find_if(
          blocks, [&](const Block& own) { return parse_integer(own.id) >= parse_integer(block.id); });
      if (place == blocks.end() || place->id != block.id) {
        place = blocks.insert(place, {block.id, block.name});
      }
      std::ranges::move(block.tables, std::back_inserter(place->tables));
    }
    return true;
  }
  return false;
}

Measurements measure_in_range(const Workload& workload, const Request& request) {
  Measurements measured = measure(workload, request);
  for (size_t index = 0; index < request.formulas.size(); ++index) {
    keep_in_range(request.formulas[index], measured.values[index]);
    for (Kernel& kernel : measured.kernels) keep_in_range(request.formulas[index], kernel.values[index]);
  }
  return measured;
}

// Empty if it does apply.
std::string why_no_tree(const Workload& workload) {
  if (workload.architecture != "gfx950") {
    return fmt::format("the reference rules are for gfx950, not {}; try --rules strait",
                       workload.architecture);
  }
  return workload.has_bandwidth_analysis.value_or(true)
             ? ""
             : "recorded without --membw-analysis; try --rules strait";
}

void diagnose_with_tree(Analysis& analysis, Request& request) {
  const std::string obstacle = why_no_tree(analysis.workload);
  if (obstacle.empty()) std::ranges::move(tree_formulas(), std::back_inserter(request.formulas));
  analysis.measurements = measure_in_range(analysis.workload, request);
  if (obstacle.empty()) {
    analysis.diagnosis = evaluate_tree(std::span(analysis.measurements.values).subspan(analysis.keys.size()));
    return;
  }
  analysis.diagnosis.status = Status::kUnavailable;
  analysis.diagnosis.reason = obstacle;
  analysis.warnings.push_back("no diagnosis: " + obstacle + ".");
}

void diagnose_each_dispatch(Analysis& analysis, Request& request) {
  const std::vector<SignalFormula> formulas = signal_formulas(analysis.workload);
  for (const SignalFormula& each : formulas) request.dispatch_formulas.push_back(each.formula);
  std::vector<Signals> signals;
  request.on_dispatch = [&](const Dispatch&, std::span<const Value> values) {
    signals.push_back(make_signals(formulas, values));
  };
  analysis.measurements = measure_in_range(analysis.workload, request);
  request.on_dispatch = nullptr;
  analysis.diagnosis = rank_causes(analysis.measurements, signals, analysis.warnings);
}

}  // namespace

bool Question::covers(std::string_view id) const {
  return blocks.empty() ||
         std::ranges::any_of(blocks, [&](const std::string& outer) { return is_within(id, outer); });
}

Value Analysis::value(std::string_view key) const {
  const auto place = keys.find(key);
  if (place != keys.end()) return measurements.values[place->second];
  return {std::nullopt, workload.architecture + " has no such metric"};
}

std::vector<Block> select_blocks(std::vector<Block> blocks, const Question& question) {
  for (Block& block : blocks) {
    for (MetricTable& table : block.tables) {
      std::erase_if(table.metrics, [&](const Metric& metric) {
        return !question.covers(metric.id) && !question.covers(metric.key);
      });
    }
    std::erase_if(block.tables, [](const MetricTable& table) { return table.metrics.empty(); });
  }
  std::erase_if(blocks,
                [&](const Block& block) { return block.tables.empty() && !question.covers(block.id); });
  return blocks;
}

std::vector<Block> asked_blocks(const std::string& architecture, const Question& question) {
  Catalogue all = catalogue(architecture);
  std::vector<std::string> own;
  own.reserve(all.blocks.size());
  for (const Block& block : all.blocks) own.push_back(block.id);
  std::vector<std::string> foreign = question.blocks;
  std::erase_if(foreign, [&](const std::string& id) { return has_id(all, id); });
  std::vector<Block> blocks = select_blocks(std::move(all.blocks), question);
  for (const std::string& id : foreign) {
    if (borrow(id, question.architectures, blocks)) continue;
    throw UsageError(fmt::format(
        "{0} has no block, table or metric '{1}'. Its blocks are {2}; --list-metrics {0} shows them.",
        architecture, printable(id), join(own, ", ")));
  }
  return blocks;
}

Analysis analyse(const Question& question) {
  Analysis analysis;
  analysis.question = question;
  analysis.workload = open_workload(question.path);
  analysis.warnings = analysis.workload.warnings;
  analysis.blocks = asked_blocks(analysis.workload.architecture, question);
  if (question.only_lists) analysis.blocks.clear();

  Request request;
  request.selection = question.selection;
  request.normalisation = question.normalisation;
  for (const Metric* metric : metrics_of(analysis.blocks)) {
    if (analysis.keys.try_emplace(metric->key, request.formulas.size()).second) {
      request.formulas.push_back(metric->key);
    }
  }
  if (question.only_lists || !question.covers("30")) {
    analysis.measurements = measure_in_range(analysis.workload, request);
  } else if (question.rules == RuleSet::kReference) {
    diagnose_with_tree(analysis, request);
  } else {
    diagnose_each_dispatch(analysis, request);
  }
  std::ranges::copy(analysis.measurements.warnings, std::back_inserter(analysis.warnings));
  return analysis;
}

}  // namespace strait::counters
