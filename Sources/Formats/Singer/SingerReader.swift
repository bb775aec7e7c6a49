import Glibc
import Model

/// Reads a tap's output as it arrives, one message a line. A record goes straight into its tables' staged rows.
package final class SingerReader {
  /// The members of a message, as they stand in its line.
  private struct Envelope {
    var type: JSONScanner.Token?
    var stream: JSONScanner.Token?
    var version: JSONScanner.Token?
    var value: JSONScanner.Token?

    /// Where the record begins.
    var record: JSONScanner?
    var isStaged: Bool = false
  }

  /// Of the last message, if that was a record.
  private struct Current {
    var written: [UInt8] = []
    var stream: String = ""
    var stagings: [RecordStaging] = []
    var isOpen: Bool = false
    var version: [UInt8]?
  }

  private let receiver: any SingerReceiver
  private var buffer: ByteBuffer = ByteBuffer()
  private var current: Current = Current()
  private var line: Int = 0

  /// The bytes of the lines that were read without a fault. While a message is handed over, without its own.
  package private(set) var size: Int = 0

  /// Of the line that is being read, with its end.
  package private(set) var lineSize: Int = 0
  package private(set) var recordCount: Int = 0

  package init(for receiver: any SingerReceiver) { self.receiver = receiver }

  package func add(_ chunk: UnsafeRawBufferPointer) throws {
    var searched: Int = buffer.count
    buffer.append(copying: chunk.assumingMemoryBound(to: UInt8.self))
    buffer.reserve(TextWindow.padding).update(repeating: 0, count: TextWindow.padding)
    var start: Int = 0
    while let found: UnsafeMutableRawPointer = memchr(buffer.start + searched, 10, buffer.count - searched) {
      let end: Int = found - UnsafeMutableRawPointer(buffer.start)
      try read(start..<end)
      start = end + 1
      searched = start
    }
    if start > 0 { buffer.start.update(from: buffer.start + start, count: buffer.count - start) }
    buffer.count -= start
    guard buffer.count <= Limits.recordBytes else {
      throw FormatError.recordTooLarge(line: line + 1, hint: "leave its large fields out with `metadata`")
    }
  }

  /// Reads a last line that has no end.
  package func finish() throws { if buffer.count > 0 { try [UInt8(10)].withUnsafeBytes(add) } }

  private func read(_ range: Range<Int>) throws {
    line &+= 1
    lineSize = range.count &+ 1
    let text = UnsafeBufferPointer(start: buffer.start + range.lowerBound, count: range.count)
    // The scanner stops at a zero.
    buffer.start[range.upperBound] = 0
    var scanner = JSONScanner(
      start: buffer.start + range.lowerBound, end: buffer.start + range.upperBound, isLast: true, line: line)
    do {
      guard (try? UTF8Span(validating: text.span)) != nil else { throw FormatError("it is not UTF-8") }
      if scanner.peek() != 0 || scanner.position < scanner.end { try readMessage(&scanner) }
    } catch let expected as JSONScanner.Expected {
      throw fault(expected, in: text, isAtEnd: scanner.position >= scanner.end)
    } catch let error as FormatError {
      throw error.placed(in: "line \(line.grouped) of the tap's output")
    }
    size &+= lineSize
  }

  private func readMessage(_ scanner: inout JSONScanner) throws {
    var start: JSONScanner = scanner
    let envelope: Envelope = try readEnvelope(&scanner)
    guard let type: JSONScanner.Token = envelope.type else { throw JSONScanner.Expected.name }
    let name: String? = type.spells("RECORD") ? nil : type.text.uppercased()
    guard let name, name != "RECORD" else { return try finishRecord(in: envelope) }
    current.isOpen = false
    guard name == "STATE" else { return try receiver.take(SingerMessage(start.tree(depth: 0), type: name)) }
    guard let value: JSONScanner.Token = envelope.value else { throw FormatError("the STATE has no `value`") }
    let isString: Bool = value.bytes.baseAddress.map { ($0 - 1).pointee == 34 } == true
    try receiver.take(.state(isString ? value.text.json.text : value.text))
  }

  @inline(__always) private func readEnvelope(_ scanner: inout JSONScanner) throws -> Envelope {
    var envelope = Envelope()
    guard scanner.skip("{") else { throw JSONScanner.Expected.value }
    var isFirst: Bool = true
    while try scanner.hasMember(isFirst: isFirst) {
      isFirst = false
      let name: JSONScanner.Token = try scanner.name()
      if name.spells("record"), envelope.record == nil, scanner.peek() == UInt8(ascii: "{") {
        envelope.record = scanner
        if envelope.type?.spells("RECORD") == true, let stream: JSONScanner.Token = envelope.stream {
          try stage(&scanner, of: stream)
          envelope.isStaged = true
          continue
        }
      }
      let value: JSONScanner.Token = try scanner.value(depth: 0)
      if name.spells("type") { envelope.type = envelope.type ?? value }
      if name.spells("stream") { envelope.stream = envelope.stream ?? value }
      if name.spells("version"), value.kind != .null { envelope.version = value }
      if name.spells("value") { envelope.value = value }
    }
    guard scanner.peek() == 0, scanner.position == scanner.end else { throw JSONScanner.Expected.end }
    return envelope
  }

  private func stage(_ scanner: inout JSONScanner, of stream: JSONScanner.Token) throws {
    if !current.isOpen || !current.written.elementsEqual(stream.bytes) {
      current = Current(
        written: Array(stream.bytes), stream: stream.text, stagings: try receiver.stagings(for: stream.text))
    }
    let start: JSONScanner = scanner
    if current.stagings.isEmpty { _ = try scanner.value(depth: 0) }
    for staging in current.stagings {
      scanner = start
      try staging.add(&scanner)
    }
  }

  @inline(__always) private func finishRecord(in envelope: Envelope) throws {
    guard var record: JSONScanner = envelope.record, let stream: JSONScanner.Token = envelope.stream else {
      throw FormatError("the RECORD lacks its `stream`, or a `record` that is an object")
    }
    if !envelope.isStaged { try stage(&record, of: stream) }
    recordCount &+= 1
    let isSame: Bool =
      envelope.version.map { current.version?.elementsEqual($0.bytes) == true } ?? (current.version == nil)
    guard !current.isOpen || !isSame else { return }
    current.isOpen = true
    current.version = envelope.version.map { Array($0.bytes) }
    try receiver.noteRecord(of: current.stream, version: envelope.version?.text)
  }

  private func fault(_ expected: JSONScanner.Expected, in text: UnsafeBufferPointer<UInt8>, isAtEnd: Bool)
    -> FormatError
  {
    let place: String = "line \(line.grouped) of the tap's output"
    if [.lessNesting, .fewerValues].contains(expected) {
      return FormatError(
        "\(place) is nested too deep, or has too many values", hint: "leave that stream out of `tables`")
    }
    // A state may hold tokens, so no more of a message is quoted than its start.
    let opening: String = String(utf8: text.prefix(400)).excerpt(text.first == UInt8(ascii: "{") ? 30 : 100)
    return FormatError(
      "\(place) is \(isAtEnd && expected != .name ? "cut short" : "no Singer message"): `\(opening)`",
      hint: "a tap must print nothing but messages, one a line, and send anything else to stderr")
  }
}

extension JSONScanner.Token {
  fileprivate var text: String { String(utf8: JSONText.bytes(of: self)) }

  @inline(__always) fileprivate func spells(_ word: StaticString) -> Bool {
    guard bytes.count == word.utf8CodeUnitCount, let start: UnsafePointer<UInt8> = bytes.baseAddress else {
      return false
    }
    return memcmp(start, word.utf8Start, word.utf8CodeUnitCount) == 0
  }
}
