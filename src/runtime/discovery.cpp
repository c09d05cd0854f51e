#include "runtime/discovery.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <mutex>

#include <fmt/ranges.h>

#include "devices/check/open.hpp"
#include "devices/cpu/open.hpp"
#include "devices/cuda/open.hpp"
#include "devices/opencl/open.hpp"
#include "devices/vc4/open.hpp"
#include "runtime/build_id.hpp"
#include "runtime/disk_cache.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse::runtime {

namespace {

using Opened = std::unique_ptr<backend::Device>;

struct Kind {
  std::string_view name;
  /// There may be several, named "kind:0", "kind:1" and so on.
  bool numbered;
  /// Throws DeviceUnavailable with the bare reason.
  Opened (*open)(int index);
  /// Null if this build leaves it out.
  const backend::Toolchain* toolchain = nullptr;
  /// Otherwise that one comes after all that do, bar those that only look for faults.
  bool (*keeps_its_rank)(int index) = [](int) { return true; };
};

constexpr backend::Toolchain no_compiler;

[[maybe_unused]] Opened left_out(int /*index*/) {
  throw DeviceUnavailable("this build of Lanefuse leaves it out");
}

/// Keeps what probes find in the kernel cache.
class CachedMemo final : public opencl::Memo {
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

/// Fastest first.
constexpr std::array kinds = {
#if LANEFUSE_HAS_CUDA
    Kind{"cuda", true, cuda::open_cuda, &cuda::toolchain},
#else
    Kind{"cuda", true, left_out},
#endif
#if LANEFUSE_HAS_OPENCL
    Kind{"opencl", true,
         [](int index) { return opencl::open_opencl(index, std::make_shared<CachedMemo>()); },
         &opencl::toolchain, opencl::outranks_cpu},
#else
    Kind{"opencl", true, left_out},
#endif
#if LANEFUSE_HAS_CPU
    Kind{"cpu", false, [](int) { return cpu::open_cpu(); }, &cpu::toolchain},
#else
    Kind{"cpu", false, left_out},
#endif
    Kind{"vc4", false, [](int) { return vc4::open_pi(); }, &vc4::toolchain},
    Kind{"vc4-sim", false, [](int) { return vc4::open_emulator(); }, &vc4::toolchain},
    Kind{"check", false, [](int) { return check::open_check(); }, &no_compiler},
};

/// The last kinds, which always open, look for faults and are never fast.
constexpr std::size_t checking_kinds = 2;

Context& open(const Kind& kind, int index) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<std::pair<const Kind*, int>, std::unique_ptr<Context>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Context>& context = contexts[{&kind, index}];
  if (!context) {
    const std::string number = kind.numbered ? fmt::format(":{}", index) : "";
    context = std::make_unique<Context>(std::string(kind.name) + number, kind.open(index));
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
  const std::size_t colon = name.find(':');
  const auto* kind = std::ranges::find(kinds, name.substr(0, colon), &Kind::name);
  if (kind == kinds.end()) throw DeviceUnavailable("there is no such kind of device");
  if (colon == std::string_view::npos) return open(*kind, 0);
  if (!kind->numbered) fail<DeviceUnavailable>("'{}' takes no number", kind->name);

  int index = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, index);
  if (error != std::errc() || stop != end || index < 0) {
    fail<DeviceUnavailable>("a number must follow the colon, as in '{}:0'", kind->name);
  }
  return open(*kind, index);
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
    for (const Kind& kind : std::span(kinds).first(kinds.size() - checking_kinds)) {
      if (Context* context = kind.keeps_its_rank(0) ? try_open(kind, 0) : nullptr) return *context;
    }
    const std::vector<Context*> present = present_devices();
    return present.size() > checking_kinds ? *present.front() : *present.back();
  }();
  return fastest;
}

std::vector<Context*> present_devices() {
  std::vector<Context*> present;
  std::vector<Context*> slow;
  for (const Kind& kind : kinds) {
    for (int index = 0; index == 0 || kind.numbered; ++index) {
      Context* context = try_open(kind, index);
      if (context == nullptr) break;
      (kind.keeps_its_rank(index) ? present : slow).push_back(context);
    }
  }
  present.insert(present.end() - checking_kinds, slow.begin(), slow.end());
  return present;
}

std::vector<AbsentDevice> absent_devices() {
  std::vector<AbsentDevice> absent;
  for (const Kind& kind : kinds) {
    try {
      open(kind, 0);
    } catch (const DeviceUnavailable& reason) {
      absent.push_back({std::string(kind.name), reason.what()});
    }
  }
  return absent;
}

const backend::Toolchain& toolchain_for(std::string_view name) {
  const auto* kind = std::ranges::find(kinds, name.substr(0, name.find(':')), &Kind::name);
  if (kind == kinds.end()) {
    std::array<std::string_view, kinds.size()> names;
    std::ranges::transform(kinds, names.begin(), &Kind::name);
    fail<InvalidArgument>("there is no device '{}'; the kinds are: {}", name,
                          fmt::join(names, ", "));
  }
  if (kind->toolchain == nullptr) {
    fail<DeviceUnavailable>("this build of Lanefuse leaves out the {} device", kind->name);
  }
  return *kind->toolchain;
}

std::vector<const backend::Toolchain*> toolchains() {
  std::vector<const backend::Toolchain*> built;
  for (const Kind& kind : kinds) {
    if (kind.toolchain != nullptr) built.push_back(kind.toolchain);
  }
  return built;
}

}  // namespace lanefuse::runtime
