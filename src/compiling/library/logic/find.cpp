#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "compiling/library/logic/logic.h"
#include "compiling/library/logic/parse.h"

namespace strait::logic {
namespace {

bool is_asked(std::string_view architecture, std::span<const compiler::Target> targets) {
  return architecture == kFallback || std::ranges::any_of(targets, [&](const compiler::Target& target) {
           // Whoever builds for sm_90a must hear that logic for sm_90 is not used.
           const std::string_view name = target.architecture->name;
           const bool is_variant = name.starts_with("sm_") && name.back() >= 'a';
           return architecture == name || (is_variant && architecture == name.substr(0, name.size() - 1));
         });
}

bool is_named_for(const fs::path& path, std::span<const compiler::Target> targets, bool if_unnamed) {
  bool is_unnamed = true;
  for (const std::string& word : split(to_lower(path.stem().native()), "_-. ")) {
    const compiler::Architecture* named = compiler::find_architecture(word);
    if (word == "hip" || (named != nullptr && is_asked(named->name, targets))) return true;
    is_unnamed = is_unnamed && named == nullptr;
  }
  return is_unnamed && if_unnamed;
}

// A name alone cannot rule a file out: hipBLASLt's `aquavanjaram` is gfx942, and rocBLAS's is gfx940.
bool is_logic_for(const fs::path& path, std::span<const compiler::Target> targets) {
  if (!is_listed(".yaml .yml", to_lower(path.extension().native()))) return false;
  // A library in YAML may lie below the folder of its own logic. Its catalogs are maps.
  const bool may_be_catalog = path.filename().native().starts_with("TensileLibrary");
  std::string architecture;
  try {
    if (!may_be_catalog || is_list_file(path)) architecture = read_architecture(path);
  } catch (const Error&) {
    architecture.clear();  // if the name asks for the file, read_logic says what is wrong with it
  }
  return is_asked(architecture, targets) ||
         (!may_be_catalog && is_named_for(path, targets, architecture.empty()));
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
    // It may stand for a whole folder of logic.
    if (error && !path.has_extension()) throw_errno("read", path, error.value());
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
  return find_files(root, [&](const fs::path& path) { return is_logic_for(path, targets); });
}

}  // namespace strait::logic
