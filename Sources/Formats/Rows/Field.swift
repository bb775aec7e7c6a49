import Model

/// Something that the records have, and that becomes a column.
package struct Field {
  /// The same in every run, whatever column the field is given.
  package struct Identity: Hashable {
    /// Bytes, since Swift takes strings that differ only in their Unicode form for equal.
    private let bytes: [UInt8]

    package init(stored text: String) { bytes = Array(text.utf8) }

    /// `occurrence` tells apart the columns of a CSV header that have one name.
    package init(path: [String], occurrence: Int = 1) {
      self.init(stored: JSON.array(path.map(\.json) + (occurrence > 1 ? [occurrence.json] : [])).text)
    }

    package var text: String { String(utf8: bytes) }

    /// A record's list for a child table, which is carried along but gets no column.
    package static func nested(_ table: String) -> Identity { Identity(stored: "nested " + table) }

    package var isNested: Bool { bytes.starts(with: "nested ".utf8) }

    /// False for a column that the job adds, rather than the source.
    package var isPath: Bool { bytes.first == UInt8(ascii: "[") }
  }

  package let identity: Identity

  /// The column name that it asks for.
  package let name: String

  /// Set where a field isn't worth a column unless it has a value: one under a blank heading, or an
  /// object that was flattened.
  package internal(set) var needsValues: Bool = false

  /// The one that `name_column` asks for.
  static func matchedName(_ name: String) -> Field { Field(identity: Identity(stored: "name"), name: name) }

  package init(identity: Identity, name: String) { (self.identity, self.name) = (identity, name) }
}
