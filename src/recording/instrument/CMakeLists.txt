strait_library(instrument
  binary.cpp code_map.cpp instruction.cpp libraries.cpp plan_file.cpp relocate.cpp survey.cpp
  USES strait_base strait_format PkgConfig::dw Zydis::Zydis)
