import Bytes
import Model
import OS

/// A body whose encoding is settled, and which can be read as UTF-8 as often as needed.
struct PayloadText {
  private enum Encoding {
    case utf8
    case western(keepsUTF8: Bool)
    case named(String)
  }

  private let body: any ByteStore
  private let encoding: Encoding
  private let start: Int
  let stop: StopSignal
  private(set) var warning: Warning?

  /// UTF-32's marks come first, since one begins like UTF-16's.
  private static let byteOrderMarks: [(bytes: [UInt8], encoding: String)] = [
    ([0xff, 0xfe, 0, 0], "UTF-32LE"), ([0, 0, 0xfe, 0xff], "UTF-32BE"), ([0xff, 0xfe], "UTF-16LE"),
    ([0xfe, 0xff], "UTF-16BE"), ([0xef, 0xbb, 0xbf], "UTF-8"),
  ]

  /// A byte order mark counts most, then the user's word, then the source's.
  init(_ body: any ByteStore, encoding chosen: String?, charset: String?, stop: StopSignal) throws {
    self.body = body
    self.stop = stop
    let first: [UInt8] = try body.prefix(4)
    let mark = PayloadText.byteOrderMarks.first { first.starts(with: $0.bytes) }
    start = mark?.bytes.count ?? 0
    // A label that means nothing, such as "binary", is as good as none.
    let name: String? = (mark?.encoding ?? chosen ?? PayloadText.unmarkedUTF16(first) ?? charset).flatMap(
      Encodings.name)
    if let name, name != Encodings.utf8, name != Encodings.western || chosen != nil {
      encoding = name == Encodings.western ? .western(keepsUTF8: false) : .named(name)
      return
    }
    // Servers label UTF-8 as Latin-1 by default.
    guard let stray: Int = try PayloadText.firstStrayByte(in: body, until: stop) else {
      encoding = .utf8
      return
    }
    guard name != Encodings.utf8 else {
      throw FormatError(
        "the text is said to be UTF-8, but byte \((stray + 1).grouped) is not",
        hint: "set `encoding` to what it really is, such as windows-1252")
    }
    encoding = .western(keepsUTF8: true)
    guard name == nil else { return }
    warning = Warning(
      "byte \((stray + 1).grouped) is not UTF-8, so such bytes were read as Windows-1252; set `encoding` to confirm or change that",
      topic: "encoding")
  }

  /// From that byte of the UTF-8 on.
  func window(size: Int = TextWindow.usualSize, from offset: Int = 0) throws -> TextWindow {
    let size: Int = min(size, body.size + 16)
    if case .utf8 = encoding {
      return try TextWindow(VerbatimText(body: body, offset: start + offset), size: size, stop: stop)
    }
    let window = try TextWindow(source(), size: size, stop: stop)
    while window.offset < offset, !window.text.isEmpty {
      _ = try window.refill(keepingFrom: window.start + min(offset - window.offset, window.text.count))
    }
    return window
  }

  /// For a text that is known to be small. In UTF-8 it can take three times its bytes.
  func whole() throws -> TextWindow { try TextWindow(source(), size: body.size * 3 + 16, stop: stop) }

  /// The first few thousand bytes, less the white space before them.
  func opening() throws -> [UInt8] {
    let window: TextWindow = try window(size: 4096)
    while !window.isLast, window.text.allSatisfy(\.isSpace) { _ = try window.refill(keepingFrom: window.end) }
    if !window.isLast, let first: Int = window.text.firstIndex(where: { !$0.isSpace }), first > 0 {
      _ = try window.refill(keepingFrom: window.start + first)
    }
    return Array(window.text.drop(while: \.isSpace))
  }

  private func source() throws(FormatError) -> any TextSource {
    switch encoding {
    case .utf8: VerbatimText(body: body, offset: start)
    case .western(let keepsUTF8): WesternText(body: body, offset: start, keepsUTF8: keepsUTF8)
    case .named(let name): try ConvertedText(body, from: start, encoding: name)
    }
  }

  private static func firstStrayByte(in body: any ByteStore, until stop: StopSignal) throws -> Int? {
    let buffer: UnsafeMutableBufferPointer<UInt8> = .allocate(capacity: min(Spool.chunkSize, body.size + 8))
    defer { buffer.deallocate() }
    var offset: Int = 0
    while case let count = try body.fill(UnsafeMutableRawBufferPointer(buffer), from: offset), count > 0 {
      try stop.check()
      let chunk = UnsafeBufferPointer(rebasing: buffer[..<count])
      do throws(UTF8.ValidationError) {
        _ = try UTF8Span(validating: chunk.span)
        offset += count
      } catch {
        // A character that the chunk's end cuts is whole at the start of the next.
        guard count == buffer.count, error.byteOffsets.lowerBound >= count - 3 else {
          return offset + error.byteOffsets.lowerBound
        }
        offset += error.byteOffsets.lowerBound
      }
    }
    return nil
  }

  /// Text starts with ASCII characters as a rule, so in UTF-16 every other byte is zero.
  private static func unmarkedUTF16(_ first: [UInt8]) -> String? {
    [[false, true, false, true]: "UTF-16LE", [true, false, true, false]: "UTF-16BE"][first.map { $0 == 0 }]
  }
}
