// Where CUPTI is, for the tracing layer and for the collector of kernel counters, which are two libraries.
#pragma once

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "recording/interpose/real_symbol.h"

namespace strait::cuda {

inline std::array<char, PATH_MAX> folder_of(const void* address) {
  std::array<char, PATH_MAX> folder{};
  Dl_info info;
  const char* slash =
      address != nullptr && dladdr(address, &info) != 0 ? std::strrchr(info.dli_fname, '/') : nullptr;
  if (slash != nullptr) {
    std::snprintf(folder.data(), folder.size(), "%.*s", static_cast<int>(slash - info.dli_fname),
                  info.dli_fname);
  }
  return folder;
}

// CUPTI does not work with a driver that is older than itself.
inline int newest_cupti_major() {
  int version = 0;
  if (void* ask = interpose::find_in_loaded("libcuda.so", "cuDriverGetVersion")) {
    reinterpret_cast<int (*)(int*)>(ask)(&version);
  }
  return version != 0 ? version / 1000 : 14;
}

inline void* open_cupti_in(const char* root, const char* folder) {
  constexpr int kOldestMajor = 11;
  if (root == nullptr || (root[0] == '\0' && folder[0] != '\0')) return nullptr;
  for (int major = newest_cupti_major(); major >= kOldestMajor; --major) {
    std::array<char, PATH_MAX + 64> path{};
    std::snprintf(path.data(), path.size(), "%s%slibcupti.so.%s%d", root, folder,
                  major == kOldestMajor ? "11." : "", major == kOldestMajor ? 8 : major);
    if (void* library = dlopen(path.data(), RTLD_LAZY)) return library;
  }
  return nullptr;
}

// The copy that came with the program's runtime is the one that a framework would load later.
inline void* open_installed_cupti() {
  const auto runtime = folder_of(interpose::find_in_loaded("libcudart", "cudaGetDevice"));
  for (const char* folder :
       {"/", "/../../cuda_cupti/lib/", "/../extras/CUPTI/lib64/", "/../../../extras/CUPTI/lib64/"}) {
    if (void* library = open_cupti_in(runtime.data(), folder)) return library;
  }
  if (void* library = open_cupti_in("", "")) return library;
  for (const char* root :
       std::initializer_list<const char*>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                          std::getenv("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda"}) {
    for (const char* folder : {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"}) {
      if (void* library = open_cupti_in(root, folder)) return library;
    }
  }
  return nullptr;
}

// An address inside the copy that is loaded, else in the one that is `named`, if that is not empty, else in
// an installed one. Null, with the reason in dlerror(), if there is none.
inline void* find_cupti(const char* named) {
  if (void* loaded = interpose::find_in_loaded("libcupti", "cuptiGetVersion")) return loaded;
  void* library = named[0] != '\0' ? dlopen(named, RTLD_LAZY) : open_installed_cupti();
  return library != nullptr ? dlsym(library, "cuptiGetVersion") : nullptr;
}

}  // namespace strait::cuda
