import Glibc
import Model

extension Value {

  /// Whether storing `other` in place of this would change nothing. 2 and 2.0 are one number.
  @inline(__always) func isSame(as other: Value) -> Bool {
    switch (self, other) {
    case (.text(let left), .text(let right)), (.blob(let left), .blob(let right)):
      guard left.count == right.count else { return false }
      guard let leftStart: UnsafePointer<UInt8> = left.baseAddress,
        let rightStart: UnsafePointer<UInt8> = right.baseAddress
      else { return true }
      return memcmp(leftStart, rightStart, left.count) == 0
    case (.integer(let left), .integer(let right)): return left == right
    case (.real(let left), .real(let right)): return left == right
    case (.integer(let whole), .real(let real)), (.real(let real), .integer(let whole)):
      return Int64(exactly: real) == whole
    case (.null, .null): return true
    default: return false
    }
  }

  /// Appends bytes that are equal for two values exactly when `isSame` holds.
  func encode(to bytes: inout [UInt8]) {
    func add(_ tag: UInt8, _ number: Int64) {
      bytes.append(tag)
      withUnsafeBytes(of: number) { bytes.append(contentsOf: $0) }
    }
    switch self {
    case .null: bytes.append(0)
    case .blob(let blob):
      add(1, Int64(blob.count))
      bytes.append(contentsOf: blob)
    case .integer(let number): add(2, number)
    case .real(let number):
      if let whole = Int64(exactly: number) {
        add(2, whole)
      } else {
        add(3, Int64(bitPattern: number.bitPattern))
      }
    case .text(let text):
      add(4, Int64(text.count))
      bytes.append(contentsOf: text)
    }
  }
}

/// Digests that are equal for two rows of the same values. They are keyed anew in each process, so no
/// source can make two that differ collide.
struct RowDigester {
  private var bytes: [UInt8] = []

  @inline(__always) mutating func digest(of count: Int, _ value: (Int) -> Value) -> Int64 {
    bytes.removeAll(keepingCapacity: true)
    for index in 0..<count { value(index).encode(to: &bytes) }
    var hasher = Hasher()
    bytes.withUnsafeBytes { hasher.combine(bytes: $0) }
    return Int64(hasher.finalize())
  }
}
