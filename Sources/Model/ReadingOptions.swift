package enum Format: String, CaseIterable, Sendable {
  case json
  case jsonl
  case csv
  case xml
  case feed
}

/// How a reply's bytes become records. Whatever is nil is worked out from the reply.
package struct ReadingOptions: Equatable, Sendable {
  package enum Header: Equatable, Sendable {
    case firstRow
    case absent
    case names([String])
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

  package var format: Format?
  package var encoding: String?
  package var delimiter: UInt8?
  package var decimal: UInt8?
  package var skip: Int?
  package var header: Header = .firstRow
  package var records: String?
  package var nameColumn: String?
  package var columns: [Selection]?
  package var flattens: Bool = false

  /// Whether a feed that is not well formed is mended in silence, or refused. Nil mends it and warns.
  package var isLenient: Bool?

  package init() {}
}
