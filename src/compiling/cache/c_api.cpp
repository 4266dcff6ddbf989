#pragma GCC visibility push(default)
#include <strait/cache.h>
#pragma GCC visibility pop

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "compiling/cache/cache.h"
#include "compiling/cache/timeline.h"

struct strait_cache {
  std::shared_ptr<strait::cache::Cache> cache;
  decltype(&strait_hook_compile_begin) begin = nullptr;
  decltype(&strait_hook_compile_end) end = nullptr;
};

struct strait_cache_buffer {
  strait::cache::Value value;  // of one that is handed out
  std::string written;         // by a compile
  bool lacks_bytes = false;
};

namespace strait::cache {
namespace {

// By strait_cache_status.
constexpr std::array kStatusTexts{
    "success",
    "the compile failed",
    "an argument or a setting is wrong",
    "out of memory",
    "the file cannot be read or written",
    "someone else can write the file, and STRAIT_CACHE_TRUSTED_DIRS does not name its folder",
    "the pack is damaged",
    "this is not a pack of kernels",
    "the pack is from another version of Strait",
    "the kernel is not in the cache"};
// By PackState.
constexpr std::array kPackStatuses{STRAIT_CACHE_OK, STRAIT_CACHE_DAMAGED, STRAIT_CACHE_NOT_A_PACK,
                                   STRAIT_CACHE_OTHER_VERSION};

template <class Work>
strait_cache_status guarded(bool has_arguments, Work work) {
  if (!has_arguments) return STRAIT_CACHE_BAD_ARGUMENT;
  strait_cache_status status = STRAIT_CACHE_NO_MEMORY;
  int error = 0;
  try {
    const Boundary boundary;
    status = work();
    error = errno;
  } catch (const std::exception&) {
    return STRAIT_CACHE_NO_MEMORY;
  }
  if (status == STRAIT_CACHE_IO_ERROR) errno = error;
  return status;
}

Key key_from(const strait_cache_key& key) { return std::to_array(key.bytes); }

Selection selection_of(const strait_cache_key* keys, size_t count) {
  if (keys == nullptr) return {};
  std::set<Key> selected;
  for (const strait_cache_key& key : std::span(keys, count)) selected.insert(key_from(key));
  return selected;
}

}  // namespace
}  // namespace strait::cache

using namespace strait::cache;

const char* strait_cache_status_text(strait_cache_status status) {
  return static_cast<size_t>(status) < kStatusTexts.size() ? kStatusTexts[status] : "unknown status";
}

strait_cache_status strait_cache_open(const char* dir, const char* const* settings, strait_cache** cache) {
  return guarded(cache != nullptr, [&] {
    *cache = nullptr;
    Options options = Options::from_environment();
    for (; settings != nullptr && *settings != nullptr; ++settings) {
      const char* equals = std::strchr(*settings, '=');
      if (equals == nullptr || !options.set({*settings, equals}, equals + 1)) {
        return STRAIT_CACHE_BAD_ARGUMENT;
      }
    }
    if (dir != nullptr) options.dir = dir;
    *cache = new strait_cache{Cache::open(options)};
    // Not weak references: the probe resets those that point at it.
    (*cache)->begin =
        reinterpret_cast<decltype(strait_cache::begin)>(dlsym(RTLD_DEFAULT, "strait_hook_compile_begin"));
    (*cache)->end =
        reinterpret_cast<decltype(strait_cache::end)>(dlsym(RTLD_DEFAULT, "strait_hook_compile_end"));
    dlerror();
    return STRAIT_CACHE_OK;
  });
}

void strait_cache_close(strait_cache* cache) {
  guarded(cache != nullptr, [&] {
    std::unique_ptr<strait_cache>(cache)->cache->close();
    return STRAIT_CACHE_OK;
  });
}

void strait_cache_key_add(strait_cache_key* key, const void* data, size_t size) {
  const Key next = strait::compiler::Hasher()
                       .add(key_from(*key))
                       .add(view_of(static_cast<const char*>(data), size))
                       .finish();
  std::memcpy(key->bytes, next.data(), next.size());
}

strait_cache_status strait_cache_get_or_compile(strait_cache* cache, const strait_cache_key* key,
                                                strait_cache_compile_fn compile, void* context,
                                                strait_cache_buffer** code) {
  strait_hook_compile request;
  const bool is_traced =
      cache != nullptr && key != nullptr && cache->begin != nullptr && cache->end != nullptr;
  if (is_traced) cache->begin(&request, __builtin_return_address(0));
  Cache::Result result{nullptr, Outcome::kFailed};
  const strait_cache_status status = guarded(cache != nullptr && key != nullptr && code != nullptr, [&] {
    *code = nullptr;
    const auto run = [&]() -> std::optional<std::string> {
      strait_cache_buffer buffer;
      if (compile(context, &buffer) != 0 || buffer.lacks_bytes) return {};
      return std::move(buffer.written);
    };
    result = cache->cache->get_or_compile(key_from(*key), compile != nullptr ? Cache::Compile(run) : nullptr);
    if (!result.value) return compile != nullptr ? STRAIT_CACHE_COMPILE_FAILED : STRAIT_CACHE_NOT_FOUND;
    *code = new strait_cache_buffer{std::move(result.value)};
    return STRAIT_CACHE_OK;
  });
  if (is_traced) cache->end(&request, first_word(key_from(*key)), static_cast<int>(result.outcome));
  return status;
}

strait_cache_status strait_cache_save_file(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                           const char* path) {
  return guarded(cache != nullptr && path != nullptr, [&] {
    auto [folder, name] = split_path(path);
    if (struct stat status{}; stat(path, &status) == 0) {
      // It would take the place of a device or a pipe.
      if (!S_ISREG(status.st_mode)) return STRAIT_CACHE_BAD_ARGUMENT;
      std::array<char, PATH_MAX> real{};
      const Descriptor old(open(path, O_RDONLY | O_CLOEXEC));
      if (!old || realpath(path, real.data()) == nullptr) return STRAIT_CACHE_IO_ERROR;
      if (status.st_size != 0 && !is_pack(old)) return STRAIT_CACHE_NOT_A_PACK;
      std::tie(folder, name) = split_path(real.data());
      folder.mode = status.st_mode;
    }
    return folder.replace(name, cache->cache->save(selection_of(keys, count))) ? STRAIT_CACHE_OK
                                                                               : STRAIT_CACHE_IO_ERROR;
  });
}

strait_cache_status strait_cache_load_file(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                           const char* path) {
  return guarded(cache != nullptr && path != nullptr, [&] {
    const auto [folder, name] = split_path(cache->cache->options().store_at(path).path);
    const std::optional<std::string> pack = cache->cache->options().store_at(folder.path + "/").read(name);
    if (!pack) return errno == EPERM ? STRAIT_CACHE_UNTRUSTED : STRAIT_CACHE_IO_ERROR;
    return kPackStatuses[static_cast<size_t>(cache->cache->load(*pack, selection_of(keys, count)))];
  });
}

strait_cache_status strait_cache_save_buffer(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                             strait_cache_buffer** pack) {
  return guarded(cache != nullptr && pack != nullptr, [&] {
    *pack = nullptr;
    *pack = new strait_cache_buffer{
        std::make_shared<const std::string>(cache->cache->save(selection_of(keys, count)))};
    return STRAIT_CACHE_OK;
  });
}

strait_cache_status strait_cache_load_buffer(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                             const void* data, size_t size) {
  return guarded(cache != nullptr && data != nullptr, [&] {
    const std::string_view pack(static_cast<const char*>(data), size);
    return kPackStatuses[static_cast<size_t>(cache->cache->load(pack, selection_of(keys, count)))];
  });
}

const void* strait_cache_buffer_data(const strait_cache_buffer* buffer) {
  return buffer != nullptr && buffer->value ? buffer->value->data() : nullptr;
}

size_t strait_cache_buffer_size(const strait_cache_buffer* buffer) {
  return buffer != nullptr && buffer->value ? buffer->value->size() : 0;
}

strait_cache_status strait_cache_buffer_append(strait_cache_buffer* buffer, const void* data, size_t size) {
  const bool is_writable = buffer != nullptr && !buffer->value;
  const strait_cache_status status = guarded(is_writable && (data != nullptr || size == 0), [&] {
    buffer->written.append(static_cast<const char*>(data), size);
    return STRAIT_CACHE_OK;
  });
  if (is_writable && status != STRAIT_CACHE_OK) buffer->lacks_bytes = true;
  return status;
}

void strait_cache_buffer_free(strait_cache_buffer* buffer) { delete buffer; }
