// Logic files: for one architecture and one type of problem, the tuned solutions and the sizes at which
// each was the fastest. docs/library-formats.md describes what is read.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "compiling/compiler/targets.h"
#include "compiling/library/gemm/kernel.h"

namespace strait::logic {

// The architecture of the `hip` files, which serve every target.
inline constexpr std::string_view kFallback = "fallback";

inline constexpr size_t kMaxSolutions = 65'536;
inline constexpr size_t kMaxRows = 4'000'000;

enum class Package : uint8_t { kApu, kDiscrete, kAny };

struct Hardware {
  std::string architecture;    // without features. It may be one that Strait does not know
  uint32_t compute_units = 0;  // 0: any number
  Package package = Package::kAny;

  bool operator==(const Hardware&) const = default;
};

// The modes that a caller of rocBLAS can ask for. Logic without them serves those callers too.
struct Modes {
  bool cu_efficiency = false;
  bool fp16_alt = false;
  bool fp16_alt_round = false;

  bool operator==(const Modes&) const = default;
};

// In the order in which a catalog tries them.
enum class Distance : uint8_t { kEquality, kGridBased, kEuclidean };
inline constexpr std::array<std::string_view, 3> kDistanceNames{"Equality", "GridBased", "Euclidean"};

struct Row {
  std::array<uint32_t, 4> sizes{};  // M, N, batch, K
  uint32_t solution = 0;            // a position in Logic::solutions
  double speed = 0;

  bool operator==(const Row&) const = default;
};

struct Logic {
  std::string path;     // for messages
  std::string skipped;  // why a sound file is left out of the library. It then has no solutions and no table
  Hardware hardware;
  Modes modes;
  gemm::ProblemType problem;
  Distance distance = Distance::kEuclidean;
  std::vector<gemm::Tile> solutions;  // as tuned, and not yet fitted to a target
  std::vector<Row> table;             // nearly all of the memory. A plan does not need it

  bool operator==(const Logic&) const = default;
};

// The wanted files below a folder, sorted, and each once, whatever links there are. Throws Error if a folder
// cannot be read.
using IsWanted = std::function<bool(const fs::path&)>;
std::vector<fs::path> find_files(const fs::path& folder, const IsWanted& is_wanted);

// The logic files for these targets, the fallback included, sorted. `root` is a folder or one file. A file is
// judged by its first lines, so this is cheap.
std::vector<fs::path> find_logic(const fs::path& root, std::span<const compiler::Target> targets);

// Both throw Error, as "path:line: cause". Any number of threads may call them.
Logic read_logic(const fs::path& path);
Logic parse_logic(std::string_view text, const std::string& path);

// Changes whenever the bytes below do, or the result of parsing some file.
inline constexpr uint32_t kSerializedVersion = 1;

// Everything but the path, in about 13 bytes a row.
std::string serialize(const Logic& logic);
// Empty if the bytes are damaged or of another version: parse the file again.
std::optional<Logic> deserialize(std::string_view bytes, const std::string& path);

}  // namespace strait::logic
