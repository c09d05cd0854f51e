#include "runtime/disk_cache.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <vector>

#include <fmt/core.h>
#include <lanefuse/error.hpp>

#include "support/atomic_file.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/settings.hpp"

namespace lanefuse::runtime {

namespace {

namespace fs = std::filesystem;
using Clock = fs::file_time_type::clock;

constexpr std::size_t key_digits = 32;
constexpr std::string_view suffix = ".kernel";
constexpr std::int64_t disk_block = 4096;
constexpr std::chrono::hours temporary_lifetime{1};
/// The folder is scanned about this many times while its capacity is written.
constexpr int scans_per_capacity = 16;

/// An entry's first line. With the key in it, a file under the wrong name is damaged too.
std::string header(Digest key, std::string_view binary) {
  return fmt::format("lanefuse kernel {} {}\n", key.hex(), digest(binary).hex());
}

/// An entry or one of its temporaries. The folder may hold a user's other files.
bool is_ours(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == key_digits &&
         name.substr(key_digits).starts_with(suffix);
}

struct Entry {
  fs::file_time_type used;
  std::int64_t bytes;
  fs::path path;
};

/// Others may add and remove files meanwhile, so errors are ignored.
std::vector<Entry> list_files(const std::string& directory) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(directory, error), end; file != end; file.increment(error)) {
    if (!is_ours(file->path().filename().native())) continue;
    const auto bytes = static_cast<std::int64_t>(file->file_size(error));
    if (error) continue;
    entries.push_back({file->last_write_time(error), round_up(bytes, disk_block), file->path()});
  }
  return entries;
}

}  // namespace

std::string DiskCache::path_of(Digest key) const {
  return fmt::format("{}/{}{}", directory_, key.hex(), suffix);
}

std::optional<std::string> DiskCache::read(Digest key) const {
  if (directory_.empty()) return std::nullopt;
  const std::string path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size > static_cast<std::uintmax_t>(capacity_)) return std::nullopt;

  std::string contents(size, '\0');
  std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents));
  std::string binary = contents.substr(contents.find('\n') + 1);
  if (!contents.starts_with(header(key, binary))) return std::nullopt;
  fs::last_write_time(path, Clock::now(), error);
  return binary;
}

void DiskCache::write(Digest key, std::string_view binary) const {
  if (directory_.empty()) return;
  std::error_code error;
  // Entries are code that this user will run.
  if (fs::create_directories(directory_, error)) {
    fs::permissions(directory_, fs::perms::owner_all, error);
  }
  try {
    AtomicFile file(path_of(key));
    file.write(header(key, binary));
    file.write(binary);
    file.commit(AtomicFile::Durability::Buffered);
  } catch (const IoError& failure) {
    if (settings::debug(DebugLevel::Compilations)) {
      fmt::print(stderr, "lanefuse: kernel not cached: {}\n", failure.what());
    }
    return;
  }
  // The key serves as a random number, so short-lived processes share the chore without a counter.
  const auto draw = static_cast<std::int64_t>(key.low % (capacity_ / scans_per_capacity));
  if (draw < round_up(std::ssize(binary) + 1, disk_block)) evict();
}

void DiskCache::evict() const {
  std::vector<Entry> entries = list_files(directory_);
  std::ranges::sort(entries, std::greater(), &Entry::used);
  const fs::file_time_type abandoned = Clock::now() - temporary_lifetime;
  std::int64_t total = 0;
  for (const Entry& entry : entries) {
    const bool temporary = entry.path.extension() != suffix;
    if (!temporary) total += entry.bytes;
    std::error_code ignored;
    if (temporary ? entry.used < abandoned : total > capacity_) fs::remove(entry.path, ignored);
  }
}

CacheInfo DiskCache::info() const {
  CacheInfo info = {.directory = directory_, .capacity_bytes = capacity_};
  for (const Entry& entry : list_files(directory_)) {
    info.kernels += entry.path.extension() == suffix ? 1 : 0;
    info.bytes += entry.bytes;
  }
  return info;
}

void DiskCache::clear() const {
  for (const Entry& entry : list_files(directory_)) {
    std::error_code error;
    fs::remove(entry.path, error);
    if (error) fail<IoError>("cannot remove {}: {}", entry.path.string(), error.message());
  }
}

}  // namespace lanefuse::runtime
