#include "devices/vc4/pi/system.hpp"

#include <array>
#include <cerrno>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace lanefuse::vc4::pi {

namespace {

class Linux final : public System {
 public:
  [[nodiscard]] std::optional<std::string> read(const char* path) const override {
    const Descriptor file(::open(path, O_RDONLY | O_CLOEXEC));
    if (file.get() < 0) return std::nullopt;
    std::array<char, 1024> text = {};
    const auto bytes = ::read(file.get(), text.data(), text.size());
    return std::string(text.data(), bytes > 0 ? bytes : 0);
  }

  int open(const char* path) override {
    // O_SYNC keeps what is mapped out of the Arm's caches, which the QPUs cannot see.
    const int descriptor = ::open(path, O_RDWR | O_SYNC | O_CLOEXEC);
    return descriptor >= 0 ? descriptor : -errno;
  }

  bool exchange(int mailbox, std::uint32_t* message) noexcept override {
    return ioctl(mailbox, _IOWR(100, 0, char*), message) >= 0;
  }

  std::byte* map(int memory, std::uint32_t physical_address, std::uint32_t bytes) override {
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory,
                      static_cast<off_t>(physical_address));
    return data != MAP_FAILED ? static_cast<std::byte*>(data) : nullptr;
  }

  void unmap(std::byte* data, std::uint32_t bytes) noexcept override { munmap(data, bytes); }
};

}  // namespace

std::shared_ptr<System> this_system() { return std::make_shared<Linux>(); }

void Descriptor::reset(int number) noexcept {
  if (number_ >= 0) close(number_);
  number_ = number;
}

}  // namespace lanefuse::vc4::pi
