#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/console.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "compiling/library/builder/build.h"
#include "compiling/library/logic/catalog.h"
#include "compiling/library/query/query.h"
#include "compiling/library/query/solution.h"
#include "compiling/library/runtime/failure.h"
#include "compiling/library/runtime/library.h"
#include "reading/report/table.h"

namespace strait::query {
namespace {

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

void write_root(json::Writer& out, const runtime::Root* root) {
  const runtime::Catalog& catalog = root->catalog.get();
  const auto write_shard = [](json::Writer& list, const runtime::LazyCatalog& shard) {
    list.item(file_of(shard.path()));
  };
  out.item({{"file", file_of(catalog.path)},
            {"layout", kLayouts.at(static_cast<size_t>(root->layout))},
            {"arch", json::value_or_null(!root->processor.empty(), root->processor)},
            {"version", json::value_or_null(!catalog.version.empty(), catalog.version)},
            {"shards", json::list(catalog.shards, write_shard)}});
}

std::string as_json(const runtime::Library& library, const Contents& contents) {
  const auto write_solutions = [](json::Writer& out, const auto& file_and_catalog) {
    for (const runtime::Solution& solution : file_and_catalog.second->solutions) {
      out.item(json::object([&](json::Writer& object) { write_members(object, solution); }));
    }
  };
  const auto fill = [&](json::Writer& out) {
    out.members({{"folder", library.folder()}});
    out.member_lines({{"catalogs", json::lines(contents.roots, write_root)},
                      {"solutions", json::lines(contents.by_file, write_solutions)},
                      {"code_objects", contents.code_objects},
                      {"missing_code_objects", contents.missing},
                      {"unknown", contents.unknown},
                      {"errors", contents.errors}});
  };
  return json::text(json::object(fill)) + "\n";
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

void write_members(json::Writer& out, const runtime::Solution& solution) {
  out.members({{"index", solution.index},
               {"logic_index", solution.logic_index},
               {"name", solution.kernel},
               {"types", solution.types},
               {"operation", solution.operation},
               {"tile", tile_name(solution)},
               {"threads", solution.threads},
               {"language", solution.is_source ? "source" : "assembly"},
               {"refusal", json::value_or_null(solution.refusal != nullptr, solution.refusal)},
               {"catalog", file_of(solution.catalog->path)}});
}

bool inspect(const std::string& path, bool wants_json) {
  const runtime::Library library(path);
  const Contents contents = contents_of(library);
  print(wants_json ? as_json(library, contents) : as_text(library, contents));
  for (const std::string& error : contents.errors) Console().error(error);
  if (!contents.missing.empty()) {
    Console().error(fmt::format("{} lacks {}, such as {}", library.folder(),
                                format_count(contents.missing.size(), "code object"),
                                *contents.missing.begin()));
  }
  return contents.errors.empty() && contents.missing.empty();
}

}  // namespace strait::query
