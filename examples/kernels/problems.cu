// Eight kernels with one planted problem each, and for each a repaired twin.
//
//   nvcc -O2 -arch=native problems.cu -o problems
//   strait kernel profile -n strided -k 'planted|repaired' -- ./problems strided
//   strait kernel analyze -p workloads/strided
//
// The arrays have 1 GiB, so neither a problem nor a count of bytes depends on what L2 held before the launch.
// The strided kernels need 10 GiB.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr unsigned kCount = 1 << 28;
constexpr unsigned kThreads = 256;
constexpr unsigned kBlocks = kCount / kThreads;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

// Freed after each problem, since a profiler saves and restores all memory around each pass.
std::vector<void*> arrays;

template <class Element>
Element* zeros(size_t count) {
  Element* array = nullptr;
  check(cudaMalloc(&array, count * sizeof(Element)));
  check(cudaMemset(array, 0, count * sizeof(Element)));
  arrays.push_back(array);
  return array;
}

// As many blocks of kThreads as the GPU holds at once.
unsigned resident_blocks() {
  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0));
  return gpu.multiProcessorCount * gpu.maxThreadsPerMultiProcessor / kThreads;
}

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned thread_count() { return gridDim.x * blockDim.x; }

// Streaming at the limit: every step sweeps over the array. The twin does all steps while it has the element.
constexpr int kSteps = 16;

// Little work beside moving the element, but all steps together keep the twin from the limit.
__device__ float4 step(float4 x, float a) {
#pragma unroll
  for (int i = 0; i < 16; ++i) x = {x.x * a + 1, x.y * a + 1, x.z * a + 1, x.w * a + 1};
  return x;
}

__global__ void streaming_planted(float4* x, float a) {
  for (int sweep = 0; sweep < kSteps; ++sweep) {
    for (unsigned i = thread_index(); i < kCount / 4; i += thread_count()) x[i] = step(x[i], a);
  }
}

__global__ void streaming_repaired(float4* x, float a) {
  float4 element = x[thread_index()];
#pragma unroll
  for (int sweep = 0; sweep < kSteps; ++sweep) element = step(element, a);
  x[thread_index()] = element;
}

void streaming() {
  float4* x = zeros<float4>(kCount / 4);
  streaming_planted<<<resident_blocks(), kThreads>>>(x, 0.5F);
  streaming_repaired<<<kBlocks / 4, kThreads>>>(x, 0.5F);
}

// Strided access: one field of an array of structures. The twin has an array for that field.
struct Particle {
  float mass;
  float others[7];
};

__global__ void strided_planted(float* weights, const Particle* particles) {
  weights[thread_index()] = 9.81F * particles[thread_index()].mass;
}

__global__ void strided_repaired(float* weights, const float* masses) {
  weights[thread_index()] = 9.81F * masses[thread_index()];
}

void strided() {
  float* weights = zeros<float>(kCount);
  strided_planted<<<kBlocks, kThreads>>>(weights, zeros<Particle>(kCount));
  strided_repaired<<<kBlocks, kThreads>>>(weights, zeros<float>(kCount));
}

// A random gather. The twin gets the same indices, sorted.
__global__ void write_indices(unsigned* shuffled, unsigned* sorted) {
  // Each of these steps permutes the numbers below kCount.
  unsigned mixed = thread_index() * 2654435761U % kCount;
  mixed ^= mixed >> 13;
  shuffled[thread_index()] = mixed * 2246822519U % kCount;
  sorted[thread_index()] = thread_index();
}

__global__ void gather_planted(float* out, const float* table, const unsigned* shuffled) {
  out[thread_index()] = table[shuffled[thread_index()]];
}

__global__ void gather_repaired(float* out, const float* table, const unsigned* sorted) {
  out[thread_index()] = table[sorted[thread_index()]];
}

void gather() {
  float* out = zeros<float>(kCount);
  const float* table = zeros<float>(kCount);
  unsigned* shuffled = zeros<unsigned>(kCount);
  unsigned* sorted = zeros<unsigned>(kCount);
  write_indices<<<kBlocks, kThreads>>>(shuffled, sorted);
  gather_planted<<<kBlocks, kThreads>>>(out, table, shuffled);
  gather_repaired<<<kBlocks, kThreads>>>(out, table, sorted);
}

// Bank conflicts: each thread adds up a row of a tile, so a warp reads a column. The twin pads the rows.
template <int kRowLength>
__device__ void add_rows(float* sums, const float* in) {
  // Volatile, or the compiler would read four elements at a time.
  __shared__ volatile float tile[32][kRowLength];
  const unsigned lane = threadIdx.x % 32;
  for (unsigned row = threadIdx.x / 32; row < 32; row += kThreads / 32)
    tile[row][lane] = in[thread_index()] + row;
  __syncthreads();
  float sum = 0;
  for (int column = 0; column < 32; ++column) sum += tile[lane][column];
  sums[thread_index()] = sum;
}

__global__ void conflicts_planted(float* sums, const float* in) { add_rows<32>(sums, in); }
__global__ void conflicts_repaired(float* sums, const float* in) { add_rows<33>(sums, in); }

void conflicts() {
  float* sums = zeros<float>(kCount);
  const float* in = zeros<float>(kCount);
  conflicts_planted<<<kBlocks, kThreads>>>(sums, in);
  conflicts_repaired<<<kBlocks, kThreads>>>(sums, in);
}

// Atomic contention: every thread adds to one total. The twin has fewer threads, and adds within the warp
// first.
__device__ float own_sum(const float4* in) {
  float sum = 0;
  for (unsigned i = thread_index(); i < kCount / 4; i += thread_count()) {
    const float4 element = in[i];
    sum += element.x + element.y + element.z + element.w;
  }
  return sum;
}

__global__ void atomics_planted(float* total, const float4* in) { atomicAdd(total, own_sum(in)); }

__global__ void atomics_repaired(float* total, const float4* in) {
  float sum = own_sum(in);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

void atomics() {
  float* total = zeros<float>(1);
  const float4* in = zeros<float4>(kCount / 4);
  atomics_planted<<<kBlocks / 16, kThreads>>>(total, in);
  atomics_repaired<<<resident_blocks(), kThreads>>>(total, in);
}

// Register spills: 32 live values, and 32 registers for them and all else. The twin may have as many as it
// needs.
__device__ __forceinline__ void mix(float* x, int rounds) {
  constexpr int kLive = 32;
  float live[kLive];
#pragma unroll
  for (int i = 0; i < kLive; ++i) live[i] = x[thread_index()] + i;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kLive; ++i) live[i] = live[i] * 0.5F + live[(i + 17) % kLive];
  }
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kLive; ++i) sum += live[i];
  x[thread_index()] = sum;
}

__global__ void __maxnreg__(32) spills_planted(float* x, int rounds) { mix(x, rounds); }
__global__ void spills_repaired(float* x, int rounds) { mix(x, rounds); }

void spills() {
  float* x = zeros<float>(kCount);
  spills_planted<<<kBlocks, kThreads>>>(x, 2);
  spills_repaired<<<kBlocks, kThreads>>>(x, 2);
}

// Host memory: the input is read over PCIe. The twin reads a copy on the GPU.
__device__ void copy(float4* out, const float4* in) {
  for (unsigned i = thread_index(); i < kCount / 4; i += thread_count()) out[i] = in[i];
}

__global__ void host_planted(float4* out, const float4* on_host) { copy(out, on_host); }
__global__ void host_repaired(float4* out, const float4* on_gpu) { copy(out, on_gpu); }

void host() {
  float4* on_host = nullptr;
  check(cudaMallocHost(&on_host, kCount * sizeof(float)));
  std::memset(on_host, 0, kCount * sizeof(float));
  float4* out = zeros<float4>(kCount / 4);
  host_planted<<<kBlocks / 4, kThreads>>>(out, on_host);
  check(cudaDeviceSynchronize());
  check(cudaFreeHost(on_host));
  host_repaired<<<kBlocks / 4, kThreads>>>(out, zeros<float4>(kCount / 4));
}

// Too little parallelism: the same copy, by eight blocks. The twin has a thread for each element.
__global__ void parallelism_planted(float4* out, const float4* in) { copy(out, in); }
__global__ void parallelism_repaired(float4* out, const float4* in) { copy(out, in); }

void parallelism() {
  float4* out = zeros<float4>(kCount / 4);
  const float4* in = zeros<float4>(kCount / 4);
  parallelism_planted<<<8, kThreads>>>(out, in);
  parallelism_repaired<<<kBlocks / 4, kThreads>>>(out, in);
}

constexpr struct {
  const char* name;
  void (*run)();
} kProblems[] = {{"streaming", streaming}, {"strided", strided},        {"gather", gather},
                 {"conflicts", conflicts}, {"atomics", atomics},        {"spills", spills},
                 {"host", host},           {"parallelism", parallelism}};

int main(int count, char** words) {
  bool is_known = false;
  for (const auto& problem : kProblems) {
    if (count != 2 || (std::strcmp(words[1], problem.name) != 0 && std::strcmp(words[1], "all") != 0))
      continue;
    is_known = true;
    problem.run();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    for (void* array : arrays) check(cudaFree(array));
    arrays.clear();
  }
  if (is_known) return 0;
  std::fprintf(stderr, "usage: %s all", words[0]);
  for (const auto& problem : kProblems) std::fprintf(stderr, "|%s", problem.name);
  std::fputc('\n', stderr);
  return 2;
}
