// Where the GPU's time goes, by the line and by the PyTorch operator that launched its work.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "reading/analysis/profile.h"
#include "reading/trace/symbols.h"

namespace strait::analysis {

struct GpuOrigin {
  const trace::Frame* frame = nullptr;  // the user's; null if it is not known
  // Where that leads into a package of models, its innermost frame outside the framework. Otherwise null.
  const trace::Frame* inner = nullptr;
  std::string operation;  // "aten::addmm" or "AddmmBackward0"; empty outside PyTorch's operators
  bool is_backward = false;

  // "train.py:41 (main) > resnet.py:146 (Bottleneck.forward)"
  [[nodiscard]] std::string line() const;
};

// Of a frame of PyTorch, JAX, CuPy or Triton, in Python or not.
bool is_frameworks(const trace::Frame& frame);

GpuOrigin find_origin(const trace::Recording& recording, std::span<const trace::Location> locations,
                      LaunchSite site);

struct GpuTime {
  uint64_t count = 0;
  int64_t time_ns = 0;
  int64_t backward_ns = 0;  // a part of that

  GpuTime& operator+=(const GpuTime& other);
};

// Over all ranks, with the most time first. A list is empty if none of its names is known.
struct GpuTimes {
  using Rows = std::vector<std::pair<std::string, GpuTime>>;

  Rows by_line;
  Rows by_operator;
  GpuTime whole;
};

GpuTimes sum_gpu_times(const trace::Recording& recording, std::span<const trace::Location> locations,
                       const Profile& profile);

}  // namespace strait::analysis
