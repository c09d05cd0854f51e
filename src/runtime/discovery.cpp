#include "runtime/discovery.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>

#include <fmt/ranges.h>

#include "runtime/build_id.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/kinds.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse::runtime {

namespace {

using backend::Kind;

/// Keeps what probes find in the kernel cache.
class CachedMemo final : public backend::Memo {
 public:
  [[nodiscard]] std::optional<std::string> read(std::string_view question) const override {
    return cache_.read(key_of(question));
  }
  void write(std::string_view question, std::string_view answer) override {
    cache_.write(key_of(question), answer);
  }

 private:
  static Digest key_of(std::string_view question) {
    return digest(fmt::format("{}\n{}", build_id(), question));
  }

  DiskCache cache_{settings::cache_directory()};
};

const Kind* kind_named(std::string_view device) {
  const auto found = std::ranges::find(kinds(), device.substr(0, device.find(':')), &Kind::name);
  return found == kinds().end() ? nullptr : &*found;
}

Context& open(const Kind& kind, int index) {
  if (kind.open == nullptr) throw DeviceUnavailable("this build of Lanefuse leaves it out");
  static std::mutex mutex;
  static auto& contexts = *new std::map<std::pair<const Kind*, int>, std::unique_ptr<Context>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Context>& context = contexts[{&kind, index}];
  if (!context) {
    const std::string number = kind.is_numbered ? fmt::format(":{}", index) : "";
    context = std::make_unique<Context>(std::string(kind.name) + number,
                                        kind.open({index, std::make_shared<CachedMemo>()}));
  }
  return *context;
}

Context* try_open(const Kind& kind, int index) {
  try {
    return &open(kind, index);
  } catch (const DeviceUnavailable&) {
    return nullptr;
  }
}

Context& open_by_name(std::string_view name) {
  const Kind* kind = kind_named(name);
  if (kind == nullptr) throw DeviceUnavailable("there is no such kind of device");
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos || kind->open == nullptr) return open(*kind, 0);
  if (!kind->is_numbered) fail<DeviceUnavailable>("'{}' takes no number", kind->name);

  int index = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, index);
  if (error != std::errc() || stop != end || index < 0) {
    fail<DeviceUnavailable>("a number must follow the colon, as in '{}:0'", kind->name);
  }
  return open(*kind, index);
}

struct Present {
  /// Fastest first.
  std::vector<Context*> real;
  std::vector<Context*> looking_for_faults;
};

Present open_all() {
  Present present;
  std::vector<Context*> slow;
  for (const Kind& kind : kinds()) {
    for (int index = 0; index == 0 || kind.is_numbered; ++index) {
      Context* context = try_open(kind, index);
      if (context == nullptr) break;
      if (kind.looks_for_faults) {
        present.looking_for_faults.push_back(context);
      } else {
        (kind.keeps_its_rank(index) ? present.real : slow).push_back(context);
      }
    }
  }
  present.real.insert(present.real.end(), slow.begin(), slow.end());
  return present;
}

}  // namespace

Context& open_device(std::string_view name) {
  try {
    return open_by_name(name);
  } catch (const DeviceUnavailable& reason) {
    std::vector<std::string_view> names;
    for (const Context* context : present_devices()) names.emplace_back(context->name());
    fail<DeviceUnavailable>("cannot open device '{}': {}. The devices present are: {}", name,
                            reason.what(), fmt::join(names, ", "));
  }
}

Context& fastest_device() {
  static Context& fastest = []() -> Context& {
    for (const Kind& kind : kinds()) {
      if (kind.looks_for_faults || !kind.keeps_its_rank(0)) continue;
      if (Context* context = try_open(kind, 0)) return *context;
    }
    const Present present = open_all();
    return present.real.empty() ? *present.looking_for_faults.back() : *present.real.front();
  }();
  return fastest;
}

std::vector<Context*> present_devices() {
  auto [all, last] = open_all();
  all.insert(all.end(), last.begin(), last.end());
  return all;
}

std::vector<AbsentDevice> absent_devices() {
  std::vector<AbsentDevice> absent;
  for (const Kind& kind : kinds()) {
    try {
      open(kind, 0);
    } catch (const DeviceUnavailable& reason) {
      absent.push_back({std::string(kind.name), reason.what()});
    }
  }
  return absent;
}

const backend::Toolchain& toolchain_for(std::string_view name) {
  const Kind* kind = kind_named(name);
  if (kind == nullptr) {
    std::vector<std::string_view> names(kinds().size());
    std::ranges::transform(kinds(), names.begin(), &Kind::name);
    fail<InvalidArgument>("there is no device '{}'; the kinds are: {}", name,
                          fmt::join(names, ", "));
  }
  if (kind->open == nullptr) {
    fail<DeviceUnavailable>("this build of Lanefuse leaves out the {} device", kind->name);
  }
  return kind->toolchain;
}

}  // namespace lanefuse::runtime
