#include <fmt/core.h>

#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using analysis::CollectiveKey;
using analysis::CollectiveSums;
using analysis::RankProfile;
using Row = std::pair<CollectiveKey, CollectiveSums>;

constexpr size_t kMostRows = 8;

bool is_ccl(const CollectiveKey& key) { return key.ranks > 0; }

// By layer and GPU.
std::map<std::pair<trace::StringId, int64_t>, CollectiveSums> volumes_of(const RankProfile& rank) {
  std::map<std::pair<trace::StringId, int64_t>, CollectiveSums> volumes;
  for (const auto& [key, sums] : rank.collectives.operations) {
    if (is_ccl(key)) volumes[{key.layer, key.gpu}] += sums;
  }
  return volumes;
}

// Over all ranks and GPUs, the costliest first.
std::vector<Row> rows_of(const analysis::Profile& profile) {
  std::map<CollectiveKey, CollectiveSums> all;
  for (const RankProfile& rank : profile.ranks) {
    for (const auto& [key, sums] : rank.collectives.operations) {
      if (is_ccl(key)) all[{key.layer, key.name, 0, key.ranks}] += sums;
    }
  }
  std::vector<Row> rows(all.begin(), all.end());
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::pair(a.second.gpu_ns, a.second.payload_bytes) >
           std::pair(b.second.gpu_ns, b.second.payload_bytes);
  });
  return rows;
}

// Decimal, as nccl-tests and data sheets have it.
std::string gigabytes_a_second(std::optional<double> bandwidth) {
  return bandwidth ? fmt::format("{:.2f}", *bandwidth / 1e9) : "-";
}

std::string render_volumes(const analysis::Profile& profile) {
  std::vector<uint64_t> sent;
  std::vector<uint64_t> received;
  for (const RankProfile& rank : profile.ranks) {
    for (const auto& [gpu, sums] : volumes_of(rank)) {
      sent.push_back(sums.bytes_sent);
      received.push_back(sums.bytes_received);
    }
  }
  const auto range = [](const std::vector<uint64_t>& bytes) {
    const auto [least, most] = std::minmax_element(bytes.begin(), bytes.end());
    return format_bytes(*least) + (*least != *most ? " to " + format_bytes(*most) : "");
  };
  return fmt::format("  {} sent {} and received {}.\n",
                     sent.size() == 1 ? "The GPU" : "Each of " + format_count(sent.size(), "GPU"),
                     range(sent), range(received));
}

std::string render_untied(const analysis::Profile& profile, const std::vector<Row>& rows) {
  uint64_t alone = 0;
  uint64_t others = 0;
  for (const auto& [key, sums] : rows) (key.ranks == 1 ? alone : others) += sums.count - sums.tied;
  if (alone + others == 0) return "";
  const auto work = functions_of(profile, analysis::FunctionKind::kGpuWork);
  const char* reason = others == 0    ? "a communicator of one rank may launch nothing"
                       : work.empty() ? "no kernels were recorded (see kernel_dispatch in ROCM_DOMAINS)"
                                      : "failed, captured in a graph, non-blocking, or kernels not recorded";
  return fmt::format("  No GPU time for {}: {}.\n", format_count(alone + others, "call"), reason);
}

}  // namespace

std::string render_collectives(const Subject& subject) {
  const std::vector<Row> rows = rows_of(subject.profile);
  if (rows.empty()) return "";
  Table table("<>");
  table.add({"", "ranks", "calls", "payload", "GPU time", "algorithm GB/s", "bus GB/s"});
  for (const auto& [key, sums] : std::span(rows).first(std::min(rows.size(), kMostRows))) {
    table.add({subject.recording.strings[key.name], format_count(key.ranks), format_count(sums.count),
               format_bytes(sums.payload_bytes), sums.tied != 0 ? format_duration(sums.gpu_ns) : "-",
               gigabytes_a_second(sums.algorithm_bandwidth()), gigabytes_a_second(sums.bus_bandwidth())});
  }
  const std::string title = rows.size() > kMostRows
                                ? fmt::format("GPU collectives (the costliest of {})", rows.size())
                                : "GPU collectives";
  return section_title(title) + table.render() + render_volumes(subject.profile) +
         render_untied(subject.profile, rows);
}

void list_collectives(json::Writer& out, const Subject& subject, const RankProfile& rank) {
  const std::vector<std::string>& names = subject.recording.strings;
  for (const auto& [key, sums] : rank.collectives.operations) {
    if (!is_ccl(key)) continue;
    out.item({{"rank", rank.rank},
              {"layer", names[key.layer]},
              {"name", names[key.name]},
              {"gpu", key.gpu},
              {"comm_size", key.ranks},
              {"count", sums.count},
              {"tied", sums.tied},
              {"bytes_sent", sums.bytes_sent},
              {"bytes_received", sums.bytes_received},
              {"payload_bytes", sums.payload_bytes},
              {"host_ns", sums.host_ns},
              {"gpu_ns", json::value_or_null(sums.tied != 0, sums.gpu_ns)},
              {"algorithm_bytes_per_s", sums.algorithm_bandwidth()},
              {"bus_bytes_per_s", sums.bus_bandwidth()}});
  }
}

void list_collective_volumes(json::Writer& out, const Subject& subject, const RankProfile& rank) {
  for (const auto& [key, sums] : volumes_of(rank)) {
    out.item({{"rank", rank.rank},
              {"layer", subject.recording.strings[key.first]},
              {"gpu", key.second},
              {"bytes_sent", sums.bytes_sent},
              {"bytes_received", sums.bytes_received}});
  }
}

}  // namespace strait::report
