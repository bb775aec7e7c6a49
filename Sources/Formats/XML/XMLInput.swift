import Model

/// The UTF-8 that libxml2 is given.
protocol XMLInput: AnyObject {
  /// Returns 0 at the end.
  func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int

  /// What a parsed text or attribute stands for in the source.
  func restored(_ value: String) -> String
}

/// A reply as it was sent.
final class StrictInput: XMLInput {
  private let window: TextWindow
  private var position: UnsafePointer<UInt8>

  init(_ text: PayloadText) throws {
    window = try text.window()
    // An XML declaration must come first, but templates often leave a blank line before it.
    position = window.start + window.text.prefix(while: \.isSpace).count
  }

  func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int {
    if position == window.end, !window.isLast {
      _ = try window.refill(keepingFrom: position)
      position = window.start
    }
    let count = min(buffer.count, window.end - position)
    buffer.baseAddress?.copyMemory(from: position, byteCount: count)
    position += count
    return count
  }

  func restored(_ value: String) -> String { value }
}
