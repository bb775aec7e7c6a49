import Model

/// Gathers the text of a string, which may come in several runs.
class StringEvents: XMLEvents {
  final var buffer: ByteBuffer = ByteBuffer()
  final var isInText: Bool = false

  /// A Japanese string can have its reading beside it.
  private var isInReading: Bool = false

  /// Where the open run began, if the space around it is only the XML's layout, as Excel takes it to be.
  private var looseRunStart: Int?
  private var keepsAllSpace: Bool = false

  /// Excel allows 32,767 characters.
  private static let sizeLimit: Int = 10 << 20

  override func open(_ name: Name, _ attributes: Attributes) throws {
    if name == "t" {
      isInText = !isInReading
      looseRunStart = keepsAllSpace || attributes.keepsSpace ? nil : buffer.count
    } else if name == "rPh" {
      isInReading = true
    } else if name == "sst" || name == "worksheet" {
      keepsAllSpace = attributes.keepsSpace
    }
  }

  final override func text(_ bytes: UnsafeBufferPointer<UInt8>) throws {
    guard isInText else { return }
    guard buffer.count &+ bytes.count <= StringEvents.sizeLimit else {
      throw FormatError("a cell is larger than \(StringEvents.sizeLimit.asByteSize)")
    }
    buffer.append(copying: bytes)
  }

  override func close(_ name: Name) throws {
    if let start: Int = looseRunStart { trimRun(from: start) }
    isInText = false
    if name == "rPh" { isInReading = false }
  }

  private func trimRun(from start: Int) {
    looseRunStart = nil
    while buffer.count > start, buffer.start[buffer.count - 1].isSpace { buffer.count -= 1 }
    guard buffer.count > start, case let gap = buffer.bytes[start...].prefix(while: \.isSpace).count, gap > 0
    else { return }
    buffer.count -= gap
    (buffer.start + start).update(from: buffer.start + start + gap, count: buffer.count - start)
  }

  /// What has been gathered, with each escape such as `_x000D_` replaced by its character.
  final func string() -> UnsafeBufferPointer<UInt8> {
    guard buffer.count >= 7, buffer.bytes.contains(UInt8(ascii: "_")) else { return buffer.bytes }
    var index: Int = 0
    var size: Int = 0
    func emit(_ byte: UInt8) {
      buffer.start[size] = byte
      size += 1
    }
    while index < buffer.count {
      if let scalar: Unicode.Scalar = escape(at: index) {
        UTF8.encode(scalar, into: emit)
        index += 7 * UTF16.width(scalar)
      } else {
        emit(buffer.start[index])
        index += 1
      }
    }
    buffer.count = size
    return buffer.bytes
  }

  /// Nil for half of a surrogate pair, whose escape stays as it is.
  private func escape(at index: Int) -> Unicode.Scalar? {
    guard let first: UInt16 = unit(at: index) else { return nil }
    var units = [first, unit(at: index + 7) ?? 0].makeIterator()
    var decoder = UTF16()
    guard case .scalarValue(let scalar) = decoder.decode(&units) else { return nil }
    return scalar
  }

  private func unit(at index: Int) -> UInt16? {
    let bytes: UnsafeBufferPointer<UInt8> = buffer.bytes
    guard index + 7 <= bytes.count, bytes[index] == UInt8(ascii: "_"), bytes[index + 1] == UInt8(ascii: "x"),
      bytes[index + 6] == UInt8(ascii: "_"), bytes[index + 2..<index + 6].allSatisfy({ $0.hexValue != nil })
    else { return nil }
    return bytes[index + 2..<index + 6].reduce(0) { $0 << 4 | UInt16($1.hexValue ?? 0) }
  }
}

/// The texts that a workbook's cells refer to by number. They are the one part of it that is held in memory.
final class SharedStrings: StringEvents {
  private var texts: ByteBuffer = ByteBuffer()

  /// Where each ends, in four bytes.
  private var ends: ByteBuffer = ByteBuffer()

  private static let sizeLimit: Int = 384 << 20

  @inline(__always) subscript(index: Int) -> UnsafeBufferPointer<UInt8>? {
    guard index >= 0, index < ends.count / 4 else { return nil }
    let end = UnsafePointer(ends.start + index &* 4)
    let start: Int = index == 0 ? 0 : (end - 4).storedInteger
    return UnsafeBufferPointer(start: texts.start + start, count: end.storedInteger &- start)
  }

  override func close(_ name: Name) throws {
    guard name == "si" else { return try super.close(name) }
    guard texts.count + ends.count + buffer.count <= SharedStrings.sizeLimit else {
      throw FormatError(
        "the workbook has more than \(SharedStrings.sizeLimit.asByteSize) of shared strings",
        hint: "ask for it as CSV, or turn it into that with a `filter`")
    }
    texts.append(copying: string())
    ends.reserve(4).store(texts.count)
    ends.count += 4
    buffer.count = 0
  }
}

extension XMLEvents.Attributes {
  fileprivate var keepsSpace: Bool { self["space"]?.first == UInt8(ascii: "p") }
}
