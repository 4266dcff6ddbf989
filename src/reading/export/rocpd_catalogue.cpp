#include "reading/export/rocpd_catalogue.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "reading/analysis/profile.h"
#include "recording/format/varint.h"

namespace strait::exports {
namespace {

constexpr std::string_view kAgentColumns =
    "id, nid, pid, type, absolute_index, logical_index, type_index, uuid, name, model_name, vendor_name, "
    "product_name, user_name";

int64_t hash_of(const std::string& text) {
  return static_cast<int64_t>(std::hash<std::string>()(text) >> 1U);
}

}  // namespace

int64_t RocpdCatalogue::add_node(const trace::Process& process) {
  const auto [entry, is_new] = nodes_.try_emplace(process.host, static_cast<int64_t>(nodes_.size()) + 1);
  if (is_new) {
    rows_.push_back(
        {"info_node",
         "id, hash, machine_id, system_name, hostname, release, version, hardware_name, domain_name",
         {entry->second, hash_of(process.host), process.host + "/" + process.boot_id, "Linux", process.host,
          process.kernel, "", process.machine, ""}});
  }
  return entry->second;
}

void RocpdCatalogue::add_thread(int64_t id, uint32_t tid, const std::string& name) {
  own_.threads.try_emplace(tid, id);
  rows_.push_back({"info_thread",
                   "id, nid, ppid, pid, tid, name, start, \"end\"",
                   {id, own_.node, own_.process->parent_pid, own_.pid, tid,
                    fmt::format("rank {} {}", own_.process->rank, name), own_.start, own_.end}});
}

int64_t RocpdCatalogue::start_process(const trace::Process& process) {
  const int64_t node = add_node(process);
  const int64_t pid = process.unique_pid;
  const int64_t start = recording_.origin_unix_ns + process.start_ns;
  const int64_t end = recording_.origin_unix_ns + process.end_after(0);
  own_ = {&process, node, pid, start, end};
  rows_.push_back({"info_process",
                   "id, nid, ppid, pid, init, fini, start, \"end\", command, extdata",
                   {pid, node, process.parent_pid, process.pid, start, end, start, end,
                    join(process.command, " "), json::text({{"rank", process.rank}})}});
  for (const trace::Thread& thread : process.threads) add_thread(thread.unique_tid, thread.tid, thread.name);
  // Optiq drops a counter that has no agent.
  rows_.push_back({"info_agent",
                   kAgentColumns,
                   {pid, node, pid, "CPU", 0, 0, 0, pid, "CPU", process.machine, "", "CPU", ""}});
  return node;
}

int64_t RocpdCatalogue::string(const std::string& text) {
  return strings_.try_emplace(text, static_cast<int64_t>(strings_.size()) + 1).first->second;
}

int64_t RocpdCatalogue::thread(int64_t tid) const {
  const auto found = own_.threads.find(tid);
  return found != own_.threads.end() ? found->second : own_.process->threads.front().unique_tid;
}

int64_t RocpdCatalogue::agent(int64_t gpu) {
  if (gpu < 0) return own_.pid;
  int64_t& id = own_.agents[gpu];
  if (id != 0) return id;
  id = ++last_agent_;
  const auto described = own_.process->gpus.find(gpu);
  const trace::Gpu device = described != own_.process->gpus.end() ? described->second : trace::Gpu{};
  const std::string name = trace::gpu_name(gpu);
  const std::string& model = device.model.empty() ? name : device.model;
  rows_.push_back({"info_agent",
                   kAgentColumns,
                   {id, own_.node, own_.pid, "GPU", format::wrapping_add(gpu, 1), gpu, gpu,
                    hash_of(own_.process->host + name), name, model, device.vendor, model, ""}});
  return id;
}

int64_t RocpdCatalogue::stream(int64_t gpu, int64_t stream) {
  int64_t& id = own_.streams[{gpu, stream}];
  if (id != 0) return id;
  id = ++last_stream_;
  for (const char* table : {"info_stream", "info_queue"}) {
    rows_.push_back({table, "id, nid, pid, name", {id, own_.node, own_.pid, stream_name(gpu, stream)}});
  }
  return id;
}

int64_t RocpdCatalogue::kernel(const trace::Function& function, int64_t gpu) {
  int64_t& id = own_.kernels[{function.index, gpu}];
  if (id != 0) return id;
  id = ++last_kernel_;
  // A kernel must belong to a code object of its GPU, and the recording does not say which.
  int64_t& code_object = own_.code_objects[gpu];
  if (code_object == 0) {
    code_object = id;
    const int64_t agent_id = agent(gpu);
    rows_.push_back({"info_code_object",
                     "id, nid, pid, agent_id, uri, storage_type",
                     {id, own_.node, own_.pid, agent_id, "", "MEMORY"}});
  }
  rows_.push_back({"info_kernel_symbol",
                   "id, nid, pid, code_object_id, kernel_name, display_name",
                   {id, own_.node, own_.pid, code_object, recording_.strings[function.symbol],
                    recording_.strings[function.name]}});
  return id;
}

int64_t RocpdCatalogue::add_counter(int64_t gpu, const std::string& track, const std::string& key,
                                    const std::string& symbol, const std::string& description,
                                    const std::string& unit) {
  const int64_t id = ++last_counter_;
  const int64_t agent_id = agent(gpu);
  rows_.push_back(
      {"info_pmc",
       "id, nid, pid, agent_id, target_arch, event_code, instance_id, name, symbol, description, units, "
       "value_type, is_constant, is_derived",
       {id, own_.node, own_.pid, agent_id, gpu >= 0 ? "GPU" : "CPU", 0, 0, key, symbol, description, unit,
        "ABS", 0, 0}});
  rows_.push_back({"track", "id, nid, pid, name_id", {id, own_.node, own_.pid, string(track)}});
  return id;
}

int64_t RocpdCatalogue::counter(const trace::Function& function) {
  int64_t& id = own_.counters[&function];
  if (id != 0) return id;
  const std::vector<std::string>& text = recording_.strings;
  const trace::Counter counter = function.counter.value_or(trace::Counter{});
  id = add_counter(counter.gpu, text[function.name], text[counter.key], text[function.symbol],
                   text[function.name], text[counter.unit]);
  return id;
}

int64_t RocpdCatalogue::counter(size_t index, const VolumeCounters::Counter& volume) {
  if (index >= own_.volumes.size()) own_.volumes.resize(index + 1);
  int64_t& id = own_.volumes[index];
  if (id == 0) id = add_counter(volume.gpu, volume.name, volume.name, volume.name, "Bytes so far", "bytes");
  return id;
}

RocpdCatalogue::SampledThread RocpdCatalogue::sampled_thread(uint32_t index) {
  SampledThread& ids = own_.sampled_threads[index];
  if (ids.track != 0) return ids;
  const trace::SampledThread& sampled = own_.process->sampled_threads[index];
  if (!own_.threads.contains(sampled.tid)) {
    add_thread(sampled.tid == own_.process->pid ? own_.pid : ++last_thread_, sampled.tid, sampled.name);
  }
  ids = {thread(sampled.tid), ++last_counter_};
  rows_.push_back({"track",
                   "id, nid, pid, tid, name_id",
                   {ids.track, own_.node, own_.pid, ids.thread, string(sampled.name + " (S)")}});
  return ids;
}

void RocpdCatalogue::write(RocpdDatabase& database) const {
  // SQLite is much faster when the ids come in order.
  std::vector<const std::string*> by_id(strings_.size());
  for (const auto& [text, id] : strings_) by_id[id - 1] = &text;
  int64_t id = 0;
  for (const std::string* text : by_id) database.insert("string", "id, string", {++id, *text});
  for (const Row& row : rows_) database.insert(row.table, row.columns, row.values);
}

}  // namespace strait::exports
