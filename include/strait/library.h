/* Selects and launches the GEMM kernels of a library that Strait or Tensile built. Link with
 * -lstrait_library.
 *
 * Any thread may call any function. docs/library-api.md describes selection and launching.
 * Later versions may add statuses, types and flags, and members at the end of a struct. So fill a struct with
 * zeros, and set its `struct_size` to its sizeof.
 */
#ifndef STRAIT_LIBRARY_H
#define STRAIT_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */
typedef struct strait_library strait_library;

typedef enum strait_library_status {
  STRAIT_LIBRARY_OK = 0,
  STRAIT_LIBRARY_NO_SOLUTION = 1,
  STRAIT_LIBRARY_BAD_ARGUMENT = 2,
  STRAIT_LIBRARY_NO_MEMORY = 3,
  STRAIT_LIBRARY_IO_ERROR = 4, /* a catalog or a code object is missing or cannot be read */
  STRAIT_LIBRARY_DAMAGED = 5,
  STRAIT_LIBRARY_OTHER_VERSION = 6,
  STRAIT_LIBRARY_UNSUPPORTED = 7, /* a rule that Strait does not know, or a solution that it cannot launch */
  STRAIT_LIBRARY_NO_DEVICE = 8,
  STRAIT_LIBRARY_DRIVER_ERROR = 9
} strait_library_status;

/* The numbers are those of logic files. */
typedef enum strait_library_type {
  STRAIT_LIBRARY_FLOAT = 0,
  STRAIT_LIBRARY_DOUBLE = 1,
  STRAIT_LIBRARY_COMPLEX_FLOAT = 2,
  STRAIT_LIBRARY_COMPLEX_DOUBLE = 3,
  STRAIT_LIBRARY_HALF = 4,
  STRAIT_LIBRARY_INT8X4 = 5, /* four values along k are one element */
  STRAIT_LIBRARY_INT32 = 6,
  STRAIT_LIBRARY_BFLOAT16 = 7,
  STRAIT_LIBRARY_INT8 = 8
} strait_library_type;

typedef enum strait_library_operation {
  STRAIT_LIBRARY_PLAIN = 0,
  STRAIT_LIBRARY_TRANSPOSE = 1,
  STRAIT_LIBRARY_CONJUGATE_TRANSPOSE = 2
} strait_library_operation;

enum {
  STRAIT_LIBRARY_POINTER_ARRAYS = 1,  /* each operand is an array, on the device, of `batch` pointers */
  STRAIT_LIBRARY_LAUNCHABLE_ONLY = 2, /* pass over the solutions that Strait cannot launch */
  STRAIT_LIBRARY_C_IS_D = 4,          /* also consider the solutions that work only in place */
  STRAIT_LIBRARY_DETERMINISTIC = 8,   /* pass over the solutions that add with atomics */
  STRAIT_LIBRARY_CU_EFFICIENCY = 16   /* prefer the tables that were tuned for speed per compute unit */
};

/* D = alpha op(A) op(B) + beta C, `batch` times. Matrices are column-major, as in BLAS: op(A) is m by k,
 * op(B) is k by n. Leading dimensions, strides and offsets count elements. */
typedef struct strait_library_problem {
  size_t struct_size;
  uint32_t input_type;   /* a strait_library_type: of A and B */
  uint32_t output_type;  /* of C and D */
  uint32_t compute_type; /* of the sums, alpha and beta */
  uint32_t operation_a;  /* a strait_library_operation */
  uint32_t operation_b;
  uint32_t flags;
  uint64_t m, n, k, batch;
  uint64_t lda, ldb, ldc, ldd;
  uint64_t stride_a, stride_b, stride_c, stride_d; /* from one matrix of a batch to the next */
  double alpha[2], beta[2];                        /* real and imaginary part */
  uint64_t workspace_bytes; /* that a solution may ask for; Strait launches none that does */
} strait_library_problem;

/* Addresses on the device. C may be D. With a beta of 0, C is not read and may be NULL. */
typedef struct strait_library_operands {
  size_t struct_size;
  const void* a;
  const void* b;
  const void* c;
  void* d;
  uint64_t offset_a, offset_b, offset_c, offset_d; /* added to the address of every matrix */
} strait_library_operands;

typedef struct strait_library_device {
  size_t struct_size;
  char target[64]; /* such as "gfx90a", "gfx90a:xnack-" or "sm_90" */
  uint32_t compute_units;
  uint32_t is_apu;
} strait_library_device;

/* The library owns these, until it is closed. */
typedef struct strait_library_solution {
  size_t struct_size;
  const char* name; /* of the kernel */
  int64_t index;
  int64_t logic_index; /* the position in its logic file, or -1 */
  uint32_t tile_m, tile_n, tile_k;
  uint32_t threads;    /* of a block */
  const char* refusal; /* why Strait cannot launch it, or NULL */
} strait_library_solution;
/* NOLINTEND(modernize-use-using) */

const char* strait_library_status_text(strait_library_status status);
/* The file and the cause of this thread's last failure. The text lasts until its next one. */
const char* strait_library_last_error(void);

/* `path` is a catalog, a folder of catalogs, or the folder that has that one as `library`. Shards and code
 * objects are read when they are first needed. No GPU is needed to open or to select. */
strait_library_status strait_library_open(const char* path, strait_library** library);
/* Unloads the code objects. Call it once the kernels have finished, and before their context is destroyed. */
void strait_library_close(strait_library* library);

/* The calling thread's device: that of its CUDA context, or its HIP device. */
strait_library_status strait_library_current_device(strait_library* library, strait_library_device* device);

/* The solution that Tensile would choose. A `device` of NULL is the current one. */
strait_library_status strait_library_select(strait_library* library, const strait_library_problem* problem,
                                            const strait_library_device* device,
                                            const strait_library_solution** solution);
/* Every solution that can serve the problem, for those who time them. Stores the first `capacity`, and counts
 * all. */
strait_library_status strait_library_list(strait_library* library, const strait_library_problem* problem,
                                          const strait_library_device* device,
                                          const strait_library_solution** solutions, size_t capacity,
                                          size_t* count);

/* Queues the problem on `stream`, a CUstream, cudaStream_t or hipStream_t of the current device. A `solution`
 * of NULL is selected here. A problem whose m, n or batch is 0 succeeds and does nothing. */
strait_library_status strait_library_launch(strait_library* library, const strait_library_problem* problem,
                                            const strait_library_solution* solution,
                                            const strait_library_operands* operands, void* stream);

#ifdef __cplusplus
}
#endif

#endif
