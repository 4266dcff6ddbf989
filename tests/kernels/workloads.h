// Small workloads that a test writes itself.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "../support/scratch_folder.h"
#include "kernels/workload.h"

namespace strait::counters {

class Workloads : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view contents) const {
    make_folders((folder.path / name).parent_path());
    write_file(folder.path / name, contents);
  }

  void system(const std::string& architecture = "gfx950", const std::string& prefix = "") const {
    write(prefix + "sysinfo.csv",
          "sbios,gpu_arch,cu_per_gpu,num_xcd,total_l2_chan,max_mclk\n\"Maker, LLC\"," + architecture +
              ",256,8,128,\n");
  }

  void wide(std::string_view counters, const std::string& architecture = "gfx950") const {
    system(architecture);
    write("pmc_perf.csv", counters);
  }

  static std::string show(std::span<const Value> values) {
    std::string text;
    for (const Value& value : values) {
      text +=
          (text.empty() ? "" : " | ") + (value.number ? fmt::format("{:.9g}", *value.number) : value.reason);
    }
    return text;
  }

  std::string results(std::vector<std::string> formulas) {
    request.formulas = std::move(formulas);
    const Workload workload = open_workload(path);
    last = measure(workload, request);
    last.warnings.insert(last.warnings.end(), workload.warnings.begin(), workload.warnings.end());
    return show(last.values);
  }

  [[nodiscard]] bool warned(std::string_view text) const {
    return std::ranges::any_of(
        last.warnings, [&](const std::string& warning) { return warning.find(text) != warning.npos; });
  }

  void expect_error(std::string_view text) {
    try {
      ADD_FAILURE() << "expected \"" << text << "\" and got " << results({"l2_hit_pct", "T"});
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find(text), std::string_view::npos) << error.what();
    }
  }

  ScratchFolder folder;
  fs::path path = folder.path;
  Request request;
  Measurements last;
};

}  // namespace strait::counters
