/// What a value's text can be read as. The text itself is always kept, so that a column's type can
/// be settled after all of its values have been seen.
package enum CellKind: UInt8 {
  // From a format with types.
  case null
  case text
  case integer

  /// An integer that a real can't hold exactly.
  case wideInteger
  case real
  case boolean

  // From a format without types, where a column is numeric only if all of it is.
  case plainText
  case plainInteger
  case plainWideInteger
  case plainReal
  case commaReal

  /// Such as `1.234`, which is a thousand and more where decimals have commas.
  case pointOrThousands

  /// Such as `1,234`.
  case commaOrThousands

  /// Such as `1,5` where commas also separate the cells.
  case unaskedCommaReal

  /// Thousands that are grouped as the job says, with no decimals.
  case groupedInteger

  /// Such as `1,234.5` and `1.234,5`, which can be read in only one way.
  case groupedPointReal
  case groupedCommaReal

  /// Such as `1.234.567`, `1,234,567` and `1 234`, which could as well be codes or lists.
  case pointGroups
  case commaGroups
  case otherGroups

  /// Nothing but spaces.
  case blank

  /// From any format: ISO 8601, made by the column's pattern in `types`.
  case date

  /// In a grid only: an error in the place of a value.
  case fault

  /// Only a database has these.
  case blob

  /// Text to SQLite, but not to every store: a JSON object or list, and a number that no integer or real holds.
  case nested
  case longNumber

  @inlinable package var isTypedText: Bool { self == .text || self == .nested || self == .longNumber }

  @inlinable package var isPlain: Bool {
    rawValue >= CellKind.plainText.rawValue && rawValue < CellKind.date.rawValue
  }
}

package struct KindSet: Equatable, Sendable, ExpressibleByArrayLiteral {
  private var bits: UInt32 = 0

  package init(arrayLiteral kinds: CellKind...) {
    for kind in kinds { insert(kind) }
  }

  @inline(__always) package mutating func insert(_ kind: CellKind) { bits |= 1 &<< UInt32(kind.rawValue) }
  package mutating func formUnion(_ other: KindSet) { bits |= other.bits }
  package func union(_ other: KindSet) -> KindSet {
    var both: KindSet = self
    both.formUnion(other)
    return both
  }

  @inline(__always) package func contains(_ kind: CellKind) -> Bool {
    bits & 1 &<< UInt32(kind.rawValue) != 0
  }
  package func containsAny(of other: KindSet) -> Bool { bits & other.bits != 0 }
  package var hasValues: Bool { bits > 1 }

  package static let typedText: KindSet = [.text, .nested, .longNumber]
  package static let typedNumbers: KindSet = [.integer, .wideInteger, .real]

  /// All that are, or could be, numbers in a format without types.
  package static let plainNumbers: KindSet = [
    .plainInteger, .plainWideInteger, .plainReal, .commaReal, .pointOrThousands, .commaOrThousands,
    .unaskedCommaReal, .groupedInteger, .groupedPointReal, .groupedCommaReal, .pointGroups, .commaGroups,
  ]
}

/// One value of a staged row. Its bytes last until the cursor leaves the row's block.
package struct Cell {
  package let kind: CellKind
  package let bytes: UnsafeBufferPointer<UInt8>

  package static var null: Cell { Cell(kind: .null, bytes: UnsafeBufferPointer(start: nil, count: 0)) }

  package init(kind: CellKind, bytes: UnsafeBufferPointer<UInt8>) {
    self.kind = kind
    self.bytes = bytes
  }
}

/// A cell that owns its bytes.
package struct KeptCell {
  package let kind: CellKind
  package let text: [UInt8]

  package init(kind: CellKind, text: some Sequence<UInt8>) {
    self.kind = kind
    self.text = Array(text)
  }

  package func lend<Result>(_ body: (Cell) throws -> Result) rethrows -> Result {
    try text.withUnsafeBufferPointer { try body(Cell(kind: kind, bytes: $0)) }
  }
}
