import Bytes
import Glibc
import Model
import OS

/// A reply's text as valid UTF-8, from its start.
protocol TextSource {
  /// Returns 0 only at the end. The buffer must have room for at least 16 bytes.
  mutating func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int
}

/// For bytes that are already known to be UTF-8.
struct VerbatimText: TextSource {
  let body: any ByteStore
  var offset: Int

  mutating func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int {
    let count: Int = try body.read(into: buffer, at: offset)
    offset += count
    return count
  }
}

/// Windows-1252 as browsers read it: its five unassigned bytes stand for themselves, where iconv
/// would refuse them.
struct WesternText: TextSource {
  let body: any ByteStore
  var offset: Int

  /// Whether only the bytes that are no UTF-8 are read so.
  let keepsUTF8: Bool

  /// The UTF-8 for each byte from 0x80 on.
  private static let characters: [[UInt8]] = (0x80...0xff).map { (byte: UInt8) in
    let input = Spool(in: "")
    let converted: [UInt8]? = try? Array(unsafeUninitializedCapacity: 16) { output, count in
      try [byte].withUnsafeBytes { try input.append($0) }
      count = try ConvertedText(input, from: 0, encoding: Encodings.western).read(into: .init(output))
    }
    return converted ?? Array(Unicode.Scalar(byte).utf8)
  }

  mutating func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int {
    // One byte becomes three at most. A few more are read on both sides, so that no sequence is cut.
    let before: Int = min(offset, 1)
    let share: Int = min(buffer.count / 3 - 1, 65_536)
    let input: [UInt8] = try Array(unsafeUninitializedCapacity: share + 6) { input, count in
      count = try body.fill(UnsafeMutableRawBufferPointer(input), from: offset - before)
    }
    var output: [UInt8] = []
    var index: Int = before
    while index < min(before + share, input.count) {
      let length: Int? =
        input[index] < 0x80 ? 1 : keepsUTF8 ? WesternText.utf8Length(at: index, in: input) : nil
      output +=
        length.map { input[index..<index + $0] } ?? WesternText.characters[Int(input[index]) - 0x80][...]
      index += length ?? 1
    }
    offset += index - before
    buffer.copyBytes(from: output)
    return output.count
  }

  /// Nil unless a character in UTF-8 starts there.
  private static func utf8Length(at index: Int, in input: [UInt8]) -> Int? {
    var parser = UTF8.ForwardParser()
    var bytes = input[index...].makeIterator()
    guard case .valid(let sequence) = parser.parseScalar(from: &bytes) else { return nil }
    // In Windows-1252 the end of a quoted word, as in „Fuß“, can spell one letter of a far script.
    let endsWord: Bool =
      index > 0 && input[index - 1].isLetter && (input.dropFirst(index + sequence.count).first ?? 0) < 0x80
      && input[index] >= 0xc9 && input[index] != 0xe2
      && sequence.dropFirst().allSatisfy { [0x85, 0x92, 0x93, 0x94, 0xa0, 0xab, 0xbb].contains($0) }
    return endsWord ? nil : sequence.count
  }
}

/// Any encoding that iconv knows.
final class ConvertedText: TextSource {
  private let body: any ByteStore
  private let encoding: String
  private let converter: iconv_t
  private var offset: Int
  private var input: [CChar] = Array(repeating: 0, count: 65_536)

  init(_ body: any ByteStore, from offset: Int, encoding: String) throws(FormatError) {
    guard let converter: iconv_t = Encodings.converter(from: encoding) else {
      throw FormatError("iconv can't read \(encoding)", hint: "install glibc's converters")
    }
    (self.body, self.offset, self.encoding, self.converter) = (body, offset, encoding, converter)
  }

  deinit { iconv_close(converter) }

  func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int {
    var output: UnsafeMutablePointer<CChar>? = buffer.baseAddress?.assumingMemoryBound(to: CChar.self)
    var room: Int = buffer.count
    while room == buffer.count {
      let available: Int = try input.withUnsafeMutableBytes { try body.fill($0, from: offset) }
      guard available > 0 else {
        // Some encodings hold a letter back to see whether an accent follows.
        iconv(converter, nil, nil, &output, &room)
        break
      }
      var left: Int = available
      input.withUnsafeMutableBufferPointer {
        var next: UnsafeMutablePointer<CChar>? = $0.baseAddress
        iconv(converter, &next, &left, &output, &room)
      }
      guard left < available else {
        throw FormatError(
          "byte \((offset + 1).grouped) is not valid \(encoding)",
          hint: "set `encoding` to the one the source uses")
      }
      offset += available - left
    }
    return buffer.count - room
  }
}
