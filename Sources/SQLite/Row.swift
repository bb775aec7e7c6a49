import Model

package struct Row: Sendable, JSONConvertible {
  package let names: [String]
  package let values: [Stored]

  package subscript(name: String) -> Stored { names.firstIndex(of: name).map { values[$0] } ?? .null }

  package var json: JSON { .object(zip(names, values).map { JSON.Member($0, $1.json) }) }
}
