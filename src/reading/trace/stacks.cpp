#include "reading/trace/stacks.h"

#include <algorithm>

namespace strait::trace {
namespace {

// Views walk a stack for each of its samples, and some recurse. The recorder keeps 512 frames of each kind.
constexpr size_t kMostFrames = 1024;

}  // namespace

uint32_t StackTable::module(const Module& module) {
  return intern_in(modules_, module, recording_.modules, module);
}

uint32_t StackTable::site(const Site& site) {
  return intern_in(sites_, {site.module, site.address, site.stack}, recording_.sites, site);
}

uint32_t StackTable::stack(uint32_t caller, uint32_t site) {
  const uint32_t depth = depths_[caller] + 1;
  if (depth > kMostFrames) return caller;
  const uint32_t index =
      intern_in(stacks_, uint64_t{caller} << 32U | site, recording_.stacks, {caller, site});
  depths_.resize(recording_.stacks.size(), depth);
  return index;
}

uint32_t StackTable::context(uint32_t stack) {
  if (stack == 0) return 0;
  Site innermost = recording_.sites[recording_.stacks[stack].site];
  innermost.stack = stack;
  return site(innermost);
}

// Each native frame that evaluates code runs one entry frame and those that it called. The two stacks are
// paired from the outside, so a sample that catches either half built misplaces only its innermost frames.
uint32_t StackTable::splice(uint32_t native, const Interpreter& interpreter,
                            const std::vector<ScriptFrame>& frames, uint32_t innermost) {
  std::vector<ScriptFrame> scripted;  // both innermost first
  for (uint32_t at = innermost; at != 0 && at < frames.size() && scripted.size() < kMostFrames;
       at = frames[at].caller) {
    if (frames[at].site != 0) scripted.push_back(frames[at]);
  }
  if (scripted.empty()) return native;
  std::vector<uint32_t> natives;
  for (uint32_t at = native; at != 0; at = recording_.stacks[at].caller) {
    natives.push_back(recording_.stacks[at].site);
  }
  const auto is_interpreters = [&](uint32_t site) {
    return recording_.sites[site].module == interpreter.module;
  };
  const auto evaluates = [&](uint32_t site) {
    const uint64_t address = recording_.sites[site].address;
    return is_interpreters(site) && std::ranges::any_of(interpreter.parts, [&](const auto& part) {
             return address > part.first && address <= part.second;
           });
  };
  // A program that has the interpreter linked in shares that module, and keeps its frames.
  const bool is_only_interpreter =
      fs::path(recording_.modules[interpreter.module].path).filename().string().find("python") !=
      std::string::npos;
  auto last = std::ranges::find_if(natives, evaluates);
  if (last == natives.end()) last = std::ranges::find_if(natives, is_interpreters);

  uint32_t result = 0;
  const auto take = [&](bool takes_rest) {
    do {
      result = stack(result, scripted.back().site);
      scripted.pop_back();
    } while (!scripted.empty() && (takes_rest || !scripted.back().is_entry));
  };
  if (last == natives.end()) take(true);
  for (auto at = natives.end(); at != natives.begin();) {
    const bool is_replaced = --at == last || evaluates(*at);
    if (is_replaced && !scripted.empty()) take(at == last);
    if (!is_replaced && !(is_only_interpreter && is_interpreters(*at))) result = stack(result, *at);
  }
  return result;
}

}  // namespace strait::trace
