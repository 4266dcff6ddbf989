#include "recording/instrument/plan_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"

namespace strait::instrument {

namespace plans = format::function_plan;

std::string encode_plan(const Survey& survey, const std::vector<std::string>& environment) {
  std::string modules;
  std::string functions;
  std::string texts;
  const auto add_text = [&](std::string_view text) {
    texts += text;
    return plans::Text{static_cast<uint32_t>(texts.size() - text.size()), static_cast<uint32_t>(text.size())};
  };
  plans::Header header{};
  for (const SurveyedModule& surveyed : survey.modules) {
    plans::Module module{add_text(surveyed.path.filename().string()), add_text(surveyed.build_id),
                         surveyed.code_checksum, header.function_count};
    for (const Candidate& candidate : surveyed.functions) {
      if (candidate.verdict != Verdict::kPatched) continue;
      plans::Function function = candidate.patch;
      function.name = add_text(candidate.symbol);
      functions += bytes_of(function);
      ++module.function_count;
    }
    modules += bytes_of(module);
    ++header.module_count;
    header.function_count += module.function_count;
  }
  std::string assignments;
  for (const std::string& assignment : environment) assignments += assignment + '\0';
  header.environment = add_text(assignments);

  std::string plan = std::string(bytes_of(header)) + modules + functions + texts;
  const plans::Trailer trailer{plan.size(), format::hash_bytes(plan.data(), plan.size()), plans::kVersion,
                               plans::kMagic};
  return plan += bytes_of(trailer);
}

void write_instrumented_copy(const fs::path& program, std::string_view plan, const fs::path& copy) {
  std::optional<std::string> bytes = read_file(program);
  if (!bytes) throw_errno("read", program);
  if (const plans::Plan earlier = plans::find_plan(*bytes); earlier.status == plans::Status::kGood) {
    bytes->resize(earlier.program_bytes);
  }
  bytes->resize((bytes->size() + 7) / 8 * 8);
  // A new copy is as private as the program.
  const mode_t allowed =
      path_exists(copy) ? ACCESSPERMS : static_cast<mode_t>(fs::status(program).permissions()) | S_IRWXU;
  OutputFile file(copy);
  // Whoever may read it may run it.
  struct stat status {};
  if (!file.is_stream() && fstat(file.file().fd(), &status) == 0 &&
      fchmod(file.file().fd(), (status.st_mode | (status.st_mode & 0444U) >> 2U) & allowed) != 0) {
    throw_errno("make executable", copy);
  }
  file.file().write(*bytes);
  file.file().write(plan);
  file.commit();
}

std::optional<std::vector<std::string>> read_instrumented_copy(const fs::path& path) {
  std::error_code error;
  const size_t bytes = fs::file_size(path, error);
  const File file = error ? File() : File::try_open(path, O_RDONLY);
  void* mapped = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.fd(), 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  const plans::Plan plan = plans::find_plan({static_cast<const char*>(mapped), bytes});
  std::optional<std::vector<std::string>> environment;
  if (plan.status != plans::Status::kAbsent) environment = split(plan.text(plan.environment), {"\0", 1});
  munmap(mapped, bytes);
  return environment;
}

}  // namespace strait::instrument
