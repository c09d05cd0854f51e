#pragma once

// What the reader and the writer of zip archives share. Records are little-endian and unpadded.

#include <cstdint>
#include <string>

namespace lanefuse::io::zip {

enum class Method : std::uint16_t { Stored = 0, Deflated = 8 };

struct Member {
  std::string name;
  Method method = Method::Stored;
  bool is_encrypted = false;
  std::uint32_t crc = 0;
  std::uint64_t bytes = 0;
  std::uint64_t packed_bytes = 0;
  /// Of its local header.
  std::uint64_t offset = 0;
};

/// In a field of 32 bits, says that the value is in a zip64 record.
inline constexpr std::uint32_t in_zip64 = 0xffffffff;
inline constexpr std::uint16_t zip64_version = 45;

#pragma pack(push, 1)

/// Stands in both of a member's headers.
struct Description {
  static constexpr std::uint16_t encrypted = 1;
  static constexpr std::uint16_t utf8_name = 1 << 11;

  std::uint16_t version_needed = zip64_version;
  std::uint16_t flags = utf8_name;
  Method method = Method::Stored;
  std::uint16_t time = 0;
  /// The format's first day, so that equal arrays give equal files.
  std::uint16_t date = (1 << 5) | 1;
  std::uint32_t crc = 0;
  std::uint32_t packed_bytes = in_zip64;
  std::uint32_t bytes = in_zip64;
  std::uint16_t name_bytes = 0;
  std::uint16_t extra_bytes = 0;
};

/// Followed by the name, the extra fields and the data.
struct LocalHeader {
  std::uint32_t signature = 0x04034b50;
  Description description;
};

/// Followed by the name, the extra fields and a comment.
struct DirectoryEntry {
  std::uint32_t signature = 0x02014b50;
  std::uint16_t version = zip64_version;
  Description description;
  std::uint16_t comment_bytes = 0;
  std::uint16_t disk = 0;
  std::uint16_t internal_attributes = 0;
  std::uint32_t external_attributes = 0;
  std::uint32_t offset = in_zip64;
};

/// A zip64 field holds those of `bytes`, `packed_bytes` and `offset` that are `in_zip64`.
struct ExtraField {
  static constexpr std::uint16_t zip64 = 1;

  std::uint16_t kind = zip64;
  std::uint16_t bytes = 0;
};

struct Zip64End {
  std::uint32_t signature = 0x06064b50;
  std::uint64_t following_bytes = 44;
  std::uint16_t version = zip64_version;
  std::uint16_t version_needed = zip64_version;
  std::uint32_t disk = 0;
  std::uint32_t directory_disk = 0;
  std::uint64_t members_on_disk = 0;
  std::uint64_t members = 0;
  std::uint64_t directory_bytes = 0;
  std::uint64_t directory_offset = 0;
};

/// Stands just before `End`, if there is a `Zip64End`.
struct Zip64Locator {
  std::uint32_t signature = 0x07064b50;
  std::uint32_t disk = 0;
  std::uint64_t offset = 0;
  std::uint32_t disks = 1;
};

/// Only a comment follows it.
struct End {
  std::uint32_t signature = 0x06054b50;
  std::uint16_t disk = 0;
  std::uint16_t directory_disk = 0;
  std::uint16_t members_on_disk = 0xffff;
  std::uint16_t members = 0xffff;
  std::uint32_t directory_bytes = in_zip64;
  std::uint32_t directory_offset = in_zip64;
  std::uint16_t comment_bytes = 0;
};

#pragma pack(pop)

}  // namespace lanefuse::io::zip
