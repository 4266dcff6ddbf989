// libFuzzer's way into a target. usage: fuzzer --target=NAME [--prepare] LIBFUZZER'S ARGUMENTS
//
// --prepare writes the target's seeds/ and dictionary into the working folder. With no target, it lists them.
#include <cstdio>

#include "base/text.h"
#include "target.h"

namespace strait::fuzz {
namespace {

const Target* chosen = nullptr;

void prepare(const Target& target) {
  int count = 0;
  for (const std::string& seed : target.seeds()) write_member("seeds", std::to_string(++count), seed);
  std::string dictionary;
  for (const std::string& word : split(target.words, " ")) {
    dictionary += '"';
    for (const unsigned char letter : word) {
      constexpr std::string_view kDigits = "0123456789abcdef";
      dictionary += {'\\', 'x', kDigits[letter >> 4U], kDigits[letter & 15U]};
    }
    dictionary += "\"\n";
  }
  write_file("dictionary", dictionary);
}

}  // namespace
}  // namespace strait::fuzz

// libFuzzer ignores arguments that start with two dashes.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace strait::fuzz;
  const std::span<char*> words(*argv, *argc);
  for (const Target* target : targets()) {
    const std::string name(target->name);
    if (words.size() == 1) std::puts(name.c_str());
    if (words.size() > 1 && words[1] == "--target=" + name) chosen = target;
  }
  if (words.size() == 1) std::exit(0);
  require(chosen != nullptr, "the first argument is --target=NAME");
  if (words.back() != std::string_view("--prepare")) return 0;
  prepare(*chosen);
  std::exit(0);
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  if (strait::fuzz::chosen->mutate == nullptr || seed % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string input(data, data + size);
  strait::fuzz::chosen->mutate(input, seed);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  strait::fuzz::chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
