#include "compiling/cache/compiled.h"

#include "compiling/compiler/environment.h"
#include "compiling/compiler/inputs.h"

namespace strait::cache {
namespace {

constexpr std::string_view kMagic = "STRAITRTC1";

// Numbers are 8 bytes, and texts and lists start with their length.
struct Writer {
  std::string bytes{kMagic};

  template <class Number>
  void number(const Number& value) {
    const auto word = static_cast<uint64_t>(value);
    bytes += view_of(&word);
  }
  void text(const std::string& value) {
    number(value.size());
    bytes += value;
  }
  void list(const std::vector<std::string>& values) {
    number(values.size());
    for (const std::string& value : values) text(value);
  }
  template <class Map, class Visit>
  void map(Map& values, Visit visit) {
    number(values.size());
    for (auto& [name, value] : values) {
      text(name);
      visit(value);
    }
  }
};

struct Reader {
  std::string_view rest;
  bool is_whole = true;

  std::string_view take(uint64_t size) {
    is_whole &= size <= rest.size();
    const std::string_view taken = rest.substr(0, is_whole ? size : 0);
    rest.remove_prefix(taken.size());
    return taken;
  }
  uint64_t word() {
    uint64_t value = 0;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  template <class Number>
  void number(Number& value) {
    value = static_cast<Number>(word());
  }
  void text(std::string& value) { value = take(word()); }
  void list(std::vector<std::string>& values) {
    for (uint64_t left = word(); left > 0 && is_whole; --left) text(values.emplace_back());
  }
  template <class Map, class Visit>
  void map(Map& values, Visit visit) {
    for (uint64_t left = word(); left > 0 && is_whole; --left) visit(values[std::string(take(word()))]);
  }
};

// The layout of an entry, for writing and for reading.
template <class Stream>
void transfer(Stream& stream, Compiled& compiled) {
  auto& [vendor, library, working_folder, variables, request] = compiled.recipe;
  stream.number(vendor);
  for (std::string* text : {&library, &working_folder, &request.source, &request.name}) stream.text(*text);
  for (auto* list :
       {&variables, &request.header_names, &request.headers, &request.options, &request.expressions}) {
    stream.list(*list);
  }
  stream.map(compiled.outputs.by_kind, [&](compiler::Output& output) {
    stream.number(output.size_status);
    stream.number(output.status);
    stream.text(output.bytes);
  });
  stream.map(compiled.outputs.lowered_names, [&](std::string& name) { stream.text(name); });
}

std::string encode(const compiler::Library& library, compiler::Program program,
                   const compiler::Request& request) {
  Compiled compiled{{library.vendor(), library.path(), compiler::working_folder(),
                     compiler::altering_variables(library.vendor()), request},
                    library.collect(program, request)};
  Writer writer;
  transfer(writer, compiled);
  return std::move(writer.bytes);
}

}  // namespace

std::optional<Compiled> decode_compiled(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return {};
  Reader reader{bytes.substr(kMagic.size())};
  Compiled compiled;
  transfer(reader, compiled);
  const compiler::Request& request = compiled.recipe.request;
  if (!reader.is_whole || request.headers.size() != request.header_names.size()) return {};
  return compiled;
}

CompileResult compile_cached(Cache& cache, const compiler::Library& library, compiler::Program program,
                             const compiler::Request& request, const std::function<int()>& compile) {
  std::optional<int> status;
  CompileResult result;
  if (const std::optional<Key> key = compiler::digest_inputs(library, request)) {
    const Cache::Result found = cache.get_or_compile(*key, [&]() -> std::optional<std::string> {
      status = compile();
      // Somebody may have saved a header meanwhile.
      if (status != 0 || compiler::digest_inputs(library, request) != key) return {};
      return encode(library, program, request);
    });
    cache.save_counts();
    std::optional<Compiled> compiled = status || !found.value ? std::nullopt : decode_compiled(*found.value);
    if (compiled) return {0, Outcome::kHit, std::move(compiled->outputs)};
    if (status && found.value) result.outcome = found.outcome;
  }
  result.status = status ? *status : compile();
  if (result.status != 0) result.outcome = Outcome::kFailed;
  return result;
}

Made make_cached(Cache& cache, const compiler::Library& library, const compiler::Request& request) {
  compiler::Program program = library.create(request);
  if (program == nullptr) return {-1, Outcome::kFailed, {}};
  CompileResult result =
      compile_cached(cache, library, program, request, [&] { return library.compile(program, request); });
  Made made{result.status, result.outcome,
            result.replayed ? std::move(*result.replayed) : library.collect(program, request)};
  library.destroy(program);
  return made;
}

}  // namespace strait::cache
