/// A value on its way between a reader and SQLite. Text is borrowed: it lasts only as long as the
/// buffer or statement that it came from.
package enum Value {
  case null
  case integer(Int64)
  case real(Double)
  case text(UnsafeBufferPointer<UInt8>)

  /// Only a user can have stored one.
  case blob

  @inlinable package var isNull: Bool { if case .null = self { true } else { false } }
}
