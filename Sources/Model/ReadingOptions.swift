/// The name of a format, as `format` gives it and as a destination remembers it.
package struct Format: RawRepresentable, Hashable, Sendable, ExpressibleByStringLiteral {
  package let rawValue: String

  package init(rawValue: String) { self.rawValue = rawValue }
  package init(stringLiteral name: String) { rawValue = name }
}

/// How a reply's bytes become records. Whatever is nil is worked out from the reply, and warned of
/// where that leaves a doubt.
package struct ReadingOptions: Equatable, Sendable {
  package enum Header: Equatable, Sendable {
    case firstRow
    case absent
    case names([String])

    /// Where a JSON reply lists the names.
    case path(String)
  }

  /// How a quote is written inside a quoted cell.
  package enum Quote: String, CaseIterable, Sendable {
    case double
    case backslash

    /// No cell is quoted.
    case none
  }

  /// Whether JSON holds its records one by one, or as a list for each column.
  package enum Arrangement: String, CaseIterable, Sendable {
    case rows
    case columns
  }

  /// A character that can also be said not to be there.
  package enum Mark: Equatable, Sendable {
    case character(UInt8)
    case absent

    package var byte: UInt8? { if case .character(let byte) = self { byte } else { nil } }
  }

  /// The texts that mean NULL.
  package enum Nulls: Equatable, Sendable {
    case everywhere([String])
    case byColumn([String: [String]])

    /// Nil if the job says nothing of that column.
    package func texts(in column: String) -> [String]? {
      switch self {
      case .everywhere(let texts): texts
      case .byColumn(let lists): lists.first { $0.key.folded == column.folded }?.value
      }
    }
  }

  /// A column, and the path in a record that fills it.
  package struct Selection: Equatable, Sendable {
    package let name: String
    package let path: String

    package init(name: String, path: String) {
      self.name = name
      self.path = path
    }
  }

  package enum Sheet: Equatable, Sendable {
    case named(String)

    /// From 1.
    case numbered(Int)
  }

  /// The file in an archive, or a pattern for several.
  package var member: String?
  package var sheet: Sheet?
  package var format: Format?
  package var encoding: String?
  package var delimiter: UInt8?
  package var quote: Quote?
  package var comment: Mark?
  package var decimal: UInt8?
  package var thousands: Mark?
  package var nulls: Nulls?
  package var types: [ForcedType] = []
  package var skip: Int?
  package var footer: Int?
  package var header: Header?
  package var arrangement: Arrangement?
  package var records: String?
  package var nameColumn: String?
  package var columns: [Selection]?
  package var flattens: Bool = false

  /// Whether a feed that is not well formed is mended in silence, or refused. Nil mends it and warns.
  package var isLenient: Bool?

  package init() {}

  /// Whether a CSV file names its own columns.
  package var hasHeaderRow: Bool { header == nil || header == .firstRow }

  /// The field behind a column, where `columns` renames it.
  package func path(of column: String) -> String { columns?.first { $0.name == column }?.path ?? column }
}
