import OS

/// A part of a store, as a store of its own.
package final class ByteRange: ByteStore {
  private let whole: any ByteStore
  private let range: Range<Int>

  package init(of whole: any ByteStore, range: Range<Int>) {
    self.whole = whole
    self.range = range
  }

  package var size: Int { range.count }

  package func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws(SystemError) -> Int {
    try whole.read(
      into: UnsafeMutableRawBufferPointer(rebasing: buffer.prefix(max(0, size - offset))),
      at: range.lowerBound + offset)
  }
}
