#include "support/atomic_file.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fail.hpp"

namespace lanefuse {

namespace {

/// Renaming onto a symbolic link would replace the link instead of its target.
std::string follow_links(const std::string& path) {
  char* resolved = realpath(path.c_str(), nullptr);
  std::string result = resolved != nullptr ? resolved : path;
  std::free(resolved);
  return result;
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) : path_(follow_links(path)) {
  struct stat existing{};
  const bool replaces = stat(path_.c_str(), &existing) == 0;
  if (replaces && !S_ISREG(existing.st_mode)) {
    throw IoError(fmt::format("cannot write {}: it is not a regular file", path),
                  S_ISDIR(existing.st_mode) ? std::make_error_code(std::errc::is_a_directory)
                                            : std::error_code());
  }
  // A rename asks only the folder, and would replace a file that its owner has protected.
  if (replaces && faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) fail_with_errno();
  static std::atomic<unsigned> serial = 0;
  do {
    temporary_ = fmt::format("{}.{}-{}.tmp", path_, getpid(), serial++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with_errno();
  if (replaces) fchmod(descriptor_, existing.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::overwrite(std::int64_t offset, std::string_view bytes) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) fail_with_errno();
  write(bytes);
  if (lseek(descriptor_, 0, SEEK_END) < 0) fail_with_errno();
}

void AtomicFile::commit(Durability durability) {
  if (durability == Durability::Synced && fsync(descriptor_) != 0) fail_with_errno();
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
}

void AtomicFile::fail_with_errno() const {
  const std::error_code code(errno, std::generic_category());
  throw IoError(fmt::format("cannot write {}: {}", path_, code.message()), code);
}

}  // namespace lanefuse
