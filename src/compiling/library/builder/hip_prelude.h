// What a user's .hip file gets in place of ROCm's headers, which clang alone does not have. As with hipcc,
// every file has the keywords, and must include the rest.
#pragma once

#include <string_view>

namespace strait::builder {

inline constexpr std::string_view kHipKeywords = R"(#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
)";

// <hip/hip_runtime.h>
inline constexpr std::string_view kHipRuntime = R"(#pragma once
typedef __SIZE_TYPE__ size_t;

#define __STRAIT_AXIS(axis, value)                 \
  __declspec(property(get = get_##axis)) unsigned axis; \
  static __device__ __forceinline__ unsigned get_##axis() { return value(axis); }
#define __STRAIT_INDEX(name, value)                                                    \
  struct __strait_##name { __STRAIT_AXIS(x, value) __STRAIT_AXIS(y, value) __STRAIT_AXIS(z, value) }; \
  extern const __device__ __attribute__((weak)) __strait_##name name;
#define __STRAIT_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define __STRAIT_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define __STRAIT_THREADS(axis) __builtin_amdgcn_workgroup_size_##axis()
#define __STRAIT_BLOCKS(axis) (__builtin_amdgcn_grid_size_##axis() / __STRAIT_THREADS(axis))
__STRAIT_INDEX(threadIdx, __STRAIT_THREAD)
__STRAIT_INDEX(blockIdx, __STRAIT_BLOCK)
__STRAIT_INDEX(blockDim, __STRAIT_THREADS)
__STRAIT_INDEX(gridDim, __STRAIT_BLOCKS)
#define warpSize (static_cast<int>(__builtin_amdgcn_wavefrontsize()))

static __device__ __forceinline__ void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
static __device__ __forceinline__ void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
template <class T, class U>
static __device__ __forceinline__ T atomicAdd(T* place, U value) {
  return __hip_atomic_fetch_add(place, static_cast<T>(value), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

#define __STRAIT_MATH(name, parameters, ...)                                                             \
  static __device__ __forceinline__ float name##f parameters(float) { return __builtin_##name##f(__VA_ARGS__); } \
  static __device__ __forceinline__ double name parameters(double) { return __builtin_##name(__VA_ARGS__); }
#define __STRAIT_ONE(T) (T x)
#define __STRAIT_TWO(T) (T x, T y)
#define __STRAIT_THREE(T) (T x, T y, T z)
__STRAIT_MATH(sqrt, __STRAIT_ONE, x)
__STRAIT_MATH(fabs, __STRAIT_ONE, x)
__STRAIT_MATH(floor, __STRAIT_ONE, x)
__STRAIT_MATH(ceil, __STRAIT_ONE, x)
__STRAIT_MATH(fmin, __STRAIT_TWO, x, y)
__STRAIT_MATH(fmax, __STRAIT_TWO, x, y)
__STRAIT_MATH(fma, __STRAIT_THREE, x, y, z)
)";

}  // namespace strait::builder
