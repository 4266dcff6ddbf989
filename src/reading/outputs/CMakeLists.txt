strait_library(outputs diff.cpp export.cpp focus.cpp formats.cpp open.cpp report.cpp USES strait_export strait_report strait_settings)
