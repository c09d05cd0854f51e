#include <array>
#include <bit>
#include <cstdlib>
#include <future>
#include <mutex>
#include <vector>

#include "devices/cuda/cublas.hpp"
#include "devices/cuda/executable.hpp"
#include "devices/cuda/open.hpp"
#include "support/exit.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace lanefuse::cuda {

namespace {

using backend::Range;

/// The generated code relies on the lanes of a warp making progress independently.
constexpr int oldest_architecture = 70;
/// Up to this size, copying the data aside is cheaper than waiting for the stream.
constexpr std::int64_t max_staged_bytes = 64 << 10;

Address address_of(Range range) { return cuda::address_of(range.allocation) + range.offset; }

int attribute(const Driver& driver, int device, DeviceAttribute which) {
  int value = 0;
  driver.device_attribute(&value, which, device);
  return value;
}

Hardware query_hardware(const Driver& driver, int device) {
  const auto ask = [&](DeviceAttribute which) { return attribute(driver, device, which); };
  std::size_t memory = 0;
  driver.device_memory(&memory, device);
  return {.architecture = 10 * ask(DeviceAttribute::Major) + ask(DeviceAttribute::Minor),
          .multiprocessors = ask(DeviceAttribute::Multiprocessors),
          .threads_per_multiprocessor = ask(DeviceAttribute::ThreadsPerMultiprocessor),
          .shared_memory_bytes = ask(DeviceAttribute::SharedMemoryPerBlockOptIn),
          .l2_bytes = ask(DeviceAttribute::L2Bytes),
          .memory_bytes = static_cast<std::int64_t>(memory)};
}

class CudaDevice final : public backend::Device {
 public:
  CudaDevice(const Driver& driver, int device, int index, const Hardware& hardware, Nvrtc nvrtc)
      : driver_(driver),
        device_(device),
        hardware_(hardware),
        traits_(hardware.traits()),
        reads_host_pages_(attribute(driver, device, DeviceAttribute::UsesHostPageTables) != 0),
        nvrtc_(std::move(nvrtc)),
        queue_(driver, device, fmt::format("cuda:{}", index)) {}

  ~CudaDevice() override { release(tables_.allocation, tables_.bytes); }

  [[nodiscard]] const backend::Traits& traits() const override { return traits_; }

  [[nodiscard]] std::string description() const override {
    std::array<char, 256> name = {};
    driver_.device_name(name.data(), name.size() - 1, device_);
    return fmt::format("{}, sm_{}, {} multiprocessors", name.data(), hardware_.architecture,
                       hardware_.multiprocessors);
  }

  [[nodiscard]] std::string target() const override {
    return fmt::format("cuda sm_{}, NVRTC {}", hardware_.architecture, nvrtc_.version());
  }

  /// The binary is the size of the dynamic local memory, a line break, and the image.
  std::string compile(const ir::Function& kernel, const backend::CompileOptions& options) override {
    const ForeignCompiler compiler("cuda");
    const Code code = to_binary(kernel, hardware_, nvrtc_, options);
    return fmt::format("{}\n{}", code.dynamic_local_bytes, code.contents);
  }

  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& binary) override {
    const Code code{binary.substr(binary.find('\n') + 1),
                    std::strtoll(binary.c_str(), nullptr, 10)};
    return std::make_shared<Executable>(queue_, hardware_, kernel, code);
  }

  void launch(const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments) override {
    const auto& executable = static_cast<const Executable&>(kernel);
    if (!executable.takes_tables())
      return executable.launch(queue_.use().stream, grid, arguments, 0);
    const std::scoped_lock lock(tables_mutex_);
    upload_tables(arguments);
    executable.launch(queue_.use().stream, grid, arguments, address_of(tables_));
  }

  std::string_view gemm_library(const backend::Gemm& product) override {
    return cublas_.accepts(product) ? "cuBLAS" : "";
  }

  void gemm(const backend::Gemm& product, std::span<const backend::Argument, 3> buffers) override {
    cublas_.multiply(product, buffers);
  }

  void* allocate(std::int64_t bytes) override {
    const Queue::Use use = queue_.use();
    if (bytes > hardware_.memory_bytes) return nullptr;
    Address address = 0;
    const Status status = driver_.allocate(&address, bytes);
    if (status == Status::OutOfMemory) return nullptr;
    queue_.check(status, "allocate memory");
    return reinterpret_cast<void*>(static_cast<std::uintptr_t>(address));
  }

  /// Errors are ignored: the context may be lost, or the driver may have shut down at exit.
  void release(void* allocation, std::int64_t /*bytes*/) noexcept override {
    if (allocation == nullptr) return;
    const Queue::Use use(queue_);
    driver_.stream_synchronize(use.stream);
    driver_.free(cuda::address_of(allocation));
  }

  void recycle(Range /*range*/) override { queue_.require_alive(); }

  void check_borrowed(const void* pointer, std::int64_t bytes) override {
    const Queue::Use use = queue_.use();
    const Address first = cuda::address_of(pointer);
    for (const Address address : {first, first + bytes - 1}) {
      Address on_device = 0;
      driver_.pointer_attribute(&on_device, PointerAttribute::DevicePointer, address);
      if (on_device == address) continue;
      fail<InvalidArgument>(
          "borrow: the {} bytes at {} are not all memory that this GPU can reach; pass memory "
          "from cudaMalloc, or copy host data into a new buffer",
          bytes, pointer);
    }
  }

  /// The driver has taken what it needs from ordinary host memory when it returns, but reads pinned
  /// memory, which `from` might be, only when the stream gets there.
  void write(Range to, const void* from) override {
    const Queue::Use use = queue_.use();
    if (to.bytes == 0) return;
    const bool staged = to.bytes <= max_staged_bytes && !reads_host_pages_;
    const auto* first = static_cast<const std::byte*>(from);
    const std::vector<std::byte> copy(first, first + (staged ? to.bytes : 0));
    queue_.check(
        driver_.copy_to_device(address_of(to), staged ? copy.data() : first, to.bytes, use.stream),
        "copy from the host");
    if (!staged) wait(use);
  }

  void read(void* to, Range from) override {
    // Once the copy is issued, nothing may leave before it is done with `to`.
    wait_interruptibly();
    if (from.bytes > 0) {
      const Queue::Use use = queue_.use();
      queue_.check(driver_.copy_to_host(to, address_of(from), from.bytes, use.stream),
                   "copy to the host");
    }
    finish();
  }

  void copy(Range to, Range from) override {
    const Queue::Use use = queue_.use();
    if (to.bytes == 0) return;
    queue_.check(driver_.copy_on_device(address_of(to), address_of(from), to.bytes, use.stream),
                 "copy memory");
  }

  void zero(Range range) override {
    const Queue::Use use = queue_.use();
    if (range.bytes == 0) return;
    queue_.check(driver_.fill(address_of(range), 0, range.bytes, use.stream), "zero memory");
  }

  void synchronize() override {
    wait_interruptibly();
    finish();
  }

  std::shared_ptr<void> borrow_stream(void* stream) override {
    return queue_.borrow(static_cast<Stream>(stream));
  }

  void* stream() override { return queue_.use().stream; }

  std::shared_ptr<void> hand_over(void* stream) override {
    return queue_.lend_results(static_cast<Stream>(stream));
  }

  void keep_until_done(const std::shared_ptr<const void>& owner) noexcept override {
    queue_.keep_until_done(owner);
  }

 private:
  void wait(const Queue::Use& use) {
    queue_.check(driver_.stream_synchronize(use.stream), "finish its work");
  }

  /// The driver's own wait cannot be interrupted. It spins too.
  void wait_interruptibly() {
    while (is_interruptible() && driver_.stream_query(queue_.use().stream) == Status::NotReady) {
      check_interruption();
    }
  }

  void finish() {
    wait(queue_.use());
    queue_.drop_finished_owners();
  }

  /// One block serves every launch, since the stream runs each upload after the kernel before it.
  void upload_tables(std::span<const backend::Argument> arguments) {
    std::vector<Address> entries;
    for (const backend::Argument& argument : arguments) {
      for (const Range& entry : argument.table) entries.push_back(address_of(entry));
    }
    const auto bytes = static_cast<std::int64_t>(entries.size() * sizeof(Address));
    if (bytes > tables_.bytes) {
      const auto capacity = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes + 4096));
      void* larger = allocate(capacity);
      if (larger == nullptr) queue_.check(Status::OutOfMemory, "hold a list of buffers");
      release(tables_.allocation, tables_.bytes);
      tables_ = {larger, 0, capacity};
    }
    write({tables_.allocation, 0, bytes}, entries.data());
  }

  const Driver& driver_;
  int device_;
  Hardware hardware_;
  backend::Traits traits_;
  bool reads_host_pages_;
  Nvrtc nvrtc_;
  Queue queue_;
  Cublas cublas_{queue_};
  std::mutex tables_mutex_;
  Range tables_;
};

Nvrtc open_compiler(const Driver& driver, int architecture) {
  int version = 0;
  driver.version(&version);
  const int major = version / 1000;
  if (major < Nvrtc::oldest_major) {
    fail<DeviceUnavailable>("NVIDIA's driver is for CUDA {}; update it to one for CUDA {} or later",
                            major, Nvrtc::oldest_major);
  }
  Nvrtc nvrtc(major);
  if (architecture < oldest_architecture || nvrtc.nearest_architecture(architecture) == 0) {
    fail<DeviceUnavailable>("its architecture, sm_{}, is too old for Lanefuse with NVRTC {}",
                            architecture, nvrtc.version());
  }
  return nvrtc;
}

}  // namespace

std::unique_ptr<backend::Device> open_cuda(int index) {
  const Driver& driver = Driver::get();
  int count = 0;
  int device = 0;
  driver.device_count(&count);
  if (index >= count || driver.device_get(&device, index) != Status::Success) {
    fail<DeviceUnavailable>("NVIDIA's driver finds {} GPU{}", count, count == 1 ? "" : "s");
  }
  Hardware hardware = query_hardware(driver, device);
  const Nvrtc nvrtc = open_compiler(driver, hardware.architecture);
  hardware.has_128_bit_atomics = nvrtc.has_128_bit_atomics(hardware.architecture);
  // NVRTC's first compilation pages it in, which can hide behind the making of the context.
  [[maybe_unused]] const auto warm_up = std::async(std::launch::async | std::launch::deferred, [&] {
    return nvrtc.compile("__global__ void warm_up(float* x) { *x = tanhf(*x); }",
                         hardware.architecture, {});
  });
  return std::make_unique<CudaDevice>(driver, device, index, hardware, nvrtc);
}

backend::Kinds kinds() {
  return {{.name = "cuda",
           .is_numbered = true,
           .open = [](const auto& request) { return open_cuda(request.index); },
           .toolchain = toolchain}};
}

}  // namespace lanefuse::cuda
