#include "devices/vc4/pi/mailbox.hpp"

#include <algorithm>
#include <tuple>

#include "devices/vc4/machine.hpp"

namespace lanefuse::vc4::pi {

enum class Mailbox::Tag : std::uint32_t {
  GpuMemory = 0x10006,
  Allocate = 0x3000c,
  Lock = 0x3000d,
  Unlock = 0x3000e,
  Free = 0x3000f,
  Execute = 0x30011,
  EnableQpus = 0x30012,
  SetPowerDomain = 0x38030,
};

namespace {

constexpr std::uint32_t answered = 0x80000000;
constexpr std::uint32_t uncached = 4;
constexpr std::uint32_t in_l2_cache = 0xc;
constexpr std::uint32_t v3d_power_domain = 11;

}  // namespace

std::optional<Mailbox::Values> Mailbox::call(
    Tag tag, std::initializer_list<std::uint32_t> values) const noexcept {
  // Its size and status; the tag, its room and its status; the values; an end tag.
  constexpr std::size_t head = 5;
  const std::uint32_t count = values.size();
  std::array<std::uint32_t, head + std::tuple_size_v<Values> + 1> message = {
      4 * (std::uint32_t{head} + count + 1), 0, static_cast<std::uint32_t>(tag), 4 * count,
      4 * count};
  std::ranges::copy(values, message.begin() + head);
  if (!system_.exchange(descriptor(), message.data())) return std::nullopt;
  if (message[1] != answered) return std::nullopt;
  // Old firmware skips this tag, and the request that it leaves would pass for a success.
  if (tag == Tag::SetPowerDomain && (message[4] & answered) == 0) return std::nullopt;
  Values reply = {};
  std::copy_n(message.begin() + head, count, reply.begin());
  return reply;
}

std::uint32_t Mailbox::gpu_memory_bytes() const noexcept {
  return call(Tag::GpuMemory, {0, 0}).value_or(Values{})[1];
}

Mailbox::Handle Mailbox::allocate(std::uint32_t bytes, bool through_l2_cache) const noexcept {
  return call(Tag::Allocate, {bytes, page_bytes, through_l2_cache ? in_l2_cache : uncached})
      .value_or(Values{})[0];
}

std::uint32_t Mailbox::lock(Handle handle) const noexcept {
  return call(Tag::Lock, {handle}).value_or(Values{})[0];
}

void Mailbox::unlock_and_free(Handle handle) const noexcept {
  std::ignore = call(Tag::Unlock, {handle});
  std::ignore = call(Tag::Free, {handle});
}

bool Mailbox::enable_qpus() const noexcept {
  const std::optional<Values> reply = call(Tag::EnableQpus, {1});
  // The firmware counts its users, and gives this to all but the first.
  constexpr std::uint32_t already_enabled = 0x80000000;
  return reply && (reply->front() == 0 || reply->front() == already_enabled);
}

void Mailbox::disable_qpus() const noexcept { std::ignore = call(Tag::EnableQpus, {0}); }

bool Mailbox::execute(std::uint32_t qpus, std::uint32_t list,
                      std::uint32_t timeout_ms) const noexcept {
  // The caches may hold the last launch's code and data.
  constexpr std::uint32_t flush = 0;
  const std::optional<Values> reply = call(Tag::Execute, {qpus, list, flush, timeout_ms});
  return reply && reply->front() == 0;
}

bool Mailbox::stop_qpus() const noexcept {
  const std::optional<Values> off = call(Tag::SetPowerDomain, {v3d_power_domain, 0});
  if (!off || (*off)[1] != 0) return false;
  std::ignore = call(Tag::SetPowerDomain, {v3d_power_domain, 1});
  return true;
}

}  // namespace lanefuse::vc4::pi
