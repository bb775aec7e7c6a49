import Bytes
import Model

/// The start of a file, and the kind that it shows.
struct FileSample {
  private(set) var kind: FileKind = .binary

  /// The name of a binary format that has a signature.
  let format: String?

  /// Whether this is all of the file, as it would be of an error message.
  let isWhole: Bool
  let opening: Opening

  private static let length: Int = 4096
  private static let delimiters: [UInt8] = Array(",;\t|".utf8)

  init(of body: any ByteStore, mediaType: String?) throws {
    let start: [UInt8] = try body.prefix(FileSample.length)
    format = Binary.format(of: start)
    isWhole = body.size <= FileSample.length
    let narrowed: [UInt8]? = FileSample.narrowing(start)
    opening = Opening(
      bytes: Array((narrowed ?? start).trimmingPrefix([0xef, 0xbb, 0xbf]).drop(while: \.isSpace)))
    if format == nil, narrowed != nil || !Binary.isNoise(start) { kind = kindOfText(mediaType: mediaType) }
  }

  /// The first two, and then the rest in one piece.
  var lines: [ArraySlice<UInt8>] { opening.bytes.split(maxSplits: 2) { $0 == 10 || $0 == 13 } }
  var hasDelimiter: Bool { opening.bytes.contains(where: FileSample.delimiters.contains) }
  var hasTightDelimiter: Bool { FileSample.hasTightDelimiter(opening.bytes[...]) }

  var description: String {
    switch kind {
    case .binary: format ?? "binary"
    case .page: "an HTML page (\(opening.excerpt))"
    case .json: "JSON (\(opening.excerpt))"
    case .xml: "XML (\(opening.excerpt))"
    case .table, .sentence, .text: "text (\(opening.excerpt))"
    }
  }

  /// Whether a real file with a name of that kind could start so.
  func suits(_ named: FileKind) -> Bool {
    switch named {
    case .binary: kind == .binary
    case .table: kind == .table || kind == .text
    // JSON with comments, a bare value, or a long list of numbers.
    case .json: kind == .json || starts(with: isWhole ? "/" : "/[{") || JSON(parsing: opening.bytes) != nil
    case .xml: kind != .page && starts(with: "<")
    case .page, .sentence, .text: kind == named
    }
  }

  private func starts(with choices: String) -> Bool { opening.bytes.first.map(choices.utf8.contains) == true }

  private func kindOfText(mediaType: String?) -> FileKind {
    if opening.isHTML(mediaType: mediaType) { return .page }
    // Some tables' headings are written `<DATE>` or `[id]`.
    if starts(with: "<"),
      ["<?xml", "</", "/>"].contains(where: { opening.bytes.firstRange(of: $0.utf8) != nil })
    {
      return .xml
    }
    if opening.isPlainlyJSON || (starts(with: "[") && JSON(parsing: opening.bytes) != nil) { return .json }
    let lines: [ArraySlice<UInt8>] = lines
    guard lines.count > 1 else {
      return isWhole && lines.contains(where: FileSample.isProse) ? .sentence : .text
    }
    let hasColumns: Bool = FileSample.delimiters.contains { delimiter in
      lines[0].contains(delimiter) && lines[0].count { $0 == delimiter } == lines[1].count { $0 == delimiter }
    }
    return hasColumns ? .table : .text
  }

  private static func isProse(_ line: ArraySlice<UInt8>) -> Bool {
    line.split(separator: 32).count { $0.contains(where: \.isLetter) } > 1 && !hasTightDelimiter(line)
  }

  /// Prose has a space after a comma.
  private static func hasTightDelimiter(_ text: ArraySlice<UInt8>) -> Bool {
    zip(text, text.dropFirst()).contains { delimiters.contains($0) && !$1.isSpace }
  }

  /// UTF-16 or UTF-32 without its mark and zeros, which leaves its ASCII as it is. Nil for anything else.
  private static func narrowing(_ start: [UInt8]) -> [UInt8]? {
    let isMarked: Bool = [[0xff, 0xfe], [0xfe, 0xff], [0, 0, 0xfe, 0xff]].contains { start.starts(with: $0) }
    let zeros: [Bool] = start.prefix(8).map { $0 == 0 }
    let alternates: Bool = zeros.count == 8 && zip(zeros, zeros.dropFirst()).allSatisfy { $0 != $1 }
    guard isMarked || alternates else { return nil }
    let narrow: [UInt8] = Array(start.filter { $0 != 0 }.dropFirst(isMarked ? 2 : 0))
    return isMarked || !Binary.isNoise(narrow) ? narrow : nil
  }
}
