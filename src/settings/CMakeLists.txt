strait_library(settings
  config_file.cpp flags.cpp gpu.cpp outputs.cpp path_tokens.cpp presets.cpp rank_filter.cpp render.cpp sampling.cpp
  settings.cpp table.cpp unsupported.cpp
  USES strait_base strait_format_files nlohmann_json::nlohmann_json pugixml::pugixml Nettle::Nettle)
target_compile_definitions(strait_settings PUBLIC STRAIT_HIPFILE_SUPPORT=$<BOOL:${ROCPROFSYS_HIPFILE_SUPPORT}>)
