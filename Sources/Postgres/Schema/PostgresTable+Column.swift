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

    /// Less any length, precision or scale.
    let unboundedType: String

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

    /// Its value as text, with the digits that it came with. PostgreSQL itself writes 1e23 as 9.999999999999999e+22.
    func text(in alias: String? = nil) -> String {
      let value: String = (alias.map { $0 + "." } ?? "") + quoted
      guard typeId == 701 else { return "\(value)::text" }
      let shorter: [String] = [14, 15].map { decimals in
        let digits = "to_char(\(value), '9.\(String(repeating: "9", count: decimals))EEEE')"
        return "WHEN \(digits)::float8 = \(value) THEN regexp_replace(trim(\(digits)), '[.]?0*e', 'e')"
      }
      return
        "(CASE WHEN abs(\(value)) NOT BETWEEN 1e16 AND 1e308 THEN \(value)::text \(shorter.joined(separator: " ")) ELSE \(value)::text END)"
    }

    /// Its value in the row of that alias, in a form that any type can be compared in.
    func comparable(in alias: String) -> String {
      ownType == nil ? "\(alias).\(quoted)::text COLLATE \"C\"" : "\(alias).\(quoted)"
    }

    /// Whether its value in the row of that alias is the one that some text stands for.
    func equals(text: String, in alias: String) -> String {
      ownType == nil ? "\(alias).\(quoted) = \(text)::\(declaration)" : "\(self.text(in: alias)) = \(text)"
    }
  }
}

/// The numbers are those of `pg_type`, and never change.
extension PostgresTable.Column {
  var isInteger: Bool { [20, 21, 23].contains(typeId) }
  var isFloat: Bool { [700, 701].contains(typeId) }
  var isNumber: Bool { isInteger || isFloat || typeId == 1700 }
  var isString: Bool { [18, 19, 25, 1042, 1043].contains(typeId) }
  var isTime: Bool { [1082, 1114, 1184].contains(typeId) }
  /// What it may be holding, whoever chose its type.
  var holdings: Holdings {
    ownType?.holdings
      ?? (isInteger ? OwnType.bigint.holdings : isFloat ? .reals : isNumber ? .longNumbers : .text)
  }
  var affinity: Affinity { isInteger || ownType == .boolean ? .integer : isNumber ? .real : .text }

  /// False where no row can have that key, and to ask would be an error.
  func mayHold(key: Stored) -> Bool {
    guard var text: String = key.text else { return key.blob == nil || !isNumber }
    guard isNumber else { return !text.utf8.contains(0) }
    return text.withUTF8 { isInteger ? Numbers.canonicalInteger($0) != nil : Numbers.isNumber($0) }
  }
}
