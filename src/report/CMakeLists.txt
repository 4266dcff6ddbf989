strait_library(report json.cpp table.cpp terminal.cpp USES strait_analysis)
