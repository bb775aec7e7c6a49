import OS

/// One of the bodies that share a spool.
package final class SpoolRange: Body {
  private let spool: Spool
  private let bytes: ByteRange
  private let stop: StopSignal

  package init(of spool: Spool, range: Range<Int>, stop: StopSignal) {
    self.spool = spool
    self.stop = stop
    bytes = ByteRange(of: spool, range: range)
  }

  package var size: Int { bytes.size }

  package func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws(SystemError) -> Int {
    try bytes.read(into: buffer, at: offset)
  }

  /// A copy, since a command may move about in its input.
  package func asInput() throws -> File {
    let copy = Spool(in: spool.folder)
    try forEachChunk(until: stop) { try copy.append($0) }
    return try copy.asInput()
  }
}
