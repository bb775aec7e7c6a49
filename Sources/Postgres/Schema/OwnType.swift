import Model
import Tables

/// The types that freshet gives columns, as `format_type` spells them.
enum OwnType: String {
  case bigint
  case double = "double precision"
  case numeric
  case boolean
  case jsonb
  case bytea
  case text

  init(_ type: ColumnType) {
    self =
      switch type {
      case .text: .text
      case .integer: .bigint
      case .real: .double
      }
  }

  /// What a column of it may be holding.
  var holdings: Holdings {
    switch self {
    case .bigint: [.integers, .wideIntegers]
    case .double: .reals
    case .numeric: .longNumbers
    case .boolean: .booleans
    case .jsonb: .documents
    case .bytea: .blobs
    case .text: .text
    }
  }
}

/// The sorts of values that a column has to hold.
struct Holdings: OptionSet {
  let rawValue: UInt8

  static let integers: Holdings = Holdings(rawValue: 1)

  /// Those that a double can't hold.
  static let wideIntegers: Holdings = Holdings(rawValue: 2)
  static let reals: Holdings = Holdings(rawValue: 4)
  static let longNumbers: Holdings = Holdings(rawValue: 8)
  static let booleans: Holdings = Holdings(rawValue: 16)
  static let documents: Holdings = Holdings(rawValue: 32)
  static let blobs: Holdings = Holdings(rawValue: 64)
  static let text: Holdings = Holdings(rawValue: 128)
  static let numbers: Holdings = [.integers, .wideIntegers, .reals, .longNumbers]

  /// The narrowest that bends none of them. Nil if there are none.
  var type: OwnType? {
    switch self {
    case []: nil
    case .booleans: .boolean
    case .documents: .jsonb
    case .blobs: .bytea
    case _ where !isSubset(of: .numbers): .text
    case _ where contains(.longNumbers) || isSuperset(of: [.reals, .wideIntegers]): .numeric
    default: contains(.reals) ? .double : .bigint
    }
  }
}
