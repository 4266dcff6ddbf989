strait_library(report
  collectives.cpp diff.cpp findings.cpp gpu_causes.cpp gpus.cpp
  json.cpp samples.cpp sections.cpp steps.cpp storage.cpp table.cpp
  stacks.cpp terminal.cpp text.cpp traffic.cpp transport.cpp whereabouts.cpp
  html/devices.cpp html/flame.cpp html/html.cpp html/page.cpp html/plot.cpp html/ranks.cpp html/timeline.cpp
  html/code.cpp html/comparison.cpp html/steps.cpp regions.cpp scaling.cpp
  USES strait_analysis)
