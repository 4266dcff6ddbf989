#include "cli/library_inspect.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/console.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "compiling/library/builder/build.h"
#include "compiling/library/logic/catalog.h"
#include "compiling/library/runtime/failure.h"
#include "compiling/library/runtime/library.h"
#include "reading/report/table.h"

namespace strait::cli {
namespace {

constexpr std::string_view kUsage =
    "strait library inspect LIBRARY [--json]\n\n"
    "Reads every catalog of a library, Strait's or Tensile's, and says what it holds and what it lacks.\n"
    "LIBRARY is a folder or a catalog. The exit status is 1 if a catalog cannot be read or a code object\n"
    "is missing.";

// By runtime::Layout, and as `build --layout` calls them.
constexpr std::array<std::string_view, 3> kLayouts{"lazy", "separate", "merged"};

struct Contents {
  std::vector<const runtime::Root*> roots;                 // that can be read
  std::map<std::string, const runtime::Catalog*> by_file;  // with the shards
  std::vector<std::string> code_objects;
  std::set<std::string> missing;
  std::set<std::string> unknown;
  std::set<std::string> errors;
};

std::string file_of(const std::string& path) { return std::string(runtime::file_name_of(path)); }
std::vector<std::string> listed(const std::set<std::string>& texts) { return {texts.begin(), texts.end()}; }
bool is_code(const std::string& file) { return runtime::is_amd_code(file) || runtime::is_nvidia_code(file); }

// False if it cannot be read.
bool add_catalog(const runtime::LazyCatalog& lazy, const runtime::Root& root, const runtime::Library& library,
                 Contents& contents) {
  try {
    const runtime::Catalog& catalog = lazy.get();
    contents.by_file.emplace(file_of(catalog.path), &catalog);
    contents.unknown.insert(catalog.unknowns.names.begin(), catalog.unknowns.names.end());
    // Solutions of a kind share a file.
    for (const bool is_source : {false, true}) {
      const auto solution = std::ranges::find(catalog.solutions, is_source, &runtime::Solution::is_source);
      if (root.processor.empty() || solution == catalog.solutions.end()) continue;
      if (!library.code_objects(*solution, root.processor).empty()) continue;
      contents.missing.insert(library.code_object_name(*solution, root.processor));
    }
    for (const runtime::LazyCatalog& shard : catalog.shards) add_catalog(shard, root, library, contents);
    return true;
  } catch (const runtime::Failure& failure) {
    contents.errors.insert(failure.what());
    return false;
  }
}

// A merged catalog does not say which targets it was built for, and Strait's others do not name every code
// object. Packages may have only some architectures of a manifest.
bool goes_by_manifest(const runtime::Root& root, const std::string& file) {
  if (root.layout == runtime::Layout::kMerged) return true;
  return root.catalog.get().version == logic::kCatalogVersion &&
         (file.find(root.processor + ".") != std::string::npos ||
          file.find(root.processor + "-") != std::string::npos);
}

void add_missing_from_manifest(const runtime::Library& library, Contents& contents) {
  const fs::path manifest = library.folder() + builder::kManifest;
  if (std::error_code ignored; !fs::is_regular_file(manifest, ignored)) return;
  for (const std::string& line : split(read_file(manifest).value_or(""), "\n")) {
    const std::string file = file_of(line);
    if (!is_code(file) || std::ranges::binary_search(library.files(), file)) continue;
    const auto needs = [&](const runtime::Root* root) { return goes_by_manifest(*root, file); };
    if (std::ranges::any_of(contents.roots, needs)) contents.missing.insert(file);
  }
}

Contents contents_of(const runtime::Library& library) {
  Contents contents;
  for (const runtime::Root& root : library.roots()) {
    if (add_catalog(root.catalog, root, library, contents)) contents.roots.push_back(&root);
  }
  add_missing_from_manifest(library, contents);
  std::ranges::copy_if(library.files(), std::back_inserter(contents.code_objects), is_code);
  return contents;
}

size_t tuned_sizes(const runtime::Catalog& catalog) {
  size_t count = 0;
  for (const runtime::Table& table : catalog.tables) count += table.entries.size();
  return count;
}

std::string json_or_null(const std::string& text) { return text.empty() ? "null" : json_string(text); }

std::string as_json(const runtime::Library& library, const Contents& contents) {
  std::vector<std::string> roots;
  for (const runtime::Root* root : contents.roots) {
    const runtime::Catalog& catalog = root->catalog.get();
    std::vector<std::string> shards;
    shards.reserve(catalog.shards.size());
    for (const runtime::LazyCatalog& shard : catalog.shards) shards.push_back(file_of(shard.path()));
    roots.push_back(
        fmt::format("\n  "
                    R"({{"file": {}, "layout": "{}", "arch": {}, "version": {}, "shards": {}}})",
                    json_string(file_of(catalog.path)), kLayouts.at(static_cast<size_t>(root->layout)),
                    json_or_null(root->processor), json_or_null(catalog.version), json_list(shards)));
  }
  std::vector<std::string> solutions;
  for (const auto& [file, catalog] : contents.by_file) {
    for (const runtime::Solution& solution : catalog->solutions) {
      solutions.push_back("\n  {" + json_members(solution) + "}");
    }
  }
  return fmt::format(
      "{{\"folder\": {},\n \"catalogs\": [{}],\n \"solutions\": [{}],\n \"code_objects\": {},\n"
      " \"missing_code_objects\": {},\n \"unknown\": {},\n \"errors\": {}}}\n",
      json_string(library.folder()), join(roots, ","), join(solutions, ","), json_list(contents.code_objects),
      json_list(listed(contents.missing)), json_list(listed(contents.unknown)),
      json_list(listed(contents.errors)));
}

std::string section(std::string_view title, const std::set<std::string>& lines) {
  std::string text = lines.empty() ? "" : fmt::format("\n{}\n", title);
  for (const std::string& line : lines) text += "  " + printable(line) + '\n';
  return text;
}

std::string as_text(const runtime::Library& library, const Contents& contents) {
  report::Table catalogs("<<<>");
  catalogs.add({"catalog", "layout", "version", "shards", "solutions", "launchable", "tuned sizes"});
  for (const runtime::Root* root : contents.roots) {
    const runtime::Catalog& top = root->catalog.get();
    std::vector<const runtime::Catalog*> parts{&top};
    for (const runtime::LazyCatalog& shard : top.shards) {
      const auto found = contents.by_file.find(file_of(shard.path()));
      if (found != contents.by_file.end()) parts.push_back(found->second);
    }
    size_t solutions = 0;
    size_t launchable = 0;
    size_t sizes = 0;
    for (const runtime::Catalog* part : parts) {
      solutions += part->solutions.size();
      launchable += std::ranges::count(part->solutions, nullptr, &runtime::Solution::refusal);
      sizes += tuned_sizes(*part);
    }
    catalogs.add({file_of(top.path), std::string(kLayouts.at(static_cast<size_t>(root->layout))),
                  top.version.empty() ? "none" : top.version, format_count(top.shards.size()),
                  format_count(solutions), format_count(launchable), format_count(sizes)});
  }
  std::map<std::pair<std::string, std::string>, size_t> counts;
  for (const auto& [file, catalog] : contents.by_file) {
    for (const runtime::Solution& solution : catalog->solutions) {
      ++counts[{solution.types, solution.operation}];
    }
  }
  report::Table types("<<>");
  types.add({"types", "operation", "solutions"});
  for (const auto& [type, count] : counts) types.add({type.first, type.second, format_count(count)});
  return fmt::format(
      "{}: {}, {}\n\n{}\n{}{}{}", printable(library.folder()), format_count(contents.roots.size(), "catalog"),
      format_count(contents.code_objects.size(), "code object"), catalogs.render(), types.render(),
      section("Code objects that are missing:", contents.missing),
      section("A selection fails if it depends on what Strait does not know:", contents.unknown));
}

}  // namespace

std::string tile_name(const runtime::Solution& solution) {
  return fmt::format("{}x{}x{}", solution.tile_m, solution.tile_n, solution.tile_k);
}

std::string json_members(const runtime::Solution& solution) {
  return fmt::format(
      R"("index": {}, "logic_index": {}, "name": {}, "types": {}, "operation": {}, "tile": "{}", )"
      R"("threads": {}, "language": "{}", "refusal": {}, "catalog": {})",
      solution.index, solution.logic_index, json_string(solution.kernel), json_string(solution.types),
      json_string(solution.operation), tile_name(solution), solution.threads,
      solution.is_source ? "source" : "assembly",
      json_or_null(solution.refusal != nullptr ? solution.refusal : ""),
      json_string(file_of(solution.catalog->path)));
}

std::string json_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), json_string);
  return '[' + join(items, ", ") + ']';
}

int library_inspect(Words words) {
  const Arguments arguments(words, kUsage, {{"json", 0, "", "write JSON, with every solution"}});
  const runtime::Library library(arguments.operands(1, 1)[0]);
  const Contents contents = contents_of(library);
  print(arguments.has("json") ? as_json(library, contents) : as_text(library, contents));
  for (const std::string& error : contents.errors) Console().error(error);
  if (!contents.missing.empty()) {
    Console().error(fmt::format("{} lacks {}, such as {}", library.folder(),
                                format_count(contents.missing.size(), "code object"),
                                *contents.missing.begin()));
  }
  return contents.errors.empty() && contents.missing.empty() ? 0 : 1;
}

}  // namespace strait::cli
