import Model

/// Writes rows in COPY's text format. Its CSV format would end in silence at a line that is `\.`.
final class CopyStream {
  private let send: (UnsafePointer<CChar>, Int) throws -> Void
  private let buffer: UnsafeMutablePointer<UInt8> = .allocate(capacity: CopyStream.capacity)
  @exclusivity(unchecked) private var count: Int = 0

  private static let capacity: Int = 64 << 10

  init(send: @escaping (UnsafePointer<CChar>, Int) throws -> Void) { self.send = send }

  deinit { buffer.deallocate() }

  /// Each value is followed by a tab, of which `endRow` turns the last into a line end.
  @inline(__always) func add(_ value: Value) throws {
    switch value {
    case .null: try add(word: "\\N")
    case .integer(let number): try add(number)
    case .text(let bytes): try add(bytes)
    case .real, .blob: try add(Stored(value).sqlText)
    }
  }

  func add(_ text: String?) throws {
    guard var text else { return try add(word: "\\N") }
    try text.withUTF8 { try add($0) }
  }

  @inline(__always) func add(_ flag: Bool) throws { try add(word: flag ? "true" : "false") }

  func add(_ number: Int64) throws {
    try makeRoom(for: 21)
    if number < 0 { put(UInt8(ascii: "-")) }
    var digits = UnsafeMutableBufferPointer(start: buffer + count, count: 0)
    var rest: UInt64 = number.magnitude
    repeat {
      put(48 &+ UInt8(truncatingIfNeeded: rest % 10))
      digits = UnsafeMutableBufferPointer(start: digits.baseAddress, count: digits.count &+ 1)
      rest /= 10
    } while rest > 0
    digits.reverse()
    put(9)
  }

  /// A row has at least one value.
  @inline(__always) func endRow() { buffer[count &- 1] = 10 }

  func add(row: [String?]) throws {
    for text in row { try add(text) }
    endRow()
  }

  func flush() throws {
    if count > 0 { try send(UnsafeRawPointer(buffer).assumingMemoryBound(to: CChar.self), count) }
    count = 0
  }

  private func add(_ bytes: UnsafeBufferPointer<UInt8>) throws {
    var start: Int = 0
    repeat {
      let end: Int = min(bytes.count, start &+ CopyStream.capacity / 4)
      try makeRoom(for: (end &- start) &* 2 &+ 1)
      var output: UnsafeMutablePointer<UInt8> = buffer + count
      for index in start..<end {
        var byte: UInt8 = bytes[index]
        if byte == 92 || byte == 9 || byte == 10 || byte == 13 {
          output.pointee = 92
          output += 1
          byte =
            byte == 92
            ? 92 : byte == 9 ? UInt8(ascii: "t") : byte == 10 ? UInt8(ascii: "n") : UInt8(ascii: "r")
        }
        output.pointee = byte
        output += 1
      }
      count = output - buffer
      start = end
    } while start < bytes.count
    put(9)
  }

  @inline(__always) private func add(word: StaticString) throws {
    try makeRoom(for: word.utf8CodeUnitCount &+ 1)
    for index in 0..<word.utf8CodeUnitCount { put(word.utf8Start[index]) }
    put(9)
  }

  @inline(__always) private func makeRoom(for size: Int) throws {
    if count &+ size > CopyStream.capacity { try flush() }
  }

  @inline(__always) private func put(_ byte: UInt8) {
    buffer[count] = byte
    count &+= 1
  }
}

extension Stored {
  /// As PostgreSQL writes it too, so that a column that turns to text holds what later runs bring.
  var sqlText: String? {
    switch self {
    case .null: nil
    case .integer(let number): String(number)
    case .real(let number):
      abs(number) < 1e15 ? Int64(exactly: number).map(String.init) ?? "\(number)" : "\(number)"
    case .text(let text): text
    case .blob(let bytes): "\\x" + bytes.hex
    }
  }
}
