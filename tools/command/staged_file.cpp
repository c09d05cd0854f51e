#include "staged_file.hpp"

#include <cerrno>
#include <cstdlib>

#include <fmt/core.h>
#include <lanefuse/error.hpp>
#include <unistd.h>

namespace command {

namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& name, std::string_view cause) {
  throw lanefuse::IoError(fmt::format("cannot write {}: {}", name.string(), cause));
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

StagedFile::StagedFile(const fs::path& name) : name_(name) {
  std::error_code error;
  destination_ = fs::weakly_canonical(fs::absolute(name), error);
  if (error) cannot_write(name, error.message());
  if (fs::exists(destination_)) {
    if (!fs::is_regular_file(destination_)) cannot_write(name, "it is not a regular file");
    if (access(destination_.c_str(), W_OK) != 0) cannot_write(name, last_error());
  }
  // Beside the destination, since a rename cannot leave its file system.
  std::string folder = destination_.parent_path() / ".lanefuse-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) cannot_write(name, last_error());
  staged_ = folder / name.filename();
}

StagedFile::~StagedFile() {
  std::error_code ignored;
  fs::remove_all(staged_.parent_path(), ignored);
}

void StagedFile::commit() const {
  std::error_code error;
  const fs::file_status replaced = fs::status(destination_, error);
  if (fs::exists(replaced)) fs::permissions(staged_, replaced.permissions(), error);
  fs::rename(staged_, destination_, error);
  if (error) cannot_write(name_, error.message());
}

}  // namespace command
