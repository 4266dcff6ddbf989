#include "compiling/library/builder/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "compiling/compiler/headers.h"
#include "compiling/compiler/source_text.h"

namespace strait::builder {
namespace {

using compiler::Target;
using compiler::Vendor;

std::optional<Language> language_of(const fs::path& path) {
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".s") return Language::kAssembly;
  if (extension == ".hip") return Language::kHip;
  if (extension == ".cu") return Language::kCuda;
  return {};
}

std::string text_of(const fs::path& path) {
  std::optional<std::string> text = read_file(path);
  if (!text) throw_errno("read", path);
  return std::move(*text);
}

struct Directive {
  size_t line;
  std::string value;  // between the quotes; empty if it takes a macro to tell
};

std::vector<Directive> directives(std::string_view text, std::string_view name) {
  const std::string lower = to_lower(text);
  std::vector<Directive> found;
  for (size_t at = 0; (at = lower.find(name, at)) != std::string_view::npos; ++at) {
    const std::string_view before = text.substr(0, at);
    const std::string_view start = before.substr(before.find_last_of("\r\n") + 1);
    const bool is_comment =
        start.find(';') != std::string_view::npos || start.find("//") != std::string_view::npos;
    std::string_view rest = text.substr(at + 1);
    if (compiler::take_word(rest).size() + 1 != name.size() ||
        (is_comment && start.find("*/") == std::string_view::npos)) {
      continue;
    }
    std::string value = compiler::quoted_name(rest).value_or("");
    if (value.find('\\') != std::string::npos) value.clear();
    found.push_back({static_cast<size_t>(std::ranges::count(before, '\n')) + 1, std::move(value)});
  }
  return found;
}

std::vector<std::string> features_of(const Target& target) { return split(target.features, ":"); }

bool conflict(const Target& one, const Target& other) {
  return std::ranges::any_of(features_of(one), [&](std::string feature) {
    feature.back() = feature.back() == '+' ? '-' : '+';
    return other.features.find(feature) != std::string::npos;
  });
}

// One for each AMD architecture, with the features that all of its targets share.
std::vector<Target> shared_targets(const std::vector<Target>& targets) {
  std::vector<Target> shared;
  for (const Target& target : targets) {
    if (target.vendor() != Vendor::kAmd) continue;
    if (shared.empty() || shared.back().architecture != target.architecture) shared.push_back(target);
    std::string features;
    for (const std::string& feature : features_of(shared.back())) {
      if (target.features.find(feature) != std::string::npos) features += ":" + feature;
    }
    shared.back().features = features;
  }
  return shared;
}

// What the file says, or else what its name or folder says, or else all.
std::vector<Target> assembly_targets(const Source& source, const std::vector<Target>& asked) {
  std::vector<Directive> stated = directives(text_of(source.path), ".amdgcn_target");
  std::erase_if(stated, [](const Directive& directive) { return directive.value.empty(); });
  std::vector<Target> targets;
  for (const auto& [line, value] : stated) {
    Target own;
    try {
      const size_t start = value.find("gfx");
      own = compiler::parse_target(value.substr(start == std::string::npos ? 0 : start));
    } catch (const UsageError& error) {
      throw Error(fmt::format("{}:{}: {}", source.path.string(), line, error.what()));
    }
    const auto is_alike = [&](const Target& other) { return other.architecture == own.architecture; };
    const auto serves = [&](const Target& other) { return is_alike(other) && !conflict(own, other); };
    if (std::ranges::any_of(asked, serves) && std::ranges::none_of(targets, is_alike)) targets.push_back(own);
  }
  if (!stated.empty()) return targets;
  const compiler::Architecture* named = nullptr;
  for (const std::string& word : split(source.name, "/_-.: ")) {
    if (const compiler::Architecture* architecture = compiler::find_architecture(word)) named = architecture;
  }
  targets = shared_targets(asked);
  std::erase_if(targets,
                [&](const Target& target) { return named != nullptr && target.architecture != named; });
  return targets;
}

std::vector<std::string> search_folders(const Options& options) {
  std::vector<std::string> folders;
  folders.reserve(options.include_folders.size() + 1);
  for (const std::string& folder : options.include_folders) {
    folders.push_back(fs::weakly_canonical(fs::absolute(folder)));
  }
  folders.push_back(source_root(options));
  return folders;
}

void add_assembly_includes(const std::string& text, const std::vector<std::string>& folders,
                           compiler::Hasher& hasher, Contents& contents) {
  for (const std::string_view name : {".include", ".incbin"}) {
    for (const Directive& directive : directives(text, name)) {
      contents.is_complete &= !directive.value.empty();
      for (size_t place = 0; !directive.value.empty() && place < folders.size(); ++place) {
        const std::string path = fs::path(folders[place]) / directive.value;
        const std::optional<std::string> included = read_file(path);
        if (!included) continue;
        hasher.add(directive.value).add(place).add(*included);
        if (name == ".incbin") contents.binaries.insert(path);
        if (std::ranges::count(contents.headers, path) != 0) continue;
        contents.headers.push_back(path);
        add_assembly_includes(*included, folders, hasher, contents);
      }
    }
  }
}

}  // namespace

fs::path source_root(const Options& options) {
  return fs::canonical(fs::is_directory(options.logic) ? options.logic
                                                       : fs::absolute(options.logic).parent_path());
}

bool is_source(const fs::path& path) { return language_of(path).has_value(); }

std::vector<Source> find_sources(const Options& options) {
  std::vector<fs::path> paths;
  const bool is_folder = fs::is_directory(options.logic);
  if (is_folder) {
    paths = logic::find_files(options.logic, [&](const fs::path& path) {
      std::error_code ignored;
      return is_source(path) && !fs::is_other(path, ignored);
    });
  } else if (is_source(options.logic)) {
    paths.push_back(options.logic);
  }
  std::vector<Source> sources;
  std::set<fs::path> included;
  for (const fs::path& path : paths) {
    const fs::path name = is_folder ? path.lexically_relative(options.logic) : path.filename();
    Source source{path, "./" + name.string(), language_of(path).value(), {}};
    if (source.language == Language::kAssembly) {
      source.targets = assembly_targets(source, options.targets);
      for (const std::string& header : read_contents(options, source, {}).headers) {
        if (!fs::equivalent(header, path)) included.insert(fs::canonical(header));
      }
    } else {
      const Vendor vendor = source.language == Language::kHip ? Vendor::kAmd : Vendor::kNvidia;
      std::ranges::copy_if(options.targets, std::back_inserter(source.targets),
                           [&](const Target& target) { return target.vendor() == vendor; });
    }
    if (source.targets.empty()) {
      options.console.info(0, path.string() + ": left out, because it is for none of the targets");
    } else {
      sources.push_back(std::move(source));
    }
  }
  std::erase_if(sources,
                [&](const Source& source) { return included.contains(fs::weakly_canonical(source.path)); });
  return sources;
}

Contents read_contents(const Options& options, const Source& source,
                       const std::vector<std::string>& system_folders) {
  compiler::Request request;
  request.source = text_of(source.path);
  request.name = source_root(options) / source.name;
  compiler::Hasher hasher;
  hasher.add(source.name).add(request.source);
  const bool is_assembly = source.language == Language::kAssembly;
  compiler::Search search{search_folders(options), system_folders, {}, options.macros, is_assembly};
  Contents contents{.digest = {}, .is_complete = true, .headers = {}, .binaries = {}};
  if (source.path.extension() != ".s") {
    contents.is_complete = compiler::add_headers(request, search, hasher, &contents.headers);
  }
  if (is_assembly) {
    search.folders.push_back(fs::path(request.name).parent_path());
    for (const std::string& header : std::vector(contents.headers)) {
      add_assembly_includes(text_of(header), search.folders, hasher, contents);
    }
    add_assembly_includes(request.source, search.folders, hasher, contents);
  }
  contents.digest = hasher.finish();
  return contents;
}

}  // namespace strait::builder
