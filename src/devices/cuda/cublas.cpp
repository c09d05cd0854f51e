#include "devices/cuda/cublas.hpp"

#include "backend/shared_library.hpp"
#include "devices/cuda/toolkit.hpp"
#include "support/fail.hpp"

namespace lanefuse::cuda {

namespace {

// The numbers are those of cublas_api.h and library_types.h.
enum class Operation : int { Plain = 0, Transposed = 1 };
enum class DataType : int { Float32 = 0, Float64 = 1, Float16 = 2 };
enum class Compute : int { Float32 = 68, Float32Pedantic = 69, Float64 = 70 };
constexpr int not_initialized = 1;
constexpr int allocation_failed = 3;
constexpr int default_algorithm = -1;
constexpr int no_reduced_precision_reduction = 16;

/// With a workspace of its own, cuBLAS chooses the same kernels on any stream.
constexpr std::size_t workspace_bytes = 32 << 20;

DataType data_type(DType type) {
  if (type == float16) return DataType::Float16;
  return type == float32 ? DataType::Float32 : DataType::Float64;
}

/// The pedantic form rules out TF32 and emulation, which the environment could otherwise turn on.
Compute compute_type(DType type) {
  if (type == float16) return Compute::Float32;
  return type == float32 ? Compute::Float32Pedantic : Compute::Float64;
}

Operation operation(backend::BlasMatrix matrix) {
  return matrix.transposed ? Operation::Transposed : Operation::Plain;
}

void* pointer_to(Address address) {
  return reinterpret_cast<void*>(static_cast<std::uintptr_t>(address));
}

void* start_of(const backend::Argument& buffer) {
  return pointer_to(address_of(buffer.range.allocation) + buffer.range.offset + buffer.start);
}

}  // namespace

struct Cublas::Api {
  int (*create)(void** handle);
  int (*destroy)(void* handle);
  const char* (*describe)(int status);
  int (*set_math_mode)(void* handle, int mode);
  int (*set_stream)(void* handle, Stream);
  int (*set_workspace)(void* handle, void* workspace, std::size_t bytes);
  int (*multiply)(void* handle, Operation on_a, Operation on_b, int m, int n, int k,
                  const void* alpha, const void* a, DataType, int a_pitch, std::int64_t a_stride,
                  const void* b, DataType, int b_pitch, std::int64_t b_stride, const void* beta,
                  void* c, DataType, int c_pitch, std::int64_t c_stride, int batches, Compute,
                  int algorithm);
};

const Cublas::Api* Cublas::api() const {
  static const std::optional<Api> opened = [&]() -> std::optional<Api> {
    int version = 0;
    queue_.driver.version(&version);
    try {
      const backend::SharedLibrary library("cuBLAS", toolkit_paths("cublas", version / 1000));
      Api api{};
      library.bind(api.create, "cublasCreate_v2");
      library.bind(api.destroy, "cublasDestroy_v2");
      library.bind(api.describe, "cublasGetStatusString");
      library.bind(api.set_math_mode, "cublasSetMathMode");
      library.bind(api.set_stream, "cublasSetStream_v2");
      library.bind(api.set_workspace, "cublasSetWorkspace_v2");
      library.bind(api.multiply, "cublasGemmStridedBatchedEx");
      return api;
    } catch (const DeviceUnavailable&) {
      return std::nullopt;
    }
  }();
  return opened ? &*opened : nullptr;
}

Cublas::~Cublas() {
  if (workspace_ == 0) return;
  const Queue::Use use(queue_);
  queue_.driver.stream_synchronize(use.stream);
  if (handle_ != nullptr) api()->destroy(handle_);
  queue_.driver.free(workspace_);
}

bool Cublas::accepts(const backend::Gemm& gemm) const {
  return is_floating(gemm.type) && backend::blas_operands(gemm) && api() != nullptr;
}

void Cublas::multiply(const backend::Gemm& gemm, std::span<const backend::Argument, 3> buffers) {
  static constexpr std::array<float, 2> float_factors = {1, 0};
  static constexpr std::array<double, 2> double_factors = {1, 0};
  const auto factor = [&](int k) -> const void* {
    if (gemm.type == float64) return &double_factors[k];
    return &float_factors[k];
  };
  const backend::BlasOperands operands = backend::blas_operands(gemm).value();
  const std::scoped_lock lock(mutex_);
  const Queue::Use use = queue_.use();
  prepare(use.stream);
  // cuBLAS is column-major, so it is asked for the transpose: right' times left'.
  const int columns = static_cast<int>(gemm.columns);
  check(api()->multiply(handle_, operation(operands.right), operation(operands.left), columns,
                        static_cast<int>(gemm.rows), static_cast<int>(gemm.depth), factor(0),
                        start_of(buffers[1]), data_type(gemm.type), operands.right.pitch,
                        gemm.right.batch, start_of(buffers[0]), data_type(gemm.type),
                        operands.left.pitch, gemm.left.batch, factor(1), start_of(buffers[2]),
                        data_type(gemm.result_type), columns, gemm.result_batch_stride,
                        static_cast<int>(gemm.batches), compute_type(gemm.type), default_algorithm),
        use.stream);
}

void Cublas::prepare(Stream stream) {
  if (workspace_ == 0) {
    Address workspace = 0;
    queue_.check(queue_.driver.allocate(&workspace, workspace_bytes), "start cuBLAS");
    workspace_ = workspace;
  }
  if (handle_ == nullptr) {
    void* handle = nullptr;
    check(api()->create(&handle), stream);
    handle_ = handle;
    check(api()->set_math_mode(handle_, no_reduced_precision_reduction), stream);
  }
  // Setting the stream forgets the workspace. One serves all streams, since the queue orders them.
  check(api()->set_stream(handle_, stream), stream);
  check(api()->set_workspace(handle_, pointer_to(workspace_), workspace_bytes), stream);
}

void Cublas::check(int status, Stream stream) {
  if (status == 0) return;
  // The cause may be an earlier kernel's fault, which has killed the context.
  queue_.check(queue_.driver.stream_synchronize(stream), "run cuBLAS");
  if (status == allocation_failed || status == not_initialized) {
    queue_.check(Status::OutOfMemory, "run cuBLAS");
  }
  fail<Error>("matmul: cuBLAS failed: {}; LANEFUSE_BLAS=off does without it",
              api()->describe(status));
}

}  // namespace lanefuse::cuda
