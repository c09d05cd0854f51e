#include "io/zip_writer.hpp"

#include "io/deflater.hpp"

namespace lanefuse::io::zip {

namespace {

template <class Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

template <class Header>
std::string header_of(const Member& member, std::initializer_list<std::uint64_t> wide_values) {
  std::string extra =
      bytes_of(ExtraField{.bytes = static_cast<std::uint16_t>(8 * wide_values.size())});
  for (const std::uint64_t value : wide_values) extra += bytes_of(value);
  const Description description = {.method = member.method,
                                   .crc = member.crc,
                                   .name_bytes = static_cast<std::uint16_t>(member.name.size()),
                                   .extra_bytes = static_cast<std::uint16_t>(extra.size())};
  return bytes_of(Header{.description = description}) + member.name + extra;
}

std::string local_header(const Member& member) {
  return header_of<LocalHeader>(member, {member.bytes, member.packed_bytes});
}

}  // namespace

void Writer::add(const std::string& name, Method method, FunctionRef<void(Sink)> fill) {
  Member member = {.name = name, .method = method, .offset = written_};
  append(local_header(member));
  const auto store = [&](std::string_view packed) {
    member.packed_bytes += packed.size();
    append(packed);
  };
  Deflater deflater(-MAX_WBITS);
  fill([&](std::string_view plain) {
    member.bytes += plain.size();
    member.crc = crc32_z(member.crc, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
    method == Method::Stored ? store(plain) : deflater.feed(plain, Z_NO_FLUSH, store);
  });
  if (method == Method::Deflated) deflater.feed({}, Z_FINISH, store);
  file_.overwrite(member.offset, local_header(member));
  members_.push_back(std::move(member));
}

void Writer::commit() {
  // NumPy knows an empty archive only by a plain end record at its start.
  if (members_.empty()) {
    append(bytes_of(
        End{.members_on_disk = 0, .members = 0, .directory_bytes = 0, .directory_offset = 0}));
  } else {
    const std::uint64_t directory = written_;
    for (const Member& member : members_) {
      append(header_of<DirectoryEntry>(member, {member.bytes, member.packed_bytes, member.offset}));
    }
    append(bytes_of(Zip64End{.members_on_disk = members_.size(),
                             .members = members_.size(),
                             .directory_bytes = written_ - directory,
                             .directory_offset = directory}) +
           bytes_of(Zip64Locator{.offset = written_}) + bytes_of(End()));
  }
  file_.commit(AtomicFile::Durability::Synced);
}

void Writer::append(std::string_view bytes) {
  file_.write(bytes);
  written_ += bytes.size();
}

}  // namespace lanefuse::io::zip
