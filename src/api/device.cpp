#include <ostream>

#include <lanefuse/device.hpp>

#include "backend/limits.hpp"
#include "runtime/discovery.hpp"
#include "runtime/memory_pool.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse {

const std::string& Device::name() const { return context_->name(); }

const std::string& Device::description() const { return context_->description(); }

bool Device::supports(DType type) const { return backend::supports(context_->traits(), type); }

void Device::synchronize() const { context_->device().synchronize(); }

void Device::release_unused_memory() const { context_->pool().release_unused(); }

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.name(); }

Device device(std::string_view name) { return Device(runtime::open_device(name)); }

Device default_device() {
  const std::optional<std::string> chosen = settings::device();
  if (!chosen) return Device(runtime::fastest_device());
  try {
    return device(*chosen);
  } catch (const DeviceUnavailable& error) {
    fail<DeviceUnavailable>("LANEFUSE_DEVICE: {}", error.what());
  }
}

std::vector<Device> devices() {
  std::vector<Device> present;
  for (runtime::Context* context : runtime::present_devices()) present.emplace_back(*context);
  return present;
}

Device borrow_stream(const Device& device, void* stream) {
  std::shared_ptr<void> lease = device.context().device().borrow_stream(stream);
  if (!lease) {
    fail<InvalidArgument>("borrow_stream: {} has no streams; pass a cuda device", device.name());
  }
  return Device(device.context(), std::move(lease));
}

Stats stats(const Device& device) { return device.context().stats(); }

void reset_peak_bytes(const Device& device) { device.context().pool().reset_peak(); }

void set_memory_limit(const Device& device, std::int64_t bytes) {
  if (bytes < 0) {
    fail<InvalidArgument>("set_memory_limit: {} bytes is negative; pass 0 for no limit", bytes);
  }
  device.context().pool().set_limit(bytes);
}

}  // namespace lanefuse
