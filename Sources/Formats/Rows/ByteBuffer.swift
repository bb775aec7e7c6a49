import Glibc

/// A growing run of bytes, without the checks that make `Array` slow in a per-value loop.
struct ByteBuffer: ~Copyable {
  private(set) var start: UnsafeMutablePointer<UInt8>
  private(set) var capacity: Int
  var count: Int = 0

  init(capacity: Int = 1024) {
    start = ByteBuffer.reallocating(nil, to: capacity)
    self.capacity = capacity
  }

  deinit { free(start) }

  var bytes: UnsafeBufferPointer<UInt8> { UnsafeBufferPointer(start: start, count: count) }

  /// Makes room for `extra` more bytes, and returns where they go.
  @inline(__always) @discardableResult
  mutating func reserve(_ extra: Int) -> UnsafeMutablePointer<UInt8> {
    if count &+ extra > capacity { grow(to: max(count + extra, capacity * 2)) }
    return start + count
  }

  mutating func append(_ more: some Sequence<UInt8>) {
    for byte in more {
      reserve(1).pointee = byte
      count += 1
    }
  }

  @inline(__always) mutating func append(copying more: UnsafeBufferPointer<UInt8>) {
    guard let source: UnsafePointer<UInt8> = more.baseAddress else { return }
    reserve(more.count).initialize(from: source, count: more.count)
    count &+= more.count
  }

  @inline(never) private mutating func grow(to size: Int) {
    start = ByteBuffer.reallocating(start, to: size)
    capacity = size
  }

  /// A large run grows where it lies, so it never needs its room twice.
  private static func reallocating(_ old: UnsafeMutablePointer<UInt8>?, to size: Int) -> UnsafeMutablePointer<
    UInt8
  > {
    guard let new: UnsafeMutableRawPointer = realloc(old, max(1, size)) else { fatalError("out of memory") }
    return new.assumingMemoryBound(to: UInt8.self)
  }
}

extension UnsafeMutablePointer<UInt8> {
  @inline(__always) func store(_ value: Int) {
    UnsafeMutableRawPointer(self).storeBytes(of: UInt32(truncatingIfNeeded: value), as: UInt32.self)
  }
}

extension UnsafePointer<UInt8> {
  @inline(__always) var storedInteger: Int { Int(UnsafeRawPointer(self).loadUnaligned(as: UInt32.self)) }

  /// The next eight bytes, with the first in the lowest bits.
  @inline(__always) var word: UInt64 {
    UInt64(littleEndian: UnsafeRawPointer(self).loadUnaligned(as: UInt64.self))
  }
}

/// Tests on eight bytes at once. Each returns a mask whose lowest set bit is in the first byte that
/// matches; higher bits may be wrong.
extension UInt64 {
  @inline(__always) static func everyByte(_ byte: UInt8) -> UInt64 { 0x0101_0101_0101_0101 &* UInt64(byte) }
  @inline(__always) func bytes(below limit: UInt8) -> UInt64 {
    (self &- .everyByte(limit)) & ~self & .everyByte(0x80)
  }
  @inline(__always) func bytes(equalTo byte: UInt8) -> UInt64 { (self ^ .everyByte(byte)).bytes(below: 1) }
  @inline(__always) var firstMarkedByte: Int { trailingZeroBitCount &>> 3 }
}
