#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "library/logic/logic.h"
#include "library/logic/parse.h"

namespace strait::logic {
namespace {

// A library in YAML may lie below the folder of its own logic.
bool is_candidate(const fs::path& path) {
  return is_listed(".yaml .yml", to_lower(path.extension().native())) &&
         !path.filename().native().starts_with("TensileLibrary");
}

bool is_for(const fs::path& path, std::span<const compiler::Target> targets) {
  const auto is_asked = [&](std::string_view name) {
    return name == kFallback || std::ranges::any_of(targets, [&](const auto& target) {
             return target.architecture->name == name;
           });
  };
  bool names_another = false;
  for (const std::string& word : split(to_lower(path.stem().native()), "_-. ")) {
    const compiler::Architecture* named = compiler::find_architecture(word);
    if (word == "hip" || (named != nullptr && is_asked(named->name))) return true;
    names_another = names_another || named != nullptr;
  }
  // Tensile does not open such a file either, so a fault in it stops no build.
  if (names_another) return false;
  try {
    const std::string architecture = read_architecture(path);
    return architecture.empty() || is_asked(architecture);
  } catch (const Error&) {
    return true;  // read_logic says what is wrong with it
  }
}

// `seen` has real paths, so that links cause neither a loop nor a second copy.
void walk(const fs::path& folder, const IsWanted& is_wanted, std::set<fs::path>& seen,
          std::vector<fs::path>& files) {
  std::error_code error;
  const fs::directory_iterator readable(folder, error);
  if (error) throw_errno("read", folder, error.value());
  for (const fs::path& path : list_folder(folder)) {
    // CMake keeps a log in YAML there, and the .cu and .hip files with which it tests compilers.
    if (path.filename().native().starts_with('.') || path.filename() == "CMakeFiles") continue;
    const bool is_folder = fs::is_directory(path, error);
    if (!is_folder && !is_wanted(path)) continue;
    // A dangling link stays, and is reported when it is opened.
    const fs::path real = fs::canonical(path, error);
    if (!error && !seen.insert(real).second) continue;
    if (is_folder) {
      walk(path, is_wanted, seen, files);
    } else {
      files.push_back(path);
    }
  }
}

}  // namespace

std::vector<fs::path> find_files(const fs::path& folder, const IsWanted& is_wanted) {
  std::error_code ignored;
  std::set<fs::path> seen{fs::canonical(folder, ignored)};
  std::vector<fs::path> files;
  walk(folder, is_wanted, seen, files);
  return files;
}

std::vector<fs::path> find_logic(const fs::path& root, std::span<const compiler::Target> targets) {
  if (std::error_code ignored; !fs::is_directory(root, ignored)) return {root};
  return find_files(root, [&](const fs::path& path) { return is_candidate(path) && is_for(path, targets); });
}

}  // namespace strait::logic
