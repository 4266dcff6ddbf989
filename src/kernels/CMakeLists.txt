strait_library(counters compile.cpp formula.cpp measure.cpp pool.cpp shares.cpp workload.cpp
  collect/amd_gpu.cpp collect/plan.cpp
  metrics/amd_bandwidth.cpp metrics/amd_caches.cpp metrics/amd_chart.cpp metrics/amd_terms.cpp metrics/builder.cpp
  metrics/nvidia.cpp
  read/amd_columns.cpp read/amd_system.cpp read/csv.cpp read/csv_numbers.cpp read/long.cpp read/native.cpp
  read/nsight.cpp read/passes.cpp read/read.cpp read/rocpd.cpp read/wide.cpp
  rules/analysis.cpp rules/causes.cpp rules/noise.cpp rules/ranking.cpp rules/reference_tree.cpp
  rules/signals.cpp rules/verdict.cpp
  USES strait_base strait_format_files SQLite::SQLite3 ZLIB::ZLIB)

strait_library(kernel_profile profile/collectors.cpp profile/profile.cpp profile/rocprofv3.cpp
  USES strait_counters strait_launch)

strait_library(kernel_views
  views/canvas.cpp views/chart_contents.cpp views/chart_layout.cpp views/csv.cpp views/guidance.cpp
  views/html.cpp views/json.cpp views/output.cpp views/tables.cpp views/text_view.cpp
  USES strait_counters strait_report)
