// Every layout is read as the same stream: one record for each dispatch, with only the inputs that are
// wanted.
#pragma once

#include "kernels/workload.h"

namespace strait::counters {

struct Record {
  int64_t id = 0;
  int64_t gpu = 0;
  std::string kernel;
  double duration_ns = kUnknown;  // never 0
  bool passes_differ = false;
  std::vector<double> values;  // one for each wanted input, kUnknown where it was not recorded
};

// What a reader is asked for, and where its results go. It may change the record that it has handed over.
struct Reading {
  std::span<const std::string> inputs;
  const Facts& facts;
  std::vector<std::string>& warnings;
  std::function<void(Record&)> on_record;
};

// Throws Error if there is no dispatch.
void read_records(const Workload& workload, std::span<const std::string> inputs,
                  std::vector<std::string>& warnings, const std::function<void(const Record&)>& on_record);

void read_wide(const Source& source, const Reading& reading);
void read_long(const Source& source, const Reading& reading);
void read_rocpd(const Source& source, const Reading& reading);
void read_native(const Source& source, const Reading& reading);
void read_nsight(const Source& source, const Reading& reading);

// These fill in all of a workload but its path and its sources.
void describe_amd(const fs::path& folder, Workload& workload);
void describe_nsight(const fs::path& file, Workload& workload);

class Csv;
// Whether Strait wrote the file, which is at its first row of values. Throws Error if a later Strait did.
bool check_version(Csv& csv);

bool is_nsight_file(const fs::path& file);
// Throws Error if this is the log of a run of ncu that recorded nothing.
void fail_if_nsight_failed(const fs::path& file);

// Reorders `values`, of which there is at least one.
double median(std::span<double> values);

}  // namespace strait::counters
