// Config files, on to all that is worked out from their settings, and lists of ranks.
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "settings/config_file.h"
#include "settings/gpu.h"
#include "settings/outputs.h"
#include "settings/path_tokens.h"
#include "settings/rank_filter.h"
#include "settings/sampling.h"
#include "target.h"

namespace strait::fuzz {
namespace {

using settings::Key;
using settings::RankList;

// A config file can set variables.
class OwnEnvironment {
 public:
  OwnEnvironment() : before_(std::exchange(environ, variables_.data())) {}
  ~OwnEnvironment() { environ = before_; }

 private:
  std::array<std::string, 3> texts_{"HOME=/home/user", "PMI_RANK=1", "PMI_SIZE=4"};
  std::array<char*, 4> variables_{texts_[0].data(), texts_[1].data(), texts_[2].data(), nullptr};
  char** before_;
};

void use_settings(settings::Settings& chosen) {
  settings::settle_sampling(chosen);
  settings::settle_outputs(chosen);
  settings::check_rank_filter(chosen);
  const settings::RankFilter filter = settings::make_rank_filter(chosen);
  require(settings::period_ns(chosen, Key::kStackFrequency) > 0, "a period is above 0");
  require(settings::plan_gpu_layers(chosen).sampling_period_ns >= 0, "the GPUs' period is not negative");
  const std::string& pattern = chosen.text(Key::kOutputPath);
  const std::string path =
      settings::expand_tokens(pattern, {.command = {"/bin/app", "a/b"}, .rank = filter.rank}, chosen).text;
  require(cut_at(path, "/").size() <= cut_at(pattern, "/").size(), "a token adds no folder");
}

bool run_config(std::string_view input) {
  const fs::path& folder = empty_folder();
  const std::string path = folder / "config";
  write_member(folder, "config", input);
  const OwnEnvironment environment;
  settings::Settings chosen(input.size() % 2 == 0 ? settings::Flavour::kStrait : settings::Flavour::kRocm);
  chosen.set(Key::kConfigFile, path, settings::Source::kFlag, "--config");
  try {
    chosen.read_config_files();
  } catch (const UsageError& error) {
    require(std::string_view(error.what()).starts_with(path + ":"), "a refusal names the file");
    return false;
  }
  for (const settings::Row& row : settings::table()) {
    if (chosen.source(row.key) == settings::Source::kDefault) continue;
    settings::Settings again(chosen.flavour());
    again.set(row.key, chosen.text(row.key), settings::Source::kEnvironment, row.name);
    require(again.text(row.key) == chosen.text(row.key), "a value that is passed on stays the same");
  }
  try {
    use_settings(chosen);
  } catch (const UsageError&) {
    return false;
  }
  return true;
}

std::vector<std::string> config_seeds() {
  const std::string text =
      "# comment\r\n$env:STRAIT_VERBOSE = 1\n$N = 2\nexport ROCPROFSYS_USE_SAMPLING = ON # why\n"
      "STRAIT_SAMPLING_FREQ = 5$N\nRANK_FILTER_OUTPUT = '0-$N, 8'\nSTRAIT_OUTPUT_FORMAT = perfetto rocpd\n"
      "STRAIT_OUTPUT_PATH = \"~/%tag%-%arg1_hash%/%r$env{HOME}$cfg{VERBOSE}%launch_time%\"\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : text) utf16 += {letter, '\0'};
  std::string defaults;
  for (const settings::Row& row : settings::table()) {
    defaults.append(row.name).append("=").append(row.fallback).append("\n");
  }
  return {
      text,
      "\xef\xbb\xbf" + text,
      utf16 + std::string("#\0\x3d\xd8\x00\xde", 6),
      defaults,
      R"({"rocprofiler-systems": {"metadata": {}, "settings": {"ROCPROFSYS_TRACE": {"value": true}, /* c */
              "ROCPROFSYS_ROCM_DOMAINS": ["hip_api", "kernel_dispatch"], "STRAIT_EXPORT_LIMIT": "1.5G"}}})",
      R"(<?xml version="1.0"?><a><ROCPROFSYS_PROFILE><value>on</value></ROCPROFSYS_PROFILE>
              <STRAIT_TRACE_DELAY>0.5</STRAIT_TRACE_DELAY></a>)"};
}

bool run_ranks(std::string_view input) {
  RankList list;
  try {
    list = RankList::parse(input);
  } catch (const Error&) {
    return false;
  }
  int64_t before = -2;
  for (const auto& [first, last] : list.ranges) {
    require(before + 1 < first && first <= last && last <= INT32_MAX, "ranges are sorted and apart");
    require(list.contains(first) && list.contains(last) && !list.contains(last + 1), "a range has its ends");
    before = last;
  }
  for (const std::string& number : split(input, ",;- \t\r\n\v\f")) {
    require(list.contains(parse_integer(number).value_or(-1)), "each number that was written is in the list");
  }
  require(RankList::parse(list.text()).ranges == list.ranges, "a list reads back as it was");
  return true;
}

std::vector<std::string> rank_seeds() {
  return {"0-3,8", "7; 2 - 5, 1 9\t11", "0-2147483647", "4,3,2-2,0-1"};
}

}  // namespace

const Target kConfig{
    "config", run_config, config_seeds,
    "STRAIT_ ROCPROFSYS_ $env: $cfg{ $env{ ${ export \"value\": <value> </value> <![CDATA[ &#0; "
    "\\u0000 \\ud800 %rank% %psize% %argv% %env{ _hash% 1e308 1e-308 -1 nan 8T \xc2\xa0 \xfe\xff",
    3000};
const Target kRanks{"ranks", run_ranks, rank_seeds, "- , ; 0 -0 2147483647 2147483648 9223372036854775807",
                    10000};

}  // namespace strait::fuzz
