from library.builder.libraries import needs_clang  # noqa: F401
