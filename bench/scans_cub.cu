// CUB's side of run_scans.py: OPERATION ROWS LENGTH BATCH_SECONDS prints milliseconds, by the method of
// timing.py. Memory is allocated beforehand, and an argsort's int32 positions are made beforehand.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>

namespace {

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T>
T* allocate(std::size_t count) {
  T* memory = nullptr;
  require(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

__global__ void fill(float* keys, int* positions, int* starts, int count, int length) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= count) return;
  unsigned long long bits = (at + 1) * 0x9e3779b97f4a7c15ULL;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93ULL;
  keys[at] = static_cast<float>(bits >> 40) * 0x1p-24F;
  positions[at] = at % length;
  if (at % length == 0) starts[at / length] = at;
  if (at == 0) starts[count / length] = count;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string operation = argv[1];
  const int rows = std::atoi(argv[2]);
  const int length = std::atoi(argv[3]);
  const int count = rows * length;
  float* in = allocate<float>(count);
  float* out = allocate<float>(count);
  int* positions = allocate<int>(count);
  int* order = allocate<int>(count);
  int* starts = allocate<int>(rows + 1);
  fill<<<(count + 255) / 256, 256>>>(in, positions, starts, count, length);

  char* work = nullptr;
  std::size_t bytes = 0;
  const auto call = [&] {
    using Radix = cub::DeviceRadixSort;
    using Segmented = cub::DeviceSegmentedSort;
    if (operation == "cumsum") return cub::DeviceScan::InclusiveSum(work, bytes, in, out, count);
    if (operation == "sort") {
      return rows == 1
                 ? Radix::SortKeys(work, bytes, in, out, count)
                 : Segmented::StableSortKeys(work, bytes, in, out, count, rows, starts, starts + 1);
    }
    return rows == 1 ? Radix::SortPairs(work, bytes, in, out, positions, order, count)
                     : Segmented::StableSortPairs(work, bytes, in, out, positions, order, count,
                                                  rows, starts, starts + 1);
  };
  require(call());
  work = allocate<char>(bytes);

  const auto seconds_per_call = [&](int calls) {
    require(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < calls; ++done) require(call());
    require(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  seconds_per_call(1);
  const int calls = std::max(1, static_cast<int>(std::atof(argv[4]) / seconds_per_call(3)));
  std::array<double, 5> batches{};
  for (double& batch : batches) batch = seconds_per_call(calls);
  std::sort(batches.begin(), batches.end());
  std::printf("%g\n", 1e3 * batches[2]);
}
