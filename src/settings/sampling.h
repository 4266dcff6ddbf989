// What the sampling settings, and the flags that stand for several of them, come to.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "settings/settings.h"

namespace strait::settings {

// `flag` turns sampling on, and may name a clock. Its words are clocks, ON or OFF, a frequency and a delay.
void apply_sampling_flag(const std::string& flag, std::span<const std::string> words, Settings& settings);

bool is_sampling_mode(const Settings& settings);
// Unless a stronger source than MODE's has set it.
void imply_by_mode(Settings& settings, Key key, const char* value);

// Lets MODE turn sampling on, and leaves the choice of clock in SAMPLING_REALTIME. Call it once every source
// has been read.
void settle_sampling(Settings& settings);

// Sampling is on, and not merely by default. Only then does it have outputs and warnings of its own.
bool asks_for_samples(const Settings& settings);
// Whether threads are sampled also while they sleep.
bool samples_real_time(const Settings& settings);

// Of a setting in hertz.
int64_t period_ns(const Settings& settings, Key key);

}  // namespace strait::settings
