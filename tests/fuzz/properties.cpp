// Runs each target on its seeds and on seeded mutations of them, the same ones every time.
// usage: fuzz_properties [TARGET [MUTATIONS]]
#include <array>
#include <cstdio>
#include <random>

#include "base/text.h"
#include "target.h"

namespace strait::fuzz {
namespace {

class Mutator {
 public:
  explicit Mutator(const Target& target)
      : mutate_(target.mutate), seeds_(target.seeds()), words_(split(target.words, " ")) {}

  [[nodiscard]] const std::vector<std::string>& seeds() const { return seeds_; }

  std::string next() {
    std::string input = seeds_[below(seeds_.size())];
    for (size_t changes = 1 + below(3); changes > 0 && !input.empty(); --changes) change(input);
    return input;
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  void change(std::string& input) {
    if (mutate_ != nullptr && below(4) != 0) return mutate_(input, random_());
    constexpr std::array<uint64_t, 5> kEdges{0, INT32_MAX, INT64_MAX, uint64_t{1} << 63U, UINT64_MAX};
    const size_t at = below(input.size());
    const size_t length = 1 + below(size_t{1} << below(7));
    const std::string& word = words_[below(words_.size())];
    switch (below(8)) {
      case 0: input[at] = static_cast<char>(input[at] ^ 1 << below(8)); break;
      case 1: input[at] = static_cast<char>(random_()); break;
      case 2: input[at] = input[below(input.size())]; break;
      case 3: input.erase(at, length); break;
      case 4: input.insert(at, input.substr(below(input.size()), length)); break;
      case 5: input.insert(at, word); break;
      case 6: input.replace(at, word.size(), word); break;
      default: input.replace(at, sizeof(uint64_t), bytes_of(kEdges[below(kEdges.size())])); break;
    }
  }

  decltype(Target::mutate) mutate_;
  std::vector<std::string> seeds_;
  std::vector<std::string> words_;
  std::mt19937_64 random_{1};
};

void check(const Target& target, int mutations) {
  // It is left behind by a run that dies, for `fuzzer --target=NAME FILE`.
  const std::string last_input = std::string(target.name) + ".input";
  const auto run = [&](const std::string& input) {
    write_member(".", last_input, input);
    return target.run(input);
  };
  Mutator mutator(target);
  for (const std::string& seed : mutator.seeds()) require(run(seed), "a seed is accepted");
  int accepted = 0;
  for (int done = 0; done < mutations; ++done) accepted += run(mutator.next()) ? 1 : 0;
  std::printf("%s: %d of %d mutations accepted\n", std::string(target.name).c_str(), accepted, mutations);
  require(accepted > 0 && accepted < mutations, "some mutations are accepted, and some refused");
  fs::remove(last_input);
}

}  // namespace
}  // namespace strait::fuzz

int main(int argc, char** argv) {
  using namespace strait::fuzz;
  bool any = false;
  for (const Target* target : targets()) {
    if (argc > 1 && target->name != argv[1]) continue;
    check(*target, argc > 2 ? std::atoi(argv[2]) : target->mutations);
    any = true;
  }
  require(any, "there is such a target");
}
