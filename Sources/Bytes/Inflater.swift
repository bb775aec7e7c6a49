import CZlib

/// Undoes gzip or deflate as the bytes arrive. libcurl could too, but it accepts a stream that is cut short.
package final class Inflater {
  package struct Damage: Error {
    package let message: String
  }

  private let stream: UnsafeMutablePointer<z_stream> = .allocate(capacity: 1)
  private let output: UnsafeMutablePointer<UInt8> = .allocate(capacity: Inflater.outputSize)
  private var isBetweenMembers: Bool = false

  /// The first bytes, until there are enough to show whether the stream has a header.
  private var undecided: [UInt8]?

  private static let outputSize: Int = 128 << 10

  package static func isGzip(_ start: [UInt8]) -> Bool { start.starts(with: [0x1f, 0x8b]) }

  /// With `mayBeRaw`, the stream may lack zlib's header, as some servers' `deflate` does.
  package init(mayBeRaw: Bool = false) {
    undecided = mayBeRaw ? [] : nil
    stream.initialize(to: z_stream())
    freshet_inflate_start(stream)
  }

  deinit {
    inflateEnd(stream)
    stream.deallocate()
    output.deallocate()
  }

  package func add(_ bytes: UnsafeRawBufferPointer, to receive: (UnsafeRawBufferPointer) throws -> Void)
    throws
  {
    guard let held: [UInt8] = undecided else { return try inflate(bytes, to: receive) }
    let start: [UInt8] = held + bytes
    undecided = start.count < 2 ? start : nil
    guard undecided == nil else { return }
    let isZlib: Bool = start[0] & 0x8f == 8 && (Int(start[0]) << 8 | Int(start[1])) % 31 == 0
    if !isZlib, !Inflater.isGzip(start) { inflateReset2(stream, -MAX_WBITS) }
    try start.withUnsafeBytes { try inflate($0, to: receive) }
  }

  private func inflate(_ bytes: UnsafeRawBufferPointer, to receive: (UnsafeRawBufferPointer) throws -> Void)
    throws
  {
    stream.pointee.next_in = UnsafeMutablePointer(
      mutating: bytes.baseAddress?.assumingMemoryBound(to: UInt8.self))
    stream.pointee.avail_in = UInt32(bytes.count)
    repeat {
      // Files can be joined with `cat`, and padded with zeros.
      while isBetweenMembers, stream.pointee.avail_in > 0, stream.pointee.next_in.pointee == 0 {
        stream.pointee.next_in += 1
        stream.pointee.avail_in -= 1
      }
      if isBetweenMembers {
        guard stream.pointee.avail_in > 0 else { return }
        inflateReset(stream)
      }
      stream.pointee.next_out = output
      stream.pointee.avail_out = UInt32(Inflater.outputSize)
      let result: Int32 = CZlib.inflate(stream, Z_NO_FLUSH)
      guard result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR else {
        let cause: String = stream.pointee.msg.map { String(cString: $0) } ?? "zlib error \(result)"
        throw Damage(message: "the gzip data is damaged (\(cause))")
      }
      isBetweenMembers = result == Z_STREAM_END
      try receive(
        UnsafeRawBufferPointer(start: output, count: Inflater.outputSize - Int(stream.pointee.avail_out)))
    } while stream.pointee.avail_in > 0 || stream.pointee.avail_out == 0
  }

  /// Call after the last byte.
  package func finish() throws(Damage) {
    guard isBetweenMembers else { throw Damage(message: "the gzip data is cut short") }
  }
}
