import Model

/// Something in a reply that can't be read without losing or bending a value.
package struct FormatError: Error, Equatable {
  package let message: String
  package let hint: String?

  /// As a warning's.
  package let remedy: JSON

  /// Where the payload holds several tables: a name for each, and the keys that pick it.
  package var choices: [JSON.Member] = []

  package init(_ message: String, hint: String? = nil, remedy: JSON = .null) {
    self.remedy = remedy
    self.message = message
    self.hint = hint
  }

  /// With the member or sheet that it is about, if there is one.
  package func placed(in place: String?) -> FormatError {
    var placed = FormatError(
      place.map { "\($0.excerpt(200)): \(message)" } ?? message, hint: hint, remedy: remedy)
    placed.choices = choices
    return placed
  }
}

package enum Limits {
  package static let recordBytes: Int = 64 << 20
  package static let nesting: Int = 512

  /// In JSON that is held in memory as a tree, which takes many times the room of its text.
  static let treeValues: Int = 1_000_000

  /// SQLite's own limit.
  package static let columns: Int = 2000
}

extension FormatError {
  static func recordTooLarge(line: Int, hint: String) -> FormatError {
    FormatError("line \(line): a record is larger than \(Limits.recordBytes.asByteSize)", hint: hint)
  }

  static func noColumn(_ path: String, among names: [String]) -> FormatError {
    FormatError(
      "the header has no `\(path.excerpt())`, which `columns` asks for",
      hint: names.nearest(to: path).map { "did you mean `\($0.excerpt())`?" }
        ?? "it has \(names.map { $0.excerpt() }.listed())")
  }

  package static let tooManyColumns: FormatError = FormatError(
    "the records have more than \(Limits.columns.grouped) different fields, which is SQLite's limit for columns",
    hint: "pick the ones you need with `columns`, or point `records` at the list of records")
}
