import Model

/// Tells bytes that are no text, by their start.
enum Binary {
  /// Enough to hold any signature.
  static let signatureLength: Int = 512

  private static let signatures: [(bytes: [UInt8], offset: Int, name: String)] =
    [
      ([0x50, 0x4b, 3, 4], 0, "a zip archive or an Excel workbook"),
      ([0x50, 0x4b, 5, 6], 0, "an empty zip archive"),
      ([0xd0, 0xcf, 0x11, 0xe0], 0, "an Excel workbook"), (Array("%PDF-".utf8), 0, "a PDF"),
      (Array("PAR1\u{15}".utf8), 0, "a Parquet file"), (Array("ARROW1\0".utf8), 0, "an Arrow file"),
      (Array("Obj\u{1}".utf8), 0, "an Avro file"), (Array("SQLite format 3\0".utf8), 0, "a SQLite database"),
      (Array("ustar\0".utf8), 257, "a tar archive"), (Array("ustar  \0".utf8), 257, "a tar archive"),
      ([0x37, 0x7a, 0xbc, 0xaf, 0x27, 0x1c], 0, "a 7z archive"),
      (Array("Rar!\u{1a}\u{7}".utf8), 0, "a RAR archive"),
      ([0x1f, 0x8b], 0, "compressed with gzip"), ([0x1f, 0x9d], 0, "compressed with compress"),
      ([0x28, 0xb5, 0x2f, 0xfd], 0, "compressed with zstd"),
      ([0x04, 0x22, 0x4d, 0x18], 0, "compressed with lz4"),
      ([0xfd, 0x37, 0x7a, 0x58, 0x5a], 0, "compressed with xz"),
      ([0x89, 0x50, 0x4e, 0x47], 0, "an image"), ([0xff, 0xd8, 0xff], 0, "an image"),
    ] + bzip2Signatures.map { ($0, 0, "compressed with bzip2") }

  /// Its level, and then a block or, if it is empty, its end.
  static let bzip2Signatures: [[UInt8]] = (1...9).flatMap { level in
    [Array("1AY&SY".utf8), [0x17, 0x72, 0x45, 0x38, 0x50, 0x90]].map { Array("BZh\(level)".utf8) + $0 }
  }

  /// Such as "a tar archive", for a format that has a signature.
  static func format(of start: [UInt8]) -> String? {
    signatures.first { start.dropFirst($0.offset).starts(with: $0.bytes) }?.name
  }

  /// Whether text that has been decoded has more control characters than any writer would put there.
  /// Real text may have many of a few kinds: NULs as padding, or a separator such as U+0001.
  static func isNoise(_ text: [UInt8]) -> Bool {
    let layout: UInt32 = 0b11111 << 9 | 1 << 27
    var seen: UInt32 = 0
    var controls: Int = 0
    var zeros: Int = 0
    var beyondASCII: Int = 0
    for byte in text {
      if byte >= 128 { beyondASCII += 1 }
      guard byte < 32, layout & (1 << UInt32(byte)) == 0 else { continue }
      seen |= 1 << UInt32(byte)
      controls += 1
      if byte == 0 { zeros += 1 }
    }
    // A short run of noise has room for few kinds.
    let fewestKinds: Int = beyondASCII * 4 > text.count || zeros * 4 > text.count ? 3 : 6
    return zeros * 3 > text.count * 2 || (seen.nonzeroBitCount >= fewestKinds && controls * 50 > text.count)
  }
}
