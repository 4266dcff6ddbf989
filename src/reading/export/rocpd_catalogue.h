// The small tables of a rocpd database: processes, threads, GPUs, streams, kernels, counters and strings. A
// row gets its id when an event first needs it, and all of them are inserted after the events.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "reading/export/export.h"
#include "reading/export/rocpd_schema.h"
#include "reading/export/volume_counters.h"

namespace strait::exports {

class RocpdCatalogue {
 public:
  explicit RocpdCatalogue(const trace::Recording& recording)
      : recording_(recording), recorded_strings_(recording.strings.size()) {}

  // What follows is of this process. Returns the id of its node.
  int64_t start_process(const trace::Process& process);

  int64_t string(const std::string& text);
  int64_t string(trace::StringId id) {
    if (recorded_strings_[id] == 0) recorded_strings_[id] = string(recording_.strings[id]);
    return recorded_strings_[id];
  }
  // A thread that has no row counts as the first.
  [[nodiscard]] int64_t thread(int64_t tid) const;
  // The CPU for format::kHost.
  int64_t agent(int64_t gpu);
  // Also the id of its queue.
  int64_t stream(int64_t gpu, int64_t stream);
  int64_t kernel(const trace::Function& function, int64_t gpu);
  // These are also the ids of their tracks.
  int64_t counter(const trace::Function& function);
  int64_t counter(size_t index, const VolumeCounters::Counter& volume);

  struct SampledThread {
    int64_t thread = 0;
    int64_t track = 0;
  };
  // By its index in Process::sampled_threads.
  SampledThread sampled_thread(uint32_t index);

  void write(RocpdDatabase& database) const;

 private:
  struct Row {
    std::string_view table;
    std::string_view columns;
    std::vector<RocpdDatabase::Value> values;
  };
  // The ids of one process's rows.
  struct Own {
    const trace::Process* process = nullptr;
    int64_t node = 0;
    int64_t pid = 0;
    int64_t start = 0;
    int64_t end = 0;
    std::unordered_map<int64_t, int64_t> threads;
    std::map<int64_t, int64_t> agents;
    std::map<std::pair<int64_t, int64_t>, int64_t> streams;
    std::unordered_map<const trace::Function*, int64_t> counters;
    std::map<std::pair<uint32_t, int64_t>, int64_t> kernels;  // by function and GPU
    std::vector<int64_t> volumes;
    std::map<uint32_t, SampledThread> sampled_threads;
    std::map<int64_t, int64_t> code_objects;  // by GPU
  };

  int64_t add_node(const trace::Process& process);
  void add_thread(int64_t id, uint32_t tid, const std::string& name);
  int64_t add_counter(int64_t gpu, const std::string& track, const std::string& key,
                      const std::string& symbol, const std::string& description, const std::string& unit);

  const trace::Recording& recording_;
  std::vector<Row> rows_;
  std::unordered_map<std::string, int64_t> strings_;
  std::vector<int64_t> recorded_strings_;  // by StringId
  std::map<std::string, int64_t> nodes_;
  // CPU agents have their processes' ids, so the GPUs' start above those.
  int64_t last_agent_ = int64_t{1} << 24U;
  int64_t last_thread_ = int64_t{1} << 24U;  // of those that only have samples
  int64_t last_stream_ = 0;
  int64_t last_kernel_ = 0;
  int64_t last_counter_ = 0;
  Own own_;
};

}  // namespace strait::exports
