#include "recording/format/manifest.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "recording/format/masked_command.h"

namespace strait::format {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobManifest, version, id, start_unix_ns, command)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankStart, host, log_folder, start_unix_ns, job_size, recorded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankEnd, skipped, exit_code, signal, end_unix_ns, cpu_ns, peak_rss_bytes,
                                   logs)

namespace {

constexpr std::string_view kRankPrefix = "rank-";

std::string dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

// The parser would allocate for every bracket before it found out.
bool nests_too_deep(std::string_view json) {
  constexpr int kMaxNesting = 32;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size() && depth <= kMaxNesting; ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
  }
  return depth > kMaxNesting;
}

// Every number of a manifest is whole. The library would convert any other, even one that does not fit.
void drop_fractions(nlohmann::json& node) {
  if (node.is_number_float()) node = nullptr;
  if (!node.is_structured()) return;
  for (nlohmann::json& child : node) drop_fractions(child);
}

// The members that most manifests do without.
void read_extras(const nlohmann::json& /*json*/, JobManifest& /*job*/) {}

void read_extras(const nlohmann::json& json, RankStart& start) {
  start.recorded_workers = json.value("recorded_workers", start.recorded_workers);
}

void read_extras(const nlohmann::json& json, RankEnd& end) {
  end.was_hung = json.value("was_hung", false);
  for (const nlohmann::json& child : json.value("children", nlohmann::json::array())) {
    end.children.push_back(child.get<RankEnd>());
    end.children.back().pid = child.at("pid").get<int64_t>();
    end.children.back().was_hung = end.was_hung;
  }
}

template <class Manifest>
std::optional<Manifest> parse(std::string_view json) {
  if (nests_too_deep(json)) return std::nullopt;
  try {
    nlohmann::json root = nlohmann::json::parse(json);
    drop_fractions(root);
    auto manifest = root.get<Manifest>();
    read_extras(root, manifest);
    return manifest;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string rank_file(int64_t slot, std::string_view suffix) {
  return std::string(kRankPrefix).append(std::to_string(slot)).append(suffix);
}

std::string log_file(int64_t slot, std::string_view id, std::string_view suffix) {
  return rank_file(slot, ".").append(id).append(suffix);
}

std::optional<int64_t> slot_of_file(std::string_view name) {
  if (!name.starts_with(kRankPrefix)) return std::nullopt;
  int32_t slot = 0;
  const auto [end, error] =
      std::from_chars(name.data() + kRankPrefix.size(), name.data() + name.size(), slot);
  return error == std::errc() && slot >= 0 ? std::optional<int64_t>(slot) : std::nullopt;
}

std::string to_json(const JobManifest& job) { return dump(job); }

std::string to_json(const RankStart& start) {
  nlohmann::json json = start;
  if (!start.recorded_workers.empty()) json["recorded_workers"] = start.recorded_workers;
  return dump(json);
}

std::string to_json(const RankEnd& end) {
  nlohmann::json json = end;
  if (end.was_hung) json["was_hung"] = true;
  for (const RankEnd& child : end.children) json["children"].emplace_back(child)["pid"] = child.pid;
  return dump(json);
}

std::optional<JobManifest> parse_job(std::string_view json) {
  std::optional<JobManifest> job = parse<JobManifest>(json);
  // An older recording may hold secrets.
  if (job) job->command = masked_words(job->command);
  return job;
}

std::optional<RankStart> parse_rank_start(std::string_view json) { return parse<RankStart>(json); }
std::optional<RankEnd> parse_rank_end(std::string_view json) { return parse<RankEnd>(json); }

}  // namespace strait::format
