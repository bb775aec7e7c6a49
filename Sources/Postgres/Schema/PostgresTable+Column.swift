import Formats
import Model
import Tables

extension PostgresTable {
  struct Column {
    /// As the job spells it.
    let name: String
    let storedName: String
    let number: Int
    let declaration: String

    /// Nil if the type is the user's choice.
    let ownType: OwnType?

    /// In `pg_type`, that of the type or of its domain's base.
    let typeId: Int
    let isRequired: Bool
    let isGenerated: Bool

    /// Nil for a counter too.
    let defaultValue: String?
    let isCounter: Bool

    var quoted: String { storedName.quotedName }

    /// Its value in the row of that alias, in a form that any type can be compared in.
    func comparable(in alias: String) -> String {
      ownType == nil ? "\(alias).\(quoted)::text COLLATE \"C\"" : "\(alias).\(quoted)"
    }

    /// Whether its value in the row of that alias is the one that some text stands for.
    func equals(text: String, in alias: String) -> String {
      ownType == nil ? "\(alias).\(quoted) = \(text)::\(declaration)" : "\(alias).\(quoted)::text = \(text)"
    }
  }
}

/// The numbers are those of `pg_type`, and never change.
extension PostgresTable.Column {
  var isInteger: Bool { [20, 21, 23].contains(typeId) }
  var isFloat: Bool { [700, 701].contains(typeId) }
  var isNumber: Bool { isInteger || isFloat || typeId == 1700 }
  var isString: Bool { [25, 1042, 1043].contains(typeId) }
  var isTime: Bool { [1082, 1114, 1184].contains(typeId) }
  var affinity: Affinity { isInteger || ownType == .boolean ? .integer : isNumber ? .real : .text }

  /// False where no row can have that key, and to ask would be an error.
  func mayHold(key: Stored) -> Bool {
    guard var text: String = key.text else { return key.blob == nil || !isNumber }
    guard isNumber else { return !text.utf8.contains(0) }
    return text.withUTF8 { isInteger ? Numbers.canonicalInteger($0) != nil : Numbers.isNumber($0) }
  }
}
