#include "compiling/library/builder/own_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/format/checksum.h"

namespace strait::builder {
namespace {

constexpr const char* kList = "outputs-2";
constexpr const char* kListOfNames = "outputs-1";

std::vector<std::string> lines_of(const fs::path& path) { return split(read_file(path).value_or(""), "\n"); }

// Ours end in _WG16x16, and Tensile's have _WG16_16_1.
bool has_only_others_kernels(std::string_view code) {
  for (size_t at = 0; (at = code.find("_WG", at)) != std::string_view::npos; ++at) {
    const size_t end = code.find_first_not_of("0123456789", at + 3);
    if (end != std::string_view::npos && code[end] == 'x') return false;
  }
  return code.find("Cijk_") != std::string_view::npos;
}

// All that there is to go by for a name without a checksum.
bool looks_built_by_strait(const fs::path& path) {
  const std::string bytes = read_file(path).value_or("");
  const std::string extension = path.extension();
  if (extension == ".txt") {
    return std::ranges::all_of(split(bytes, "\n"), [](const fs::path& line) {
      return line.filename().native().starts_with("TensileLibrary") ||
             line.filename().native().starts_with("Kernels.so-");
    });
  }
  // The version is a catalog's first value.
  constexpr size_t kVersionEnd = 32;
  if (is_listed(".dat .yaml", extension)) return bytes.find("strait-1") < kVersionEnd;
  // The user's own sources, whose kernels have any names, go into the other code objects.
  const bool is_shard = path.filename().native().starts_with("TensileLibrary_Type_");
  return bytes.starts_with("\177ELF") && !(is_shard && has_only_others_kernels(bytes));
}

}  // namespace

OwnFiles read_own_files(const fs::path& work) {
  OwnFiles files;
  for (const std::string& name : lines_of(work / kListOfNames)) files.insert({name, ""});
  for (const std::string& line : lines_of(work / kList)) {
    const size_t space = line.find(' ');
    if (space != std::string::npos) files.insert({line.substr(space + 1), line.substr(0, space)});
  }
  return files;
}

void write_own_files(const fs::path& work, const fs::path& scratch, const OwnFiles& files) {
  if (files == read_own_files(work)) return;
  std::string text;
  for (const auto& [name, checksum] : files) text += fmt::format("{} {}\n", checksum, name);
  write_file(scratch / kList, text);
  fs::rename(scratch / kList, work / kList);
  fs::remove(work / kListOfNames);
}

OwnFile describe_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 65536> block;  // its size is part of the format
  uint64_t checksum = 0;
  while (file.read(block.data(), block.size()).gcount() != 0) {
    checksum = format::hash_bytes(block.data(), file.gcount(), checksum);
  }
  if (!file.eof()) throw_errno("read", path);
  return {path.filename(), fmt::format("{:016x}", checksum)};
}

bool is_own(const OwnFiles& files, const fs::path& path) {
  const auto listed = files.lower_bound({path.filename(), ""});
  if (listed == files.end() || listed->name != path.filename()) return false;
  if (!fs::is_regular_file(fs::symlink_status(path))) return false;
  return files.contains(describe_file(path)) || (listed->checksum.empty() && looks_built_by_strait(path));
}

void throw_not_own(const fs::path& path, size_t others) {
  throw Error(fmt::format(
      "{} was not written by Strait, or has been changed since{}. Nothing was replaced. Move such files "
      "away, "
      "choose another place for the output, or give --force to replace them.",
      path.string(),
      others != 0 ? fmt::format(" (and so for {} beside it)", format_count(others, "file")) : ""));
}

}  // namespace strait::builder
