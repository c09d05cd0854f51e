#include "devices/vc4/pi/firmware.hpp"

#include <map>

#include "devices/vc4/pi/board.hpp"
#include "devices/vc4/pi/janitor.hpp"
#include "devices/vc4/shared_memory.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/settings.hpp"

namespace lanefuse::vc4::pi {

namespace {

/// The top two bits of a bus address choose a cache.
constexpr std::uint32_t physical_bits = 0x3fffffff;

class Firmware final : public Machine {
 public:
  explicit Firmware(std::shared_ptr<System> system)
      : system_(std::move(system)),
        board_(identify_board(*system_)),
        timeout_ms_(settings::vc4_timeout()),
        mailbox_(*system_, open_node(*system_, "/dev/vcio")),
        memory_(open_node(*system_, "/dev/mem")),
        janitor_(mailbox_),
        memory_bytes_(mailbox_.gpu_memory_bytes()) {
    const std::optional<Block> list = allocate(page_bytes);
    if (!list) {
      fail<DeviceUnavailable>(
          "no page of the GPU's memory can be allocated and mapped through /dev/mem; raise gpu_mem "
          "in config.txt, or reboot if a program has leaked it");
    }
    list_ = *list;
  }

  ~Firmware() override {
    for (const auto& [address, held] : held_) system_->unmap(held.block.data, held.block.bytes);
  }

  [[nodiscard]] std::string_view name() const override { return "vc4"; }
  [[nodiscard]] std::string description() const override {
    return "the VideoCore IV of a " + board_.model;
  }
  [[nodiscard]] std::int64_t memory_bytes() const override { return memory_bytes_; }

  void require_usable() const override {
    if (!loss_.empty()) throw DeviceLost(loss_);
  }

  std::optional<Block> allocate(std::uint32_t bytes) override {
    require_usable();
    if (bytes > memory_bytes_) return std::nullopt;
    Block block = {.bytes = static_cast<std::uint32_t>(round_up(bytes, page_bytes))};
    const Mailbox::Handle handle = mailbox_.allocate(block.bytes, board_.shares_l2_cache);
    if (handle == 0 || !janitor_.adopt(handle)) return std::nullopt;
    block.address = mailbox_.lock(handle);
    if (block.address != 0)
      block.data = system_->map(memory_.get(), block.address & physical_bits, block.bytes);
    if (block.data == nullptr) {
      janitor_.free(handle);
      return std::nullopt;
    }
    held_[block.address] = {block, handle};
    return block;
  }

  void release(const Block& block) noexcept override {
    const auto held = held_.extract(block.address);
    if (!held) return;
    system_->unmap(block.data, block.bytes);
    janitor_.free(held.mapped().handle);
  }

  void run(const Job& job) override {
    require_usable();
    std::vector<std::uint32_t> list;
    for (const std::uint32_t uniforms : job.uniforms) list.insert(list.end(), {uniforms, job.code});
    write_shared(list_.data, std::as_bytes(std::span(list)));
    janitor_.set_qpus_running(true);
    if (mailbox_.execute(job.uniforms.size(), list_.address, timeout_ms_))
      return janitor_.set_qpus_running(false);

    const bool has_stopped = mailbox_.stop_qpus();
    janitor_.set_qpus_running(!has_stopped);
    loss_ = fmt::format(
        "vc4 is lost: kernel '{}' was refused, or did not end within {} ms. {}. Run it on vc4-sim "
        "to "
        "find a fault, or raise LANEFUSE_VC4_TIMEOUT",
        job.kernel, timeout_ms_,
        has_stopped ? "The QPUs have been stopped"
                    : "The QPUs may still be running, so their memory stays allocated; reboot to "
                      "get it back");
    throw DeviceLost(loss_);
  }

 private:
  struct Held {
    Block block;
    Mailbox::Handle handle = 0;
  };

  std::shared_ptr<System> system_;
  Board board_;
  int timeout_ms_;
  Mailbox mailbox_;
  Descriptor memory_;
  Janitor janitor_;
  std::uint32_t memory_bytes_;
  std::map<std::uint32_t, Held> held_;
  /// What `Mailbox::execute` reads.
  Block list_;
  /// Why it can no longer be used.
  std::string loss_;
};

}  // namespace

std::unique_ptr<Machine> open_firmware(std::shared_ptr<System> system) {
  return std::make_unique<Firmware>(std::move(system));
}

}  // namespace lanefuse::vc4::pi
