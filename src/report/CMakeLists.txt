strait_library(report
  collectives.cpp diff.cpp findings.cpp gpus.cpp json.cpp samples.cpp sections.cpp storage.cpp table.cpp
  terminal.cpp text.cpp traffic.cpp transport.cpp whereabouts.cpp
  html/devices.cpp html/flame.cpp html/html.cpp html/kernel.cpp html/page.cpp html/plot.cpp html/ranks.cpp
  html/timeline.cpp
  kernel/canvas.cpp kernel/chart_contents.cpp kernel/chart_layout.cpp kernel/data_views.cpp kernel/guidance.cpp
  kernel/tables.cpp kernel/text_view.cpp
  USES strait_analysis strait_counters)
