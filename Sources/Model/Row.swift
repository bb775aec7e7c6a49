/// One row of a query's result.
package struct Row: Sendable, JSONConvertible {
  package let names: [String]
  package let values: [Stored]

  package init(names: [String], values: [Stored]) {
    self.names = names
    self.values = values
  }

  package init(_ pairs: KeyValuePairs<String, any Storable>) {
    self.init(names: pairs.map(\.key), values: pairs.map(\.value.stored))
  }

  package subscript(name: String) -> Stored { names.firstIndex(of: name).map { values[$0] } ?? .null }

  package var json: JSON { .object(zip(names, values).map { JSON.Member($0, $1.json) }) }
}

extension String {
  /// As a SQL name, whatever it holds.
  package var quotedName: String {
    "\"" + String(utf8: utf8.flatMap { $0 == 34 ? [34, 34] : [$0] }) + "\""
  }
}
