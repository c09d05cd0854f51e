// CUB's side of the histogram benchmark. It answers each line "METHOD CASE" from run_histograms.py
// with a line of JSON and the bytes of the totals. All memory is allocated before the timing.

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <vector>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>
#include <thrust/iterator/constant_iterator.h>

#include "case.hpp"

using namespace bench::histograms;

namespace {

using Call = std::function<void()>;
using Key = std::uint32_t;
/// A value above the complement of its index, so that the greatest is the argmax.
using Pair = long long;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Device memory that only grows.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  ~Memory() { cudaFree(data_); }

  template <class T>
  T* reserve(std::size_t count) {
    if (count * sizeof(T) > bytes_) {
      check(cudaFree(data_));
      bytes_ = count * sizeof(T);
      check(cudaMalloc(&data_, bytes_));
    }
    return static_cast<T*>(data_);
  }

 private:
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

template <class Body>
__global__ void for_each_kernel(std::uint32_t count, Body body) {
  const std::uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void for_each(std::uint32_t count, Body body) {
  for_each_kernel<<<(count + 255) / 256, 256>>>(count, body);
  check(cudaGetLastError());
}

template <class T>
struct WriteKey {
  KeyFormula formula;
  T* keys;
  __device__ void operator()(std::uint32_t i) const { keys[i] = formula.at(i); }
};

template <class T>
struct WriteValue {
  Operator op;
  T unit;
  T* values;
  __device__ void operator()(std::uint32_t i) const { values[i] = unit * T(value_at(op, i)); }
};

struct WritePair {
  const int* values;
  Pair* pairs;
  __device__ void operator()(std::uint32_t i) const { pairs[i] = Pair{values[i]} << 32 | ~i; }
};

template <class T>
struct PlaceRun {
  const int* runs;
  const Key* keys;
  const T* totals;
  T* bins;
  __device__ void operator()(int run) const {
    if (run < *runs) bins[keys[run]] = totals[run];
  }
};

struct Add {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};
struct SaturatingAdd {
  __device__ int operator()(int a, int b) const { return a + b < saturation ? a + b : saturation; }
};
struct Greater {
  __device__ Pair operator()(Pair a, Pair b) const { return a > b ? a : b; }
};

double seconds_per_call(const Call& call, int calls) {
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < calls; ++done) call();
  check(cudaDeviceSynchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// The same method as timing.py.
double median_seconds(const Call& call, double batch_seconds) {
  call();
  const int calls = std::max(1, static_cast<int>(batch_seconds / seconds_per_call(call, 3)));
  std::array<double, 5> batches{};
  for (double& batch : batches) batch = seconds_per_call(call, calls);
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

template <class T>
std::vector<double> as_totals(const std::vector<T>& bins) {
  return {bins.begin(), bins.end()};
}

std::vector<double> as_totals(const std::vector<Pair>& bins) {
  std::vector<double> totals(2 * bins.size(), no_maximum);
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    if (bins[bin] == 0) continue;
    totals[bin] = static_cast<double>(bins[bin] >> 32);
    totals[bins.size() + bin] = ~static_cast<std::uint32_t>(bins[bin]);
  }
  return totals;
}

class Benchmark {
 public:
  Benchmark(int inputs, double batch_seconds) : inputs_(inputs), batch_seconds_(batch_seconds) {}

  void answer(const std::string& method, const Case& point) {
    point_ = point;
    if (method == "even") {
      return point.keys == Keys::Bytes ? histogram_even<std::uint8_t>() : histogram_even<int>();
    }
    switch (point.op) {
      case Operator::Count: return count_by_sorting();
      case Operator::Add: return reduce_by_sorting(make_values(float_unit), Add{});
      case Operator::Saturating: return reduce_by_sorting(make_values(1), SaturatingAdd{});
      case Operator::Argmax: {
        const WritePair pack{make_values(1), pairs_.reserve<Pair>(inputs_)};
        return reduce_by_sorting(pack.pairs, Greater{}, [&] { for_each(inputs_, pack); });
      }
    }
  }

 private:
  template <class T>
  const T* make_keys() {
    T* keys = keys_.reserve<T>(inputs_);
    for_each(inputs_, WriteKey<T>{KeyFormula(point_), keys});
    return keys;
  }

  template <class T>
  T* make_values(T unit) {
    T* values = values_.reserve<T>(inputs_);
    for_each(inputs_, WriteValue<T>{point_.op, unit, values});
    return values;
  }

  /// Asks a CUB algorithm how much scratch memory it needs, and runs it with that.
  template <class Algorithm>
  Call with_scratch(Memory& memory, Algorithm algorithm) {
    std::size_t needed = 0;
    check(algorithm(nullptr, needed));
    void* scratch = memory.reserve<char>(std::max<std::size_t>(needed, 1));
    return [=] {
      std::size_t bytes = needed;
      check(algorithm(scratch, bytes));
    };
  }

  template <class T>
  void histogram_even() {
    const T* keys = make_keys<T>();
    int* counts = bins_.reserve<int>(point_.bins);
    const int bins = static_cast<int>(point_.bins);
    report(counts, with_scratch(scratch_, [&, keys, counts, bins](void* at, std::size_t& bytes) {
             return cub::DeviceHistogram::HistogramEven(at, bytes, keys, counts, bins + 1, 0, bins,
                                                        inputs_);
           }));
  }

  /// Those that tell the bins apart.
  [[nodiscard]] int key_bits() const {
    int bits = 1;
    while ((point_.bins - 1) >> bits != 0) ++bits;
    return bits;
  }

  void count_by_sorting() {
    const Key* keys = make_keys<Key>();
    Key* sorted = sorted_keys_.reserve<Key>(inputs_);
    const Call sort = with_scratch(scratch_, [&](void* at, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortKeys(at, bytes, keys, sorted, inputs_, 0, key_bits());
    });
    reduce_runs<int>(sort, sorted, thrust::constant_iterator<int>(1), Add{});
  }

  template <class T, class Combine>
  void reduce_by_sorting(T* values, Combine combine, const Call& prepare = [] {}) {
    const Key* keys = make_keys<Key>();
    Key* sorted = sorted_keys_.reserve<Key>(inputs_);
    T* sorted_values = sorted_values_.reserve<T>(inputs_);
    const Call sort = with_scratch(scratch_, [&](void* at, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(at, bytes, keys, sorted, values, sorted_values,
                                             inputs_, 0, key_bits());
    });
    const Call prepare_and_sort = [&] {
      prepare();
      sort();
    };
    reduce_runs<T>(prepare_and_sort, sorted, sorted_values, combine);
  }

  template <class T, class Values, class Combine>
  void reduce_runs(const Call& sort, const Key* sorted, Values values, Combine combine) {
    int* runs = run_count_.reserve<int>(1);
    Key* keys = run_keys_.reserve<Key>(point_.bins);
    T* totals = run_totals_.reserve<T>(point_.bins);
    T* bins = bins_.reserve<T>(point_.bins);
    const Call reduce = with_scratch(run_scratch_, [&](void* at, std::size_t& bytes) {
      return cub::DeviceReduce::ReduceByKey(at, bytes, sorted, keys, values, totals, runs, combine,
                                            inputs_);
    });
    report(bins, [&] {
      sort();
      reduce();
      check(cudaMemsetAsync(bins, 0, point_.bins * sizeof(T)));
      for_each(point_.bins, PlaceRun<T>{runs, keys, totals, bins});
    });
  }

  template <class T>
  void report(const T* bins, const Call& call) {
    const double seconds = median_seconds(call, batch_seconds_);
    std::vector<T> copy(point_.bins);
    check(cudaMemcpy(copy.data(), bins, copy.size() * sizeof(T), cudaMemcpyDeviceToHost));
    const std::vector<double> totals = as_totals(copy);
    std::cout << R"({"ms": )" << 1e3 * seconds << R"(, "totals": )" << totals.size() << "}\n";
    std::cout.write(reinterpret_cast<const char*>(totals.data()), totals.size() * sizeof(double));
  }

  int inputs_;
  double batch_seconds_;
  Case point_;
  Memory keys_, values_, pairs_, sorted_keys_, sorted_values_, scratch_;
  Memory run_count_, run_keys_, run_totals_, run_scratch_, bins_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("the arguments are GPU, INPUTS and BATCH_SECONDS");
    check(cudaSetDevice(std::stoi(argv[1])));
    Benchmark benchmark(std::stoi(argv[2]), std::stod(argv[3]));
    std::cout << R"({"version": ")" << CUB_MAJOR_VERSION << '.' << CUB_MINOR_VERSION << '.'
              << CUB_SUBMINOR_VERSION << "\"}\n";
    std::string method;
    // Reading flushes the answer before it.
    for (Case point; std::cin >> method >> point;) benchmark.answer(method, point);
  } catch (const std::exception& error) {
    std::cerr << "error: CUB's side of the benchmark: " << error.what() << '\n';
    return 1;
  }
}
