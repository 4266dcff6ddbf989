from compiling.library.builder.libraries import needs_clang, share_the_cache  # noqa: F401
