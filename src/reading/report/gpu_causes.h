// Why the GPUs were idle, and which lines and operators their time went to.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "reading/analysis/gpu_lines.h"
#include "reading/report/report.h"

namespace strait::report {

// Over all ranks, with a row for each kind of cause that matters. The terminal and the page both show it.
struct IdleTable {
  struct Row {
    std::string cause;
    int64_t steady_ns = 0;  // or in the whole run, if that has no steps
    int64_t outside_ns = 0;
    std::vector<std::string> figures;  // the last is the costliest place
  };

  std::vector<std::string> headings;  // for the cause and each figure
  std::vector<Row> rows;
};
IdleTable tabulate_idleness(const Subject& subject);

std::string render_idleness(const Subject& subject);
std::string render_gpu_lines(const analysis::GpuTimes& times, size_t most_rows);
std::string render_gpu_operators(const analysis::GpuTimes& times, size_t most_rows);

void list_gpu_idle(json::Writer& out, const Subject& subject);
void list_gpu_lines(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank);

}  // namespace strait::report
