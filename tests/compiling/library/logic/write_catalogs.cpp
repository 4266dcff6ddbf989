// The builder without its compilers, which would take minutes on real logic. Prints each code object and its
// kernels. usage: write_catalogs LOGIC OUT TARGETS merged|separate|lazy msgpack|yaml
#include <fcntl.h>
#include <fmt/core.h>

#include "base/error.h"
#include "compiling/library/logic/catalog.h"

using namespace strait;
using namespace strait::logic;

int main(int count, char** arguments) try {
  if (count != 6) throw Error("five arguments are needed");
  const fs::path out = arguments[2];
  const std::vector<compiler::Target> targets = compiler::parse_targets(arguments[3]);
  Layout layout = Layout::kPerArchitecture;
  if (arguments[4] == std::string_view("merged")) layout = Layout::kMerged;
  if (arguments[4] == std::string_view("lazy")) layout = Layout::kLazy;
  const Format format = arguments[5] == std::string_view("yaml") ? Format::kYaml : Format::kMsgpack;

  std::vector<Logic> logic;
  std::vector<std::string> kept;
  for (const fs::path& path : find_logic(arguments[1], targets)) {
    kept.push_back(serialize(read_logic(path)));
    logic.push_back(deserialize(kept.back(), path).value());
    logic.back().table = std::vector<Row>();
  }
  const Plan plan = make_plan(std::move(logic), targets, layout, format);

  make_folders(out);
  for (const Catalog& catalog : plan.catalogs) {
    const File file(out / catalog.name, O_WRONLY | O_CREAT | O_TRUNC);
    write_catalog(
        plan, catalog, [&](size_t index) { return deserialize(kept[index], "").value().table; },
        [&](std::string_view bytes) { file.write(bytes); });
  }
  for (const CodeObject& object : plan.code_objects) {
    fmt::print("{} {}", object.name, object.target.name());
    for (const gemm::Kernel& kernel : object.kernels) fmt::print(" {}", gemm::kernel_name(kernel));
    fmt::print("\n");
  }
  for (const std::string& warning : plan.warnings) fmt::print(stderr, "{}\n", warning);
  for (const auto& [path, reason] : plan.unsupported) {
    fmt::print(stderr, "{}: left out, because {}\n", path, reason);
  }
} catch (const Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
