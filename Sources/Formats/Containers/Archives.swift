import Bytes
import CArchive
import OS

package enum ZipContainer: Container {
  package static func claims(_ start: [UInt8]) -> Bool {
    [[3, 4], [5, 6], [7, 8]].contains { start.starts(with: [0x50, 0x4b] + $0) }
  }

  /// Only by its directory, which is at its end: read from its start, a cut zip can pass for whole.
  package static func forEachMember(
    of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void
  ) throws {
    try ArchiveReader(
      body, called: "zip archive", enabling: [archive_read_support_format_zip_seekable], stop: stop
    )
    .forEachMember(take)
  }
}

package enum SevenZipContainer: Container {
  package static let isSolid: Bool = true

  package static func claims(_ start: [UInt8]) -> Bool {
    start.starts(with: [0x37, 0x7a, 0xbc, 0xaf, 0x27, 0x1c])
  }

  package static func forEachMember(
    of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void
  ) throws {
    try ArchiveReader(body, called: "7z archive", enabling: [archive_read_support_format_7zip], stop: stop)
      .forEachMember(take)
  }
}

package enum TarContainer: Container {
  private static let blockSize: Int = 512

  package static func claims(_ start: [UInt8]) -> Bool {
    ["ustar\0", "ustar  \0"].contains { start.dropFirst(257).starts(with: $0.utf8) }
  }

  /// libarchive takes the end of the bytes, or any block of zeros, for the end of the archive.
  package static func forEachMember(
    of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void
  ) throws {
    let reader = try ArchiveReader(
      body, called: "tar archive", enabling: [archive_read_support_format_tar], stop: stop)
    try reader.forEachMember(take)
    guard case let end = reader.headerOffset, end <= body.size - blockSize else {
      throw reader.damage("it has no closing blocks")
    }
    try ByteRange(of: body, range: end..<body.size).forEachChunk(until: stop) { bytes in
      guard bytes.allSatisfy({ $0 == 0 }) else { throw reader.damage("more follows its closing blocks") }
    }
  }
}

/// xz, bzip2 and zstd.
package enum CompressionContainer: Container {
  private typealias Kind = (name: String, starts: [[UInt8]], enable: ArchiveReader.Support)

  private static var kinds: [Kind] {
    [
      ("xz", [[0xfd, 0x37, 0x7a, 0x58, 0x5a, 0]], archive_read_support_filter_xz),
      ("bzip2", Binary.bzip2Signatures, archive_read_support_filter_bzip2),
      // pzstd begins with a frame that is to be skipped.
      ("zstd", [[0x28, 0xb5, 0x2f, 0xfd], [0x50, 0x2a, 0x4d, 0x18]], archive_read_support_filter_zstd),
    ]
  }

  package static func claims(_ start: [UInt8]) -> Bool { kind(of: start) != nil }

  package static func forEachMember(
    of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void
  ) throws {
    guard let kind: Kind = kind(of: try body.prefix(Binary.signatureLength)) else { return }
    let reader = try ArchiveReader(
      body, called: "\(kind.name) data",
      enabling: [kind.enable, archive_read_support_format_raw, archive_read_support_format_empty], stop: stop)
    try reader.forEachMember { member in
      try take(
        Member(name: nil) { take in
          try member.read(take)
          // Of several streams in a row, one with a damaged start is taken for the end.
          guard reader.consumedSize == body.size else { throw reader.damage("more follows its end") }
        })
    }
  }

  private static func kind(of start: [UInt8]) -> Kind? {
    kinds.first { $0.starts.contains(where: start.starts) }
  }
}
