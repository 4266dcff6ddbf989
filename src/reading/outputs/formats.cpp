#include "reading/outputs/formats.h"

#include <algorithm>
#include <array>

#include "reading/export/folded.h"
#include "settings/outputs.h"

namespace strait::outputs {
namespace {

using exports::Source;
using Targets = std::span<const Target>;

// The first packet has only the number of its sequence and one flag.
bool is_perfetto_trace(const fs::path& file) {
  return starts_like(file, "\n(\x04P[\x01-\x7f]|\x05P..|\x06P...)h\x01");
}

// ROCm's own tools spell the table differently.
bool is_rocpd_database(const fs::path& file) {
  const std::string start = read_start(file);
  return start.starts_with("SQLite format 3") &&
         start.find(R"(("id" INTEGER PRIMARY KEY, "tag" TEXT NOT NULL, "value" TEXT NOT NULL))") !=
             std::string::npos;
}

// The format has no room for a mark. But perf and the like begin a stack with the name of the process, and
// Strait where the thread began, which in code without symbols is an address or the file's name.
bool are_folded_stacks(const fs::path& file) {
  return starts_like(file,
                     "([^\n]* [0-9]+\n)*"
                     "(_start|[A-Z_]*clone3?|[^;\n]*\\+0x[0-9a-f]+|\\[[^;\n]*])(;[^\n]*)? [0-9]+\n");
}

bool is_text_profile(const fs::path& file) {
  return starts_like(file,
                     "\\|-+\\|\n\\| *(ELAPSED REAL TIME|CPU TIME, USER AND SYSTEM|SAMPLED (CPU )?TIME|"
                     "GROWTH OF THE PEAK RESIDENT SET SIZE) *\\|\n");
}

bool is_json_profile(const fs::path& file) {
  return starts_like(file, "\\{\"timemory\":\\{\n\"[a-z_]+\":\\{\"properties\":");
}

void write_profiles(const Source& source, Targets targets, const WriteOptions& options) {
  std::vector<exports::ProfileRequest> requests;
  for (const Target& target : targets) {
    requests.push_back({target.components, target.format->name == "json", target.path});
  }
  exports::write_timemory(source, options.is_flat, requests);
}

// clang-format off
constexpr auto kFormats = std::to_array<Format>({
  {"perfetto", "perfetto-trace.pftrace", {"a Perfetto trace", is_perfetto_trace}, Content::kTimeline,
   [](const Source& from, Targets to, const WriteOptions&) { exports::write_perfetto(from, to[0].path); },
   settings::Key::kPerfettoFile},
  {"rocpd", "rocpd.db", {"a rocpd database", is_rocpd_database}, Content::kTimeline,
   [](const Source& from, Targets to, const WriteOptions& options) {
     exports::write_rocpd(from, to[0].path, options.is_one_of_several);
   }},
  {"text", "wall_clock.txt", {"a text profile", is_text_profile}, Content::kProfile, write_profiles},
  {"json", "wall_clock.json", {"a JSON profile", is_json_profile}, Content::kProfile, write_profiles},
  {"folded", exports::kFoldedFile, {"a file of folded stacks", are_folded_stacks}, Content::kSamples,
   [](const Source& from, Targets to, const WriteOptions&) { exports::write_folded(from, to[0].path); }},
  {"otf2", "traces.otf2", {"an OTF2 archive", nullptr}, Content::kTimeline,
   [](const Source& from, Targets to, const WriteOptions& options) {
     exports::write_otf2(from, to[0].path, options.forces);
   }},
});
// clang-format on

}  // namespace

std::span<const Format> formats() { return kFormats; }

const Format* find_format(const std::string& word) {
  const auto* found = std::ranges::find(kFormats, settings::format_name(word), &Format::name);
  return found != kFormats.end() ? found : nullptr;
}

}  // namespace strait::outputs
