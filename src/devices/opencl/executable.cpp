#include "devices/opencl/executable.hpp"

#include <algorithm>
#include <cstring>

#include "backend/limits.hpp"
#include "devices/opencl/tables.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::opencl {

namespace {

using backend::Argument;
using backend::Grid;
using Kind = ir::Parameter::Kind;
using Source = Slot::Source;

/// Suits the widest access, and a driver refuses local memory of no bytes.
std::int64_t padded_local_bytes(const Argument& argument) {
  return round_up(std::max<std::int64_t>(static_cast<std::int64_t>(argument.bits), 1), 16);
}

bool blames_group_size(cl_int status) {
  return status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE ||
         status == CL_INVALID_WORK_ITEM_SIZE;
}

/// Groups of one size that go to the driver together.
struct Piece {
  std::array<std::size_t, 3> global = {};
  std::array<std::size_t, 3> local = {};
  std::array<std::int64_t, 3> first_group = {};
};

/// Bit d of `edges` chooses the partial groups of dimension d. Nothing if there are none.
std::optional<Piece> cut(const Grid& grid, Launching launching, unsigned edges) {
  Piece piece;
  for (int d = 0; d < 3; ++d) {
    const std::int64_t whole = grid.global[d] / grid.local[d];
    std::int64_t groups = ceil_div(grid.global[d], grid.local[d]);
    piece.local[d] = launching == Launching::Serial ? 1 : grid.local[d];
    if ((edges >> d & 1) != 0) {
      piece.first_group[d] = whole;
      piece.local[d] = grid.global[d] % grid.local[d];
      groups = 1;
    } else if (launching == Launching::InPieces) {
      groups = whole;
    }
    piece.global[d] = groups * piece.local[d];
    if (piece.global[d] == 0) return std::nullopt;
  }
  return piece;
}

}  // namespace

/// The values of the slots for one launch.
class Executable::Launch {
 public:
  Launch(const Executable& kernel, const Grid& grid, std::span<const Argument> arguments)
      : kernel_(kernel),
        queue_(kernel.queue_),
        grid_(grid),
        arguments_(arguments),
        pools_(queue_, kernel.parameters_, arguments) {
    if (kernel.takes(Source::PrintLog)) start_log();
    if (kernel.takes(Source::Block)) fill_block();
  }

  /// False if `may_refuse`, and the driver refuses groups of this size with nothing done.
  bool run(bool may_refuse) {
    const Launching launching = kernel_.interface_.facts.launching;
    bool has_begun = false;
    for (unsigned edges = 0; edges < (launching == Launching::InPieces ? 8U : 1U); ++edges) {
      const std::optional<Piece> piece = cut(grid_, launching, edges);
      if (!piece) continue;
      const cl_int status = enqueue(*piece);
      if (may_refuse && !has_begun && blames_group_size(status)) return false;
      // OutOfMemory would invite a retry of what has already run.
      if (has_begun && status != CL_SUCCESS) {
        fail<Error>("{} ran only a part of kernel '{}': {}", queue_.name(), kernel_.name_,
                    error_name(status));
      }
      check(status);
      has_begun = true;
    }
    pools_.copy_back();
    check(Api::get().flush(queue_.commands()));
    if (log_) show_log();
    return true;
  }

 private:
  void check(cl_int status) const {
    if (status != CL_SUCCESS)
      queue_.check(status, fmt::format("launch kernel '{}'", kernel_.name_));
  }

  void start_log() {
    log_ = queue_.allocate(kernel_.prints_.bytes(), "hold what a kernel prints");
    queue_.zero({log_.get(), 0, backend::PrintLog::word_bytes});
  }

  void show_log() const {
    const auto read = [&](void* to, std::int64_t offset, std::int64_t bytes) {
      queue_.read(to, {log_.get(), offset, bytes});
    };
    kernel_.prints_.show(read, queue_.name(), kernel_.name_);
  }

  void fill_block() {
    block_.resize(kernel_.interface_.facts.spilled_bytes);
    block_offsets_.resize(arguments_.size());
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Kind kind = kernel_.parameters_[i].kind;
      if (kind != Kind::Bytes && kind != Kind::Table) continue;
      block_offsets_[i] = round_up(std::ssize(block_), backend::local_parameter_alignment);
      block_.resize(block_offsets_[i]);
      const std::span bytes = arguments_[i].bytes;
      block_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      block_ += pools_.encode(arguments_[i].table, kernel_.pointer_bytes_);
    }
  }

  [[nodiscard]] std::uint64_t number(const Slot& slot, const Piece& piece) const {
    const int i = slot.index;
    switch (slot.source) {
      case Source::Number: {
        std::uint64_t bits = arguments_[i].bits;
        const std::span lanes = arguments_[i].bytes;
        if (!lanes.empty()) std::memcpy(&bits, &lanes[slot.lane * slot.bytes], slot.bytes);
        return bits;
      }
      case Source::BufferOffset:
        return pools_.locate(arguments_[i].range).offset + arguments_[i].start;
      case Source::BlockOffset: return block_offsets_[i];
      case Source::GlobalSize: return grid_.global[i];
      case Source::GlobalOffset: return grid_.offset[i];
      case Source::LocalSize: return grid_.local[i];
      case Source::GroupCount: return ceil_div(grid_.global[i], grid_.local[i]);
      case Source::FirstGroup: return piece.first_group[i];
      default: return grid_.dimensions;
    }
  }

  [[nodiscard]] cl_mem buffer(const Slot& slot, cl_mem block) const {
    switch (slot.source) {
      case Source::Buffer: return buffer_of(pools_.locate(arguments_[slot.index].range));
      case Source::Pool: return pools_.pool(slot.index);
      case Source::Constants: return kernel_.constants_.get();
      case Source::PrintLog: return log_.get();
      default: return block;
    }
  }

  cl_int enqueue(const Piece& piece) {
    const Api& api = Api::get();
    const std::vector<Slot>& slots = kernel_.interface_.slots;
    for (const Slot& slot : slots) {
      if (slot.spilled_at < 0) continue;
      const std::uint64_t bits = number(slot, piece);
      std::memcpy(&block_[slot.spilled_at], &bits, slot.bytes);
    }
    cl_mem block = block_.empty() ? nullptr : queue_.block(block_);
    cl_kernel kernel = kernel_.program_.kernel();
    cl_uint next = 0;
    for (const Slot& slot : slots) {
      if (slot.spilled_at >= 0) continue;
      if (slot.source == Source::Local) {
        check(
            api.set_argument(kernel, next++, padded_local_bytes(arguments_[slot.index]), nullptr));
      } else if (slot.bytes == 0) {
        cl_mem handle = buffer(slot, block);
        check(api.set_argument(kernel, next++, sizeof(cl_mem), static_cast<void*>(&handle)));
      } else {
        const std::uint64_t bits = number(slot, piece);
        check(api.set_argument(kernel, next++, slot.bytes, &bits));
      }
    }
    return api.launch(queue_.commands(), kernel, 3, nullptr, piece.global.data(),
                      piece.local.data(), 0, nullptr, nullptr);
  }

  const Executable& kernel_;
  Queue& queue_;
  const Grid& grid_;
  std::span<const Argument> arguments_;
  Pools pools_;
  Owned<cl_mem> log_;
  std::string block_;
  std::vector<std::int64_t> block_offsets_;
};

Executable::Executable(Queue& queue, const ir::Function& kernel, Interface interface,
                       Program program, MakeSerial make_serial)
    : queue_(queue),
      name_(kernel.name),
      parameters_(kernel.parameters),
      pointer_bytes_(kernel.address_bits / 8),
      interface_(std::move(interface)),
      program_(std::move(program)),
      prints_(kernel),
      max_group_size_(program_.max_group_size()),
      make_serial_(std::move(make_serial)) {
  const auto [x, y, z] = kernel.group_size;
  max_group_size_ = std::max(max_group_size_, x * y * z);
  if (interface_.facts.launching == Launching::Serial) {
    max_group_size_ = queue.hardware().traits.max_group_size;
  }
  const std::string& data = interface_.constants;
  if (data.empty()) return;
  constants_ = queue.allocate(std::ssize(data), "hold a kernel's constants");
  queue.write({constants_.get(), 0, std::ssize(data)}, data.data());
}

bool Executable::takes(Source source) const {
  return std::ranges::find(interface_.slots, source, &Slot::source) != interface_.slots.end();
}

void Executable::require_possible(const Grid& grid, std::span<const Argument> arguments) const {
  ensure(arguments.size() == parameters_.size(), "a launch with missing arguments");
  const Hardware& hardware = queue_.hardware();
  std::int64_t local_bytes = interface_.facts.local_bytes;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (parameters_[i].kind == Kind::Local) local_bytes += padded_local_bytes(arguments[i]);
  }
  backend::check_local_memory(name_, local_bytes, hardware.traits.local_memory_bytes);
  for (int d = 0; d < 3; ++d) {
    if (hardware.traits.address_bits == 32 && round_up(grid.global[d], grid.local[d]) >> 32 != 0) {
      fail<InvalidArgument>(
          "kernel '{}' was launched with {} items in dimension {}, and {} counts them in 32 bits",
          name_, grid.global[d], d, queue_.name());
    }
  }
}

void Executable::launch(const Grid& grid, std::span<const Argument> arguments) const {
  require_possible(grid, arguments);
  const std::unique_lock lock = queue_.begin_launch();
  const bool has_fallback = make_serial_ && interface_.facts.launching != Launching::Serial;
  if (Launch(*this, grid, arguments).run(has_fallback)) return;
  if (!serial_) serial_ = make_serial_();
  Launch(*serial_, grid, arguments).run(false);
}

}  // namespace lanefuse::opencl
