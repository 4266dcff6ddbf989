// What differs between the compilers. With any other, these names must be defined before this text.
#if defined(__HIP__)

#define STRAIT_DEVICE __attribute__((device, always_inline)) inline
#define STRAIT_SHARED __attribute__((shared))
#define STRAIT_KERNEL(threads, resident) \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads))) void
// The time that clang takes grows faster than the length of a loop's body.
#define STRAIT_UNROLLED_PRODUCTS 128
// In a loop that is not unrolled, reading ahead would double the registers.
#define STRAIT_READS_AHEAD 0

namespace strait_gemm {

STRAIT_DEVICE unsigned thread_index() { return __builtin_amdgcn_workitem_id_x(); }
STRAIT_DEVICE unsigned group_x() { return __builtin_amdgcn_workgroup_id_x(); }
STRAIT_DEVICE unsigned group_y() { return __builtin_amdgcn_workgroup_id_y(); }
STRAIT_DEVICE unsigned group_z() { return __builtin_amdgcn_workgroup_id_z(); }

STRAIT_DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

}  // namespace strait_gemm

#elif defined(__CUDACC__)

#define STRAIT_DEVICE __device__ __forceinline__
#define STRAIT_SHARED __shared__
#define STRAIT_KERNEL(threads, resident) extern "C" __global__ void __launch_bounds__(threads, resident)
#define STRAIT_UNROLLED_PRODUCTS 2048
#define STRAIT_READS_AHEAD 1

namespace strait_gemm {

STRAIT_DEVICE unsigned thread_index() { return threadIdx.x; }
STRAIT_DEVICE unsigned group_x() { return blockIdx.x; }
STRAIT_DEVICE unsigned group_y() { return blockIdx.y; }
STRAIT_DEVICE unsigned group_z() { return blockIdx.z; }
STRAIT_DEVICE void barrier() { __syncthreads(); }

}  // namespace strait_gemm

#endif
