// A recording's files, from the folder to each output.
//
// Mutations would get no further than a checksum or a zstd frame. So an input has its chunks plain, each
// reaching to the next one's magic number, and they are measured, packed and sealed here. A file whose name
// starts with "=" is written as it is. The input's first byte chooses the output.
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "reading/export/folded.h"
#include "reading/report/html/html.h"
#include "reading/trace/thread_reader.h"
#include "reading/trace/time_range.h"
#include "recording/format/checksum.h"
#include "target.h"

namespace strait::fuzz {
namespace {

enum class Output : uint8_t { kCalls, kReport, kHtml, kPerfetto, kRocpd, kOtf2, kTimemory };
constexpr uint8_t kOutputs = 7;

bool is_live(const fs::path& name) { return name.extension() == ".live"; }
bool is_log(const fs::path& name) {
  return is_live(name) || name.extension() == format::kPackedSuffix ||
         name.extension() == format::kTailSuffix;
}

template <class Header>
Header take_header(std::string_view& bytes, size_t offset = 0) {
  Header header{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&header) + offset, sizeof header - offset));
  return header;
}

std::string to_log(std::string_view plain, bool live) {
  std::vector<std::string_view> pieces = cut_at(plain, bytes_of(format::kChunkMagic));
  auto file = take_header<format::FileHeader>(pieces[0]);
  file.checksum = live ? 0 : format::checksum_of(file);
  std::string log(bytes_of(file));
  for (std::string_view payload : std::span(pieces).subspan(1)) {
    auto header = take_header<format::ChunkHeader>(payload, sizeof format::kChunkMagic);
    header.magic = format::kChunkMagic;
    header.length = header.stored = static_cast<uint32_t>(payload.size());
    header.encoding = format::Encoding::kPlain;
    header.checksum = 0;
    if (live) {
      log.append(bytes_of(header)).append(payload);
    } else {
      format::pack_chunk(header, reinterpret_cast<const uint8_t*>(payload.data()), log);
    }
  }
  return log;
}

// Without the chunks that would make a seed slow.
std::string from_log(const fs::path& path) {
  constexpr size_t kLongestChunkBytes = 16 << 10;
  const File file(path, O_RDONLY);
  const format::ChunkIndex index = format::index_chunks(file.fd(), is_live(path));
  std::string plain(bytes_of(*index.header));
  std::vector<uint32_t> seen;
  std::vector<uint8_t> payload;
  for (const format::StoredChunk& chunk : index.chunks) {
    if (chunk.header.length > kLongestChunkBytes || std::ranges::count(seen, chunk.header.sequence) != 0) {
      continue;
    }
    seen.push_back(chunk.header.sequence);
    require(format::read_payload(file.fd(), chunk, payload), "the fixture is whole");
    plain.append(bytes_of(chunk.header)).append(payload.begin(), payload.begin() + chunk.header.length);
  }
  return plain;
}

std::string bundle_recording(std::string_view name, bool as_stored) {
  const fs::path folder = fixture(name) / format::kRecordingFolder;
  std::vector<fs::path> files(fs::recursive_directory_iterator(folder), {});
  std::ranges::sort(files);
  std::string input;
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) continue;
    input += bundle((as_stored ? "=" : "") + file.lexically_relative(folder).string(),
                    is_log(file) && !as_stored ? from_log(file) : contents_of(file));
  }
  return input;
}

// The two ranks of a fixture, as if each had had a host, so that their clocks are fitted.
std::string on_two_hosts(std::string input) {
  const size_t at = input.rfind("node1");
  require(at != std::string::npos, "the fixture names its host");
  return input.replace(at, 5, "node2");
}

std::vector<std::string> seeds() {
  std::vector<std::string> recordings{bundle_recording("version-1", true),
                                      on_two_hosts(bundle_recording("version-1", false))};
  for (const char* name : {"version-1-killed", "version-1-totals", "version-2-cufile",
                           "version-2-nccl-kernels", "version-2-sampled", "findings/late_sender",
                           "findings/storage_fallback", "findings/chain", "findings/collective_imbalance",
                           "findings/busy_polling", "findings/gpu_idle", "findings/exposed_nccl"}) {
    recordings.push_back(bundle_recording(name, false));
  }
  std::vector<std::string> inputs;
  for (const std::string& recording : recordings) {
    for (uint8_t output = 0; output < kOutputs; ++output) {
      inputs.push_back(static_cast<char>(output) + recording);
    }
  }
  return inputs;
}

void check_calls(const trace::Process& process) {
  trace::ReadState state(process);
  for (uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    trace::ThreadReader reader(state, thread);
    int64_t last_end_ns = 0;
    while (const trace::Call* call = reader.next()) {
      require(call->start_ns >= 0 && call->end_ns >= call->start_ns, "a call ends after it starts");
      require(call->end_ns <= trace::kLatestNs, "no time is later than the limit");
      require(call->depth <= format::kMaxDepth, "calls nest no deeper than the limit");
      if (call->function->is_span) continue;
      require(call->end_ns >= std::exchange(last_end_ns, call->end_ns),
              "calls come in the order of their ends");
    }
  }
}

void check_report(trace::Recording& recording, std::span<const trace::Location> locations, bool as_page,
                  const fs::path& path) {
  const auto [profile, diagnosis] = analysis::examine(recording, locations, {.silenced = true});
  require(recording.problems.empty() || !profile.complete(), "damage is reported");
  const report::Subject subject{recording, profile, locations, &diagnosis};
  if (as_page) {
    report::write_html(subject, path);
    require(contents_of(path).find("<script") == std::string::npos, "no name becomes code");
    return;
  }
  require_plain_text(report::render_terminal(subject));
  std::FILE* out = std::fopen(path.c_str(), "we");
  if (out == nullptr) throw_errno("open", path);
  report::write_json(subject, out);
  std::fclose(out);
  require_json(contents_of(path));
}

void check_export(const exports::Source& source, Output output, const fs::path& path) {
  if (output == Output::kPerfetto) exports::write_perfetto(source, path);
  if (output == Output::kOtf2) exports::write_otf2(source, path / "traces.otf2");
  if (output == Output::kRocpd) {
    exports::write_rocpd(source, path, false);
    const std::string verdict = ask_sqlite(path, "pragma integrity_check");
    require(verdict == "ok", "the database is sound: " + verdict);
  }
  if (output != Output::kTimemory) return;
  const std::vector<std::string> components{"wall_clock", "cpu_clock", "peak_rss",
                                            exports::kSampledComponents[0]};
  const std::vector<exports::ProfileRequest> requests{{components, true, path},
                                                      {components, false, path.string() + ".txt"}};
  exports::write_timemory(source, false, requests);
  require_json(contents_of(path));
  require_plain_text(contents_of(requests[1].path));
  exports::write_folded(source, path);
  require_plain_text(contents_of(path));
}

bool run(std::string_view input) {
  if (input.empty()) return false;
  const fs::path& folder = empty_folder();
  for (const auto& [name, bytes] : unbundle(input.substr(1))) {
    const bool as_stored = name[0] == '=';
    write_member(folder / format::kRecordingFolder, as_stored ? "./" + name.substr(1) : name,
                 is_log(name) && !as_stored ? to_log(bytes, is_live(name)) : bytes);
  }
  trace::Recording recording;
  try {
    recording = trace::open_recording(folder);
  } catch (const Error& error) {
    require(std::strstr(error.what(), "format version") != nullptr, "only a newer format is refused");
    return false;
  }
  if (recording.processes.empty()) return false;
  // The result must not depend on this machine's libraries.
  for (trace::Module& module : std::span(recording.modules).subspan(1)) module.path.insert(0, "/dev/null/");
  const auto output = static_cast<Output>(static_cast<uint8_t>(input[0]) % kOutputs);
  if (output == Output::kCalls) {
    for (const trace::Process& process : recording.processes) check_calls(process);
    return recording.problems.empty();
  }
  const std::vector<trace::Location> locations = trace::symbolise(recording);
  if (output == Output::kReport || output == Output::kHtml) {
    check_report(recording, locations, output == Output::kHtml, folder / "out");
  } else {
    analysis::align_clocks(recording, {.silenced = true});
    if (output == Output::kOtf2) make_folders(folder / "out");
    check_export({recording, recording.processes, locations}, output, folder / "out");
  }
  return recording.problems.empty();
}

constexpr std::string_view kWords =
    "MPI_Send MPI_Isend MPI_Recv MPI_Irecv MPI_Probe MPI_Wait MPI_Waitall MPI_Test MPI_Bcast MPI_Barrier "
    "MPI_Ibarrier MPI_Allreduce MPI_Init MPI_Finalize MPI_Win_fence sequence mpi ucx nccl shmem function "
    ".tail "
    ".live .strait _Z1fIiEvT_ <script> \x1b[2J -1 99999999";

}  // namespace

const Target kRecording{"recording", run, seeds, kWords, 700, mutate_chunk};

}  // namespace strait::fuzz
