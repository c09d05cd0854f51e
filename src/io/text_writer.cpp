#include "io/text_writer.hpp"

#include "io/text_file.hpp"
#include "support/interruption.hpp"

namespace lanefuse::io {

TextWriter::TextWriter(const std::filesystem::path& path) : file_(path.string()) {
  if (same_but_for_case(path.extension().string(), ".gz")) compress_ = gzip_into(file_);
}

void TextWriter::commit() {
  flush(true);
  file_.commit(AtomicFile::Durability::Synced);
}

void TextWriter::flush(bool is_last) {
  check_interruption();
  const std::string_view piece(pending_.data(), pending_.size());
  compress_ ? compress_(piece, is_last) : file_.write(piece);
  pending_.clear();
}

}  // namespace lanefuse::io
