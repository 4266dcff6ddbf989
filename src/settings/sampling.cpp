#include "settings/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace strait::settings {
namespace {

constexpr double kFastestHertz = 10'000;
constexpr double kSlowestHertz = 1e-4;

std::optional<Key> clock_in(std::string_view word) {
  if (word.ends_with("cputime")) return Key::kSampleCpuTime;
  return word.ends_with("realtime") ? std::optional(Key::kSampleRealTime) : std::nullopt;
}

}  // namespace

void apply_sampling_flag(const std::string& flag, std::span<const std::string> words, Settings& settings) {
  const auto set = [&](Key key, std::string_view value) { settings.set(key, value, Source::kFlag, flag); };
  const Key switched = clock_in(flag).value_or(Key::kUseSampling);
  if (words.size() == 1 && !parse_bool(words[0]).value_or(true)) return set(switched, "false");
  set(switched, "true");
  set(Key::kUseSampling, "true");
  size_t numbers = 0;
  for (const std::string& word : words) {
    // After -S, 1 means ON.
    const bool is_number = parse_number(word) && (word != "1" || switched != Key::kUseSampling);
    if (const std::optional<Key> clock = clock_in(to_lower(word))) {
      set(*clock, "true");
    } else if (is_number && numbers < 2) {
      set(numbers++ == 0 ? Key::kStackFrequency : Key::kSamplingDelay, word);
    } else if (is_number || !parse_bool(word)) {
      settings.note_unsupported(fmt::format("'{}' after {}", word, flag));
    }
  }
}

bool is_sampling_mode(const Settings& settings) {
  return to_lower(trim(settings.text(Key::kMode))) == "sampling";
}

void imply_by_mode(Settings& settings, Key key, const char* value) {
  if (settings.source(key) <= settings.source(Key::kMode)) settings.derive(key, value);
}

void settle_sampling(Settings& settings) {
  if (is_sampling_mode(settings)) {
    imply_by_mode(settings, Key::kUseSampling, "true");
  } else if (to_lower(trim(settings.text(Key::kMode))) != "trace") {
    settings.add_warning(fmt::format("{}: '{}' is not trace or sampling, and is ignored.",
                                     settings.name(Key::kMode), settings.text(Key::kMode)));
  }
  // Samples by real time also have the CPU time, so they serve whoever asks for both.
  if (settings.is_on(Key::kSampleCpuTime) &&
      settings.source(Key::kSampleCpuTime) > settings.source(Key::kSampleRealTime)) {
    settings.derive(Key::kSampleRealTime, "false");
  }
}

bool asks_for_samples(const Settings& settings) {
  return settings.is_on(Key::kUseSampling) &&
         (settings.source(Key::kUseSampling) != Source::kDefault || settings.flavour() == Flavour::kRocm ||
          is_sampling_mode(settings));
}

bool samples_real_time(const Settings& settings) {
  const bool names_clock =
      settings.source(Key::kSampleRealTime) != Source::kDefault || settings.is_on(Key::kSampleCpuTime);
  return names_clock ? settings.is_on(Key::kSampleRealTime) : !asks_for_samples(settings);
}

int64_t period_ns(const Settings& settings, Key key) {
  const double asked = settings.number(key);
  const double hertz = asked > 0 ? asked : Settings(settings.flavour()).number(key);
  return std::llround(1e9 / std::clamp(hertz, kSlowestHertz, kFastestHertz));
}

}  // namespace strait::settings
