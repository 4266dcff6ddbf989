/* Strait's kernel cache, for libraries that compile at run time. Link with -lstrait_cache.
 *
 * Any thread may call any function. docs/cache-api.md describes the stores and the settings.
 * Later versions may add statuses.
 */
#ifndef STRAIT_CACHE_H
#define STRAIT_CACHE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */
typedef struct strait_cache strait_cache;
typedef struct strait_cache_buffer strait_cache_buffer;

typedef struct strait_cache_key {
  unsigned char bytes[32];
} strait_cache_key;

typedef enum strait_cache_status {
  STRAIT_CACHE_OK = 0,
  STRAIT_CACHE_COMPILE_FAILED = 1,
  STRAIT_CACHE_BAD_ARGUMENT = 2,
  STRAIT_CACHE_NO_MEMORY = 3,
  STRAIT_CACHE_IO_ERROR = 4,  /* errno says which */
  STRAIT_CACHE_UNTRUSTED = 5, /* someone else can write the file */
  STRAIT_CACHE_DAMAGED = 6,   /* the entries that are intact have been loaded */
  STRAIT_CACHE_NOT_A_PACK = 7,
  STRAIT_CACHE_OTHER_VERSION = 8,
  STRAIT_CACHE_NOT_FOUND = 9
} strait_cache_status;

/* Gives the code to strait_cache_buffer_append and returns 0, or returns anything else. It must not throw or
 * jump out. */
typedef int (*strait_cache_compile_fn)(void* context, strait_cache_buffer* code);
/* NOLINTEND(modernize-use-using) */

const char* strait_cache_status_text(strait_cache_status status);

/* `dir` is a folder, ":memory:", or NULL for $STRAIT_CACHE_DIR or the default. `settings` is NULL or a list
 * that ends with NULL, such as {"POLICY=read-only", NULL}; each beats the variable STRAIT_CACHE_<name>. A
 * store that cannot be used is no failure: the cache says so on standard error and works without it. */
strait_cache_status strait_cache_open(const char* dir, const char* const* settings, strait_cache** cache);
/* Exiting does this too. Buffers stay valid. */
void strait_cache_close(strait_cache* cache);

/* Start from a key of zeros, and add everything that decides the code: source, options, target, and the
 * compiler's version. The order and the bounds of the pieces count. */
void strait_cache_key_add(strait_cache_key* key, const void* data, size_t size);

/* Of the processes on a node that miss the same key, one compiles and the others wait for it. A failure is
 * not kept. With no `compile`, this only looks, and a miss is STRAIT_CACHE_NOT_FOUND. */
strait_cache_status strait_cache_get_or_compile(strait_cache* cache, const strait_cache_key* key,
                                                strait_cache_compile_fn compile, void* context,
                                                strait_cache_buffer** code);

/* With `keys` NULL these take the whole cache, and otherwise only the `count` kernels of one plan.
 * Keys that are not there are passed over. Loading adds to the memory of this process. Saving replaces
 * only a pack or an empty file, and keeps its mode; any other file gives STRAIT_CACHE_NOT_A_PACK. */
strait_cache_status strait_cache_save_file(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                           const char* path);
strait_cache_status strait_cache_load_file(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                           const char* path);
strait_cache_status strait_cache_save_buffer(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                             strait_cache_buffer** pack);
strait_cache_status strait_cache_load_buffer(strait_cache* cache, const strait_cache_key* keys, size_t count,
                                             const void* data, size_t size);

const void* strait_cache_buffer_data(const strait_cache_buffer* buffer);
size_t strait_cache_buffer_size(const strait_cache_buffer* buffer);
/* Only for the buffer that a strait_cache_compile_fn is given. */
strait_cache_status strait_cache_buffer_append(strait_cache_buffer* buffer, const void* data, size_t size);
void strait_cache_buffer_free(strait_cache_buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
