import OS

/// Bytes that can be read as often as needed, from any offset, without holding them all in memory.
package protocol ByteStore: AnyObject {
  var size: Int { get }

  /// Returns 0 at the end.
  func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws(SystemError) -> Int
}

/// What a source sent.
package protocol Body: ByteStore {
  /// The bytes as a file at position 0, for a command's stdin.
  func asInput() throws -> File
}

extension ByteStore {
  /// Small enough to stay in the processor's cache.
  package static var chunkSize: Int { 128 << 10 }

  /// Fills the buffer, unless the bytes end first. Returns how many it read.
  package func fill(_ buffer: UnsafeMutableRawBufferPointer, from offset: Int) throws(SystemError) -> Int {
    var filled: Int = 0
    while filled < buffer.count {
      let count: Int = try read(
        into: UnsafeMutableRawBufferPointer(rebasing: buffer[filled...]), at: offset + filled)
      if count == 0 { break }
      filled += count
    }
    return filled
  }

  package func prefix(_ limit: Int) throws -> [UInt8] {
    // With no capacity, Swift writes the count into the empty array that all threads share.
    guard min(limit, size) > 0 else { return [] }
    return try Array(unsafeUninitializedCapacity: min(limit, size)) { buffer, count in
      count = try fill(UnsafeMutableRawBufferPointer(buffer), from: 0)
    }
  }

  package func forEachChunk(until stop: StopSignal, _ body: (UnsafeRawBufferPointer) throws -> Void) throws {
    let buffer: UnsafeMutableRawBufferPointer = .allocate(
      byteCount: min(Self.chunkSize, size + 1), alignment: 16)
    defer { buffer.deallocate() }
    var offset: Int = 0
    while case let count = try fill(buffer, from: offset), count > 0 {
      try stop.check()
      try body(UnsafeRawBufferPointer(rebasing: buffer[..<count]))
      offset += count
    }
  }
}

/// A local file, read where it lies.
package final class LocalFile: Body {
  private let file: File
  package let status: FileStatus

  package init(path: String) throws(SystemError) {
    file = try File(reading: path)
    status = try file.status()
  }

  package var size: Int { status.size }

  /// Whether something has written to the file since it was opened.
  package var hasChanged: Bool { (try? file.status()) != status }

  package func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws(SystemError) -> Int {
    try file.read(into: buffer, at: offset)
  }

  package func asInput() -> File {
    file.rewind()
    return file
  }
}
