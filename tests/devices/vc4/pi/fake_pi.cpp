#include "devices/vc4/pi/fake_pi.hpp"

#include <csignal>
#include <cstring>

#include <gtest/gtest.h>
#include <unistd.h>

namespace lanefuse::test {

namespace {

constexpr std::uint32_t high_bit = 0x80000000;

}  // namespace

FakePi::FakePi() {
  using namespace std::string_literals;
  files = {{"/proc/device-tree/compatible", "raspberrypi,3-model-b\0brcm,bcm2837\0"s},
           {"/proc/device-tree/model", "Raspberry Pi 3 Model B\0"s}};
  std::array<int, 2> ends = {};
  EXPECT_EQ(pipe(ends.data()), 0);
  reader_.reset(ends[0]);
  writer_.reset(ends[1]);
}

std::optional<std::string> FakePi::read(const char* path) const {
  if (!files.contains(path)) return std::nullopt;
  return files.at(path);
}

int FakePi::open(const char* path) {
  opened.emplace_back(path);
  return errors.contains(path) ? -errors[path] : dup(writer_.get());
}

bool FakePi::exchange(int mailbox, std::uint32_t* message) noexcept {
  const std::uint32_t tag = message[2];
  const std::uint32_t count = message[3] / 4;
  if (message[0] != 4 * (6 + count) || message[1] != 0 || message[5 + count] != 0) return false;
  message[1] = refused_tags.contains(tag) ? high_bit | 1 : high_bit;
  if (refused_tags.contains(tag) || unknown_tags.contains(tag)) return true;
  message[4] |= high_bit;
  const char letter = answer(tag, message + 5);
  return letter == 0 || write(mailbox, &letter, 1) == 1;
}

char FakePi::answer(std::uint32_t tag, std::uint32_t* values) {
  const std::uint32_t first = std::exchange(values[0], 0);
  switch (tag) {
    case 0x10006: values[1] = memory_bytes; return 0;
    case 0x3000c:
      last_flags = values[2];
      values[0] = values[1] == 4096 ? allocate(first) : 0;
      return values[0] != 0 ? 'a' : 0;
    case 0x3000d:
      allocations_[first].is_locked = true;
      values[0] = allocations_[first].block.address;
      return 0;
    case 0x3000e: allocations_[first].is_locked = false; return 0;
    case 0x3000f: {
      // The janitor's copy of all this is older than its handles, which it learns by unlocking.
      const auto freed = allocations_.extract(first);
      if (freed) emulator_.release(freed.mapped().block);
      return freed && !freed.mapped().is_locked ? 'f' : '?';
    }
    case 0x30011:
      last_timeout = values[3];
      values[0] = users_ > 0 && values[2] == 0 && execute(first, values[1]) ? 0 : high_bit;
      return 0;
    case 0x30012:
      users_ += first != 0 ? 1 : -1;
      values[0] = users_ > static_cast<int>(first) ? high_bit : 0;
      return first != 0 ? 'E' : 'D';
    case 0x38030: values[0] = first; return first == 11 && values[1] == 0 ? 'S' : 0;
    default: return '?';
  }
}

std::uint32_t FakePi::allocate(std::uint32_t bytes) {
  std::uint32_t used = 0;
  for (const auto& [handle, allocation] : allocations_) used += allocation.block.bytes;
  if (bytes > memory_bytes - used) return 0;
  allocations_[++last_handle_] = {emulator_.allocate(bytes).value()};
  return last_handle_;
}

std::span<const std::byte> FakePi::memory_from(std::uint32_t address) const {
  for (const auto& [handle, allocation] : allocations_) {
    const vc4::Block& block = allocation.block;
    if (allocation.is_locked && address - block.address < block.bytes) {
      return std::span(block.data, block.bytes).subspan(address - block.address);
    }
  }
  ADD_FAILURE() << "the firmware was given an address that is not locked";
  return {};
}

bool FakePi::execute(std::uint32_t qpus, std::uint32_t list) {
  if (kills_during_launch) raise(SIGKILL);
  std::vector<std::array<std::uint32_t, 2>> pairs(qpus);
  std::memcpy(pairs.data(), memory_from(list).data(), std::span(pairs).size_bytes());
  // Like the chip, it has only the words in memory to go by.
  const std::span code = memory_from(pairs[0][1]);
  auto binary = std::make_shared<vc4::Binary>();
  binary->code.resize(std::min<std::size_t>(code.size() / 8, 8192));
  std::memcpy(binary->code.data(), code.data(), 8 * binary->code.size());
  vc4::Job job = {"firmware", binary, pairs[0][1]};
  for (const auto [uniforms, start] : pairs) {
    EXPECT_EQ(start, job.code);
    job.uniforms.push_back(uniforms);
  }
  for (const auto& [handle, allocation] : allocations_) {
    job.regions.push_back(
        {allocation.block.address, allocation.block.bytes, vc4::Region::Use::Scratch});
  }
  try {
    emulator_.run(job);
    return true;
  } catch (const KernelFault& found) {
    fault = found.what();
    return false;
  }
}

std::byte* FakePi::map(int /*memory*/, std::uint32_t physical_address, std::uint32_t bytes) {
  if (!can_map) return nullptr;
  EXPECT_EQ(physical_address & 0xc0000fff, 0);
  const std::span memory = memory_from(physical_address | 0xc0000000);
  EXPECT_GE(memory.size(), bytes);
  ++mappings;
  return const_cast<std::byte*>(memory.data());
}

void FakePi::unmap(std::byte* /*data*/, std::uint32_t /*bytes*/) noexcept { --mappings; }

std::string FakePi::history() {
  writer_.reset();
  std::string letters;
  for (char letter = 0; ::read(reader_.get(), &letter, 1) == 1;) letters += letter;
  return letters;
}

}  // namespace lanefuse::test
