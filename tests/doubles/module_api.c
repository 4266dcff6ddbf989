// The modules and launches of libcuda, or of libamdhip64 with -DHIP, on a machine of two GPUs. Each call that
// matters adds a line of JSON to calls.log. With -DCUDA_HEADER, the real header checks signatures and
// numbers.
//
// A code object is a text with a line for each kernel: its name, and the bytes of each of its parameters.
// One that starts with '!' is for another GPU.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef CUDA_HEADER
#include <cuda.h>
#else
typedef int CUresult, CUdevice, CUdevice_attribute;
typedef struct CUctx_st* CUcontext;
typedef struct CUmod_st* CUmodule;
typedef struct CUfunc_st* CUfunction;
typedef struct CUstream_st* CUstream;
enum {
  CUDA_ERROR_INVALID_VALUE = 1,
  CUDA_ERROR_NOT_INITIALIZED = 3,
  CUDA_ERROR_NO_DEVICE = 100,
  CUDA_ERROR_INVALID_CONTEXT = 201,
  CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
  CUDA_ERROR_FILE_NOT_FOUND = 301,
  CUDA_ERROR_INVALID_HANDLE = 400,
  CUDA_ERROR_NOT_FOUND = 500,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76
};
#endif

struct CUctx_st {
  int device;
  unsigned long long id;
};
struct CUmod_st {
  unsigned long long context_id;
  char file[256], text[4096];
};
struct CUfunc_st {
  CUmodule module;
  char name[256];
  const char* widths;
};

static struct CUctx_st contexts[2] = {{0, 1}, {1, 2}};
static _Thread_local CUcontext current;

void double_use_device(int ordinal) { current = &contexts[ordinal]; }
// Its modules are gone, and its handle stays.
void double_reset_device(int ordinal) { contexts[ordinal].id += 2; }

__attribute__((format(printf, 1, 2))) static void note(const char* format, ...) {
  FILE* log = fopen("calls.log", "a");
  va_list values;
  va_start(values, format);
  vfprintf(log, format, values);
  va_end(values);
  fclose(log);
}

static CUresult load(CUmodule* module, const char* path) {
  if (!current) return CUDA_ERROR_INVALID_CONTEXT;
  FILE* file = fopen(path, "r");
  if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
  *module = calloc(1, sizeof **module);
  (*module)->context_id = current->id;
  snprintf((*module)->file, sizeof(*module)->file, "%s", strrchr(path, '/') + 1);
  const size_t bytes = fread((*module)->text, 1, sizeof(*module)->text - 1, file);
  fclose(file);
  note("{\"call\": \"load\", \"file\": \"%s\", \"device\": %d}\n", (*module)->file, current->device);
  return bytes > 0 && (*module)->text[0] == '!' ? CUDA_ERROR_NO_BINARY_FOR_GPU : 0;
}

static CUresult find(CUfunction* function, CUmodule module, const char* name) {
  for (const char* line = module->text; *line; line = strchr(line, '\n') + 1) {
    if (strncmp(line, name, strlen(name)) != 0 || line[strlen(name)] != ' ') continue;
    *function = calloc(1, sizeof **function);
    **function = (struct CUfunc_st){.module = module, .widths = line + strlen(name)};
    snprintf((*function)->name, sizeof(*function)->name, "%s", name);
    return 0;
  }
  return CUDA_ERROR_NOT_FOUND;
}

static CUresult unload(CUmodule module) {
  note("{\"call\": \"unload\", \"file\": \"%s\"}\n", module->file);
  return 0;
}

static char* hex(char* text, const void* data, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) text += sprintf(text, "%02x", ((const unsigned char*)data)[i]);
  return text;
}

static CUresult launch(CUfunction function, const unsigned* sizes, CUstream stream, const char* arguments) {
  if (!current || function->module->context_id != current->id) return CUDA_ERROR_INVALID_HANDLE;
  if (sizes[0] == 0 || sizes[1] == 0 || sizes[2] == 0 || sizes[1] > 65535 || sizes[2] > 65535 ||
      (uint64_t)sizes[0] * sizes[3] > UINT32_MAX || stream == (CUstream)0xbad) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  note(
      "{\"call\": \"launch\", \"file\": \"%s\", \"kernel\": \"%s\", \"device\": %d, \"grid\": [%u, %u, %u], "
      "\"block\": [%u, %u, %u], \"shared\": %u, \"stream\": %zu, \"arguments\": \"%s\"}\n",
      function->module->file, function->name, current->device, sizes[0], sizes[1], sizes[2], sizes[3],
      sizes[4], sizes[5], sizes[6], (size_t)stream, arguments);
  return 0;
}

static const char* error_text(int error) {
  return error == CUDA_ERROR_NO_BINARY_FOR_GPU ? "no image" : "refused";
}

#ifndef HIP

static int is_initialised;
static _Thread_local CUcontext pushed;

CUresult cuInit(unsigned flags) {
  is_initialised = flags == 0 && !getenv("DOUBLE_NO_DEVICE");
  return is_initialised ? 0 : CUDA_ERROR_NO_DEVICE;
}
CUresult cuGetErrorString(CUresult error, const char** text) { return *text = error_text(error), 0; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return *device = ordinal, 0; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return *context = &contexts[device], 0;
}
CUresult cuCtxSetCurrent(CUcontext context) { return current = context, 0; }
CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return is_initialised ? 0 : CUDA_ERROR_NOT_INITIALIZED;
}
CUresult cuCtxPushCurrent_v2(CUcontext context) { return pushed = current, current = context, 0; }
CUresult cuCtxPopCurrent_v2(CUcontext* context) { return *context = current, current = pushed, 0; }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) { return *id = context->id, 0; }
CUresult cuCtxGetDevice(CUdevice* device) { return *device = current->device, 0; }

// An sm_90 and an sm_86.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return *value = device ? 84 : 132, 0;
  if (attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED) return *value = 0, 0;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return *value = device ? 8 : 9, 0;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return *value = device ? 6 : 0, 0;
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleLoad(CUmodule* module, const char* path) { return load(module, path); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return find(function, module, name);
}
CUresult cuModuleUnload(CUmodule module) {
  if (!current || module->context_id != current->id) abort();
  return unload(module);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** parameters, void** extra) {
  if (!parameters || extra) return CUDA_ERROR_INVALID_VALUE;
  char text[512] = "", *end = text;
  for (char* width = (char*)function->widths; *width != '\n';)
    end = hex(end, *parameters++, strtol(width, &width, 10));
  return launch(function, (unsigned[]){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared}, stream,
                text);
}

#else

const char* hipGetErrorString(int error) { return error_text(error); }

int hipGetDevice(int* ordinal) {
  if (getenv("DOUBLE_NO_DEVICE")) return CUDA_ERROR_NO_DEVICE;
  if (!current) current = contexts;
  return *ordinal = current->device, 0;
}

// The layout is that of ROCm 5, which later versions keep under another name.
#if HIP >= 6
int hipGetDevicePropertiesR0000(char* properties, int ordinal) {
#else
int hipGetDeviceProperties(char* properties, int ordinal) {
#endif
  const char* target = getenv("DOUBLE_TARGET");
  memset(properties, 1, 792);
  strcpy(properties + 396, ordinal ? "gfx942:sramecc+:xnack+" : target ? target : "gfx90a:sramecc+:xnack-");
  return 0;
}

int hipDeviceGetAttribute(int* value, int attribute, int ordinal) {
  if (attribute == 13) return *value = ordinal, 0;
  if (attribute == (HIP >= 6 ? 10015 : 63)) return *value = ordinal ? 228 : 104, 0;
  return CUDA_ERROR_INVALID_VALUE;
}

int hipModuleLoad(CUmodule* module, const char* path) { return load(module, path); }
int hipModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return find(function, module, name);
}
int hipModuleUnload(CUmodule module) { return unload(module); }

int hipModuleLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                          CUstream stream, void** parameters, void** extra) {
  if (parameters || extra[0] != (void*)1 || extra[2] != (void*)2 || extra[4] != (void*)3) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  char text[512] = "";
  hex(text, extra[1], *(size_t*)extra[3]);
  return launch(function, (unsigned[]){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared}, stream,
                text);
}

#endif
