// What a user can ask of a recording that they name: a report, an export or a comparison. This folder opens
// the recording, decides where the answer goes and what it may replace, and says what the answer lacks.
// analysis/, report/ and export/ do the rest. formats.h says how to add a format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/steps/steps.h"
#include "reading/outputs/formats.h"
#include "settings/rank_filter.h"

namespace strait::outputs {

struct ReportRequest {
  std::string recording;
  bool as_json = false;
  std::optional<std::string> page;
  bool forces = false;  // the page replaces any file
  int64_t top = 0;      // see report::Length
  bool diagnoses = true;
  analysis::Focus focus;
  bool may_use_mpi = true;
  std::optional<std::string> mpi_library;
  std::vector<std::string>
      words;  // of the command line, which workers compare, and with which one starts again alone
};

// Under mpirun, the processes share the work.
void report_recording(const ReportRequest& request);

struct ExportRequest {
  const Format* format;
  analysis::Focus focus;
  settings::RankList ranks;
  std::string recording;
  std::string output;  // a file or a folder; empty for the recording's
  WriteOptions options;
};

// The settings choose the components of a profile.
void export_recording(const ExportRequest& request, const settings::Settings& chosen);

struct DiffRequest {
  std::vector<std::string> recordings;  // before and after, or three or more for a study of scaling
  analysis::Focus focus;
  bool as_json = false;
  std::optional<std::string> page;
  bool forces = false;
  std::optional<double> threshold_pct;
  std::optional<std::string> function;  // that the threshold applies to, instead of the run
  bool is_weak = false;
};

// Returns whether the threshold was exceeded.
bool compare_recordings(const DiffRequest& request);

}  // namespace strait::outputs
