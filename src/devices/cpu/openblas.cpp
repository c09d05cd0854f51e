#include "devices/cpu/openblas.hpp"

#include <algorithm>
#include <mutex>

#include <lanefuse/error.hpp>

#include "backend/shared_library.hpp"
#include "support/integers.hpp"

namespace lanefuse::cpu {

namespace {

// The numbers are those of cblas.h.
enum class Order : int { RowMajor = 101 };
enum class Transpose : int { No = 111, Yes = 112 };
constexpr int built_with_pthreads = 1;

/// OpenBLAS has a fixed number of buffers, at least 50, and may end the process if it needs more.
constexpr std::int64_t most_callers = 48;

template <class T>
using Multiply = void(Order, Transpose left, Transpose right, int rows, int columns, int depth,
                      T alpha, const T* a, int a_pitch, const T* b, int b_pitch, T beta, T* c,
                      int c_pitch);

struct Library {
  Multiply<float>* sgemm = nullptr;
  Multiply<double>* dgemm = nullptr;
  int (*threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
};

std::optional<Library> open_library() try {
  const backend::SharedLibrary file("OpenBLAS", std::array<std::string, 1>{"libopenblas.so.0"});
  int (*threading)() = nullptr;
  const char* (*configuration)() = nullptr;
  Library library;
  file.bind(threading, "openblas_get_parallel");
  file.bind(configuration, "openblas_get_config");
  file.bind(library.sgemm, "cblas_sgemm");
  file.bind(library.dgemm, "cblas_dgemm");
  file.bind(library.threads, "openblas_get_num_threads");
  file.bind(library.set_threads, "openblas_set_num_threads");
  // A serial build may lack locks, and an OpenMP one would start a team inside each of our threads.
  if (threading() != built_with_pthreads) return std::nullopt;
  if (std::string_view(configuration()).find("USE64BITINT") != std::string_view::npos)
    return std::nullopt;
  return library;
} catch (const DeviceUnavailable&) {
  return std::nullopt;
}

const std::optional<Library>& library() {
  static const std::optional<Library> opened = open_library();
  return opened;
}

struct Tile {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// As large as still gives each core a few, since every tile packs its operands again.
Tile choose_tile(const backend::Gemm& gemm, int compute_units) {
  constexpr std::int64_t tiles_per_core = 2;
  constexpr std::int64_t shortest_cut_side = 192;
  constexpr std::int64_t granule = 32;
  Tile tile{gemm.rows, gemm.columns};
  while (gemm.batches * ceil_div(gemm.rows, tile.rows) * ceil_div(gemm.columns, tile.columns) <
         tiles_per_core * compute_units) {
    std::int64_t& side = tile.rows >= tile.columns ? tile.rows : tile.columns;
    if (side < shortest_cut_side) break;
    side = ceil_div(side, 2 * granule) * granule;
  }
  return tile;
}

template <class T>
void multiply_tiles(Multiply<T>* multiply, const backend::Gemm& gemm,
                    std::span<const backend::Argument, 3> buffers, Tile tile, ThreadPool& pool) {
  const backend::BlasOperands operands = backend::blas_operands(gemm).value();
  const auto start = [&](int k) {
    return reinterpret_cast<T*>(buffers[k].range.address() + buffers[k].start);
  };
  const auto transpose = [](backend::BlasMatrix matrix) {
    return matrix.transposed ? Transpose::Yes : Transpose::No;
  };
  const std::int64_t down = ceil_div(gemm.rows, tile.rows);
  const std::int64_t across = ceil_div(gemm.columns, tile.columns);
  const auto multiply_tile = [&](std::int64_t number) {
    const std::int64_t column = number % across * tile.columns;
    const std::int64_t row = number / across % down * tile.rows;
    const std::int64_t batch = number / across / down;
    multiply(Order::RowMajor, transpose(operands.left), transpose(operands.right),
             static_cast<int>(std::min(tile.rows, gemm.rows - row)),
             static_cast<int>(std::min(tile.columns, gemm.columns - column)),
             static_cast<int>(gemm.depth), 1,
             start(0) + batch * gemm.left.batch + row * gemm.left.row, operands.left.pitch,
             start(1) + batch * gemm.right.batch + column * gemm.right.column, operands.right.pitch,
             0, start(2) + batch * gemm.result_batch_stride + row * gemm.columns + column,
             static_cast<int>(gemm.columns));
  };
  const std::int64_t tiles = gemm.batches * down * across;
  const std::int64_t tasks = std::min(tiles, most_callers);
  pool.run(tasks, [&](int /*seat*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t n = begin * tiles / tasks; n < end * tiles / tasks; ++n) multiply_tile(n);
  });
}

}  // namespace

bool openblas_accepts(const backend::Gemm& gemm) {
  return (gemm.type == float32 || gemm.type == float64) && backend::blas_operands(gemm) &&
         library();
}

void openblas_gemm(const backend::Gemm& gemm, std::span<const backend::Argument, 3> buffers,
                   int compute_units, ThreadPool& pool) {
  // The thread count belongs to the process, so products take turns and each puts it back.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const Library& blas = library().value();
  const auto restore = [&, threads = blas.threads()](const Library* /*blas*/) {
    blas.set_threads(threads);
  };
  const std::unique_ptr<const Library, decltype(restore)> restorer(&blas, restore);
  blas.set_threads(1);
  const Tile tile = choose_tile(gemm, compute_units);
  if (gemm.type == float32) {
    multiply_tiles(blas.sgemm, gemm, buffers, tile, pool);
  } else {
    multiply_tiles(blas.dgemm, gemm, buffers, tile, pool);
  }
}

}  // namespace lanefuse::cpu
