/// A value on its way between a reader and SQLite. Bytes are borrowed: they last only as long as the
/// buffer or statement that they came from.
package enum Value {
  case null
  case integer(Int64)
  case real(Double)
  case text(UnsafeBufferPointer<UInt8>)

  case blob(UnsafeBufferPointer<UInt8>)

  @inlinable package var isNull: Bool { if case .null = self { true } else { false } }
}
