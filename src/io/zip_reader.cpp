#include "io/zip_reader.hpp"

#include <cstring>
#include <limits>

#include <zlib.h>

#include "io/formats.hpp"
#include "io/signatures.hpp"
#include "support/interruption.hpp"

namespace lanefuse::io::zip {

namespace {

[[noreturn]] void damaged(std::string_view how) { fail<IoError>("it is damaged: {}", how); }

std::string_view take_bytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) damaged("a record of its directory is cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

template <class Record>
Record take(std::string_view& rest) {
  Record record;
  take_bytes(rest, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

template <class Record>
bool has_signature(const Record& record) {
  return record.signature == Record().signature;
}

Member take_member(std::string_view& directory) {
  const auto entry = take<DirectoryEntry>(directory);
  if (!has_signature(entry)) damaged("an entry of its directory has no signature");
  Member member = {.name = std::string(take_bytes(directory, entry.description.name_bytes)),
                   .method = entry.description.method,
                   .is_encrypted = (entry.description.flags & Description::encrypted) != 0,
                   .crc = entry.description.crc,
                   .bytes = entry.description.bytes,
                   .packed_bytes = entry.description.packed_bytes,
                   .offset = entry.offset};
  std::string_view extras = take_bytes(directory, entry.description.extra_bytes);
  while (extras.size() >= sizeof(ExtraField)) {
    const auto field = take<ExtraField>(extras);
    std::string_view contents = take_bytes(extras, field.bytes);
    if (field.kind != ExtraField::zip64) continue;
    for (std::uint64_t* value : {&member.bytes, &member.packed_bytes, &member.offset}) {
      if (*value == in_zip64) *value = take<std::uint64_t>(contents);
    }
  }
  take_bytes(directory, entry.comment_bytes);
  return member;
}

/// A member's contents, from a file that stands at its data.
class Contents : public std::streambuf {
 public:
  Contents(std::istream& file, const Member& member)
      : file_(file), member_(member), packed_left_(member.packed_bytes) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents() override { inflateEnd(&stream_); }

  void check_to_the_end() {
    while (underflow() != traits_type::eof()) {
    }
    if (given_ != member_.bytes) damaged("its length is not the one recorded");
    if (crc_ != member_.crc) damaged("its CRC does not match");
  }

 protected:
  int_type underflow() override {
    check_interruption();
    const std::size_t count = member_.method == Method::Stored ? fetch(plain_) : inflate_some();
    given_ += count;
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(plain_.data()), count);
    setg(plain_.data(), plain_.data(), plain_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(plain_.front());
  }

 private:
  static constexpr std::size_t piece_bytes = 64 << 10;

  std::size_t fetch(std::vector<char>& piece) {
    const std::size_t count = std::min<std::uint64_t>(piece.size(), packed_left_);
    if (!file_.read(piece.data(), count)) fail<IoError>("it could not be read to its end");
    packed_left_ -= count;
    return count;
  }

  std::size_t inflate_some() {
    stream_.next_out = reinterpret_cast<Bytef*>(plain_.data());
    stream_.avail_out = plain_.size();
    while (stream_.avail_out == plain_.size() && !has_ended_) {
      if (stream_.avail_in == 0) {
        stream_.avail_in = fetch(packed_);
        stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      has_ended_ = status == Z_STREAM_END;
      if (status != Z_OK && !has_ended_) {
        damaged(stream_.msg != nullptr ? stream_.msg : "its compressed data end too soon");
      }
    }
    return plain_.size() - stream_.avail_out;
  }

  std::istream& file_;
  const Member& member_;
  std::uint64_t packed_left_;
  std::uint64_t given_ = 0;
  uLong crc_ = 0;
  z_stream stream_{};
  bool has_ended_ = false;
  std::vector<char> packed_ = std::vector<char>(piece_bytes);
  std::vector<char> plain_ = std::vector<char>(piece_bytes);
};

}  // namespace

Reader::Reader(const std::filesystem::path& path) : file_(open_for_reading(path)) {
  if (!file_.seekg(0, std::ios::end)) fail<IoError>("an archive cannot be read from a pipe");
  file_bytes_ = file_.tellg();
  const Zip64End end = find_end();
  if (end.disk != 0) fail<IoError>("it is one part of a split archive");
  const std::string directory = bytes_at(end.directory_offset, end.directory_bytes);
  for (std::string_view rest = directory; !rest.empty();) members_.push_back(take_member(rest));
  if (members_.size() != end.members) damaged("its directory has the wrong number of entries");
  // No CRC covers a name, so a damaged one would otherwise pass for another member.
  for (const Member& member : members_) data_offset(member);
}

void Reader::read(const Member& member, FunctionRef<void(std::istream&)> use) {
  if (member.is_encrypted) fail<IoError>("it is encrypted");
  if (member.method != Method::Stored && member.method != Method::Deflated) {
    fail<IoError>("it is compressed by zip's method {}; only stored and deflated members load",
                  static_cast<int>(member.method));
  }
  const std::uint64_t expansion = member.method == Method::Stored ? 1 : best_deflate_ratio;
  if (member.bytes > member.packed_bytes * expansion) {
    damaged(fmt::format("{} bytes cannot unpack to {}", member.packed_bytes, member.bytes));
  }
  file_.seekg(data_offset(member));
  Contents contents(file_, member);
  std::istream in(&contents);
  in.exceptions(std::ios::badbit);
  use(in);
  contents.check_to_the_end();
}

std::string Reader::bytes_at(std::uint64_t offset, std::uint64_t count) {
  if (offset > file_bytes_ || count > file_bytes_ - offset) damaged("a record lies beyond its end");
  std::string bytes(count, '\0');
  if (!file_.seekg(offset).read(bytes.data(), count)) {
    fail<IoError>("it could not be read at byte {}", offset);
  }
  return bytes;
}

template <class Record>
Record Reader::record_at(std::uint64_t offset) {
  const std::string bytes = bytes_at(offset, sizeof(Record));
  std::string_view rest = bytes;
  return take<Record>(rest);
}

Zip64End Reader::find_end() {
  if (file_bytes_ == 0) fail<IoError>("it is empty");
  const std::string start = bytes_at(0, std::min<std::uint64_t>(file_bytes_, 6));
  if (!start.starts_with("PK")) {
    refuse_by_signature(start);
    fail<IoError>("it is not a .npz file; write one with numpy.savez");
  }

  constexpr std::uint64_t longest = sizeof(End) + std::numeric_limits<std::uint16_t>::max();
  const std::uint64_t tail = file_bytes_ - std::min(file_bytes_, longest);
  const std::size_t found = bytes_at(tail, file_bytes_ - tail).rfind("PK\5\6");
  const std::uint64_t at = tail + found;
  if (found == std::string::npos || file_bytes_ - at < sizeof(End)) {
    fail<IoError>("it is cut short: the directory that ends a zip archive is missing");
  }
  if (at >= sizeof(Zip64Locator)) {
    const auto locator = record_at<Zip64Locator>(at - sizeof(Zip64Locator));
    if (has_signature(locator)) {
      const auto end = record_at<Zip64End>(locator.offset);
      if (!has_signature(end)) damaged("its zip64 record is not where it should be");
      return end;
    }
  }
  const auto end = record_at<End>(at);
  return {.disk = end.disk,
          .members = end.members,
          .directory_bytes = end.directory_bytes,
          .directory_offset = end.directory_offset};
}

std::uint64_t Reader::data_offset(const Member& member) {
  const auto header = record_at<LocalHeader>(member.offset);
  const std::uint64_t name = member.offset + sizeof header;
  if (!has_signature(header) || bytes_at(name, header.description.name_bytes) != member.name) {
    damaged("a member's header does not match the directory");
  }
  const std::uint64_t data = name + header.description.name_bytes + header.description.extra_bytes;
  if (data > file_bytes_ || member.packed_bytes > file_bytes_ - data) {
    damaged("a member runs beyond its end");
  }
  return data;
}

}  // namespace lanefuse::io::zip
