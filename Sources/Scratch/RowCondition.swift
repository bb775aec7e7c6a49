import Formats
import Model
import SQLite
import Tables

/// A job's `where`, put to rows that aren't stored yet and to those that are.
package final class RowCondition {
  private let test: Statement
  private let table: String

  /// True or false, never NULL. The line breaks keep a trailing comment from swallowing the rest.
  private let expression: String

  /// The stored columns as the condition sees them.
  private let storedColumns: String

  /// Whether it may depend on more than the row: on the time, on chance, or on another table.
  package let mayChangeItsMind: Bool

  /// In a source without types, one `NA` makes a column text, and as text 5 is more than 10. So
  /// numbers in such a column still compare as numbers.
  package static let plainCollation: String = "_freshet_plain"

  /// `affinity` gives that of a stored column. `supply` is asked to make a table that the condition names and
  /// `database` lacks, and returns whether it has.
  package init(
    _ condition: String, of write: TableWrite, layout: TableLayout, in database: Database,
    affinity: (TableLayout.Column) -> Affinity?, supply: (String) throws -> Bool = { _ in false }
  ) throws {
    table = write.table.nameInSchema.quotedName
    expression = "CASE WHEN (\n\(condition)\n) THEN 1 ELSE 0 END"
    mayChangeItsMind = RowCondition.looksBeyondRow(condition)
    database.defineCollation(RowCondition.plainCollation) { _, leftCount, left, rightCount, right in
      func bytes(_ start: UnsafeRawPointer?, _ count: Int32) -> Numbers.Bytes {
        Numbers.Bytes(start: start?.assumingMemoryBound(to: UInt8.self), count: Int(count))
      }
      return Int32(Numbers.comparePlain(bytes(left, leftCount), bytes(right, rightCount)))
    }
    // A cast gives a value the affinity that its column has, or will have once this run is over.
    func named(_ value: String, as column: TableLayout.Column) -> String {
      let rule: ColumnRule = column.rule
      var seen: String = value
      if rule.restatement == .text || affinity(column) == .text {
        seen =
          "CAST(\(value) AS TEXT)"
          + (write.sourceHasTypes || rule.forced != nil ? "" : " COLLATE " + RowCondition.plainCollation)
      } else if rule.forced == nil,
        let type: String = affinity(column).flatMap({ [.integer: "INTEGER", .real: "REAL"][$0] })
      {
        seen = "CAST(\(value) AS \(type))"
      }
      return "\(seen) AS \(column.name.quotedName)"
    }
    let row: String = layout.columns.enumerated().map { named("?\($0 + 1)", as: $1) }.joined(separator: ", ")
    // Fields that no record has had yet, but that the condition only asks about with IS.
    var absent: String = ""
    while true {
      do {
        test = try database.prepareStrictly(
          "SELECT \(expression) FROM (SELECT \(row)\(absent)) AS \(table)")
        storedColumns =
          layout.columns.map { named($0.name.quotedName, as: $0) }.joined(separator: ", ") + absent
        return
      } catch {
        if try error.message.cut(at: "no such table: ").map({ try supply($0.after) }) == true { continue }
        // Newer versions of SQLite quote the name, and add advice.
        let missing: String? = error.message.cut(at: "no such column: ").map {
          ($0.after.cut(at: "\" - ")?.before ?? $0.after).filter { $0 != "\"" }
        }
        let words: String = condition.excerpt(1 << 20).lowercased().filter { !"\"`]".contains($0) }
        guard let missing, words.contains(missing.lowercased() + " is "), !absent.contains(missing.quotedName)
        else {
          throw RowCondition.syntaxError(in: condition)
            ?? RowCondition.failure(error, suggestion: missing.flatMap(layout.names.nearest))
        }
        absent += ", NULL AS \(missing.quotedName)"
      }
    }
  }

  /// What is wrong with a condition that no table could make right.
  package static func syntaxError(in condition: String) -> Failure? {
    do {
      _ = try Database(path: ":memory:").prepare("SELECT 1 WHERE \(condition)")
      return nil
    } catch {
      return ["syntax error", "incomplete input", "unrecognized token"].contains(
        where: error.message.contains) ? failure(error, suggestion: nil) : nil
    }
  }

  package func isMet(by values: UnsafeBufferPointer<Value>) throws -> Bool {
    test.bind(values)
    return try isMet()
  }

  package func isMet(byStored values: [Stored]) throws -> Bool {
    for (index, value) in values.enumerated() { try test.bind(value, at: index) }
    return try isMet()
  }

  private func isMet() throws -> Bool {
    defer { test.reset() }
    do {
      guard try test.step() else { return false }
      return test.integer(at: 0) == 1
    } catch {
      guard error.isInStatement else { throw error }
      throw RowCondition.failure(error, suggestion: nil)
    }
  }

  /// A query for the row numbers of the stored rows that don't meet it.
  package func strangers(in stored: String, by rowNumber: String) -> String {
    "SELECT _freshet_row FROM (SELECT \(rowNumber) AS _freshet_row, \(storedColumns) FROM \(stored)) AS \(table) WHERE NOT \(expression)"
  }

  /// It errs towards yes.
  private static func looksBeyondRow(_ condition: String) -> Bool {
    let spaced: String = condition.lowercased().replacing("(", with: " ( ")
    let words: [Substring] = spaced.split(whereSeparator: \.isWhitespace)
    let text: String = words.joined()
    // `IN` can take a table's name, and `strftime` the present, with nothing more said.
    return ["'now'", "current_", "select", "random", "()"].contains { text.contains($0) }
      || zip(words, words.dropFirst()).contains { $0 == "in" && $1 != "(" }
      || text.split(separator: "strftime(", omittingEmptySubsequences: false).dropFirst().contains {
        !$0.prefix { $0 != ")" }.contains("',")
      }
  }

  private static func failure(_ error: SQLiteError, suggestion: String?) -> Failure {
    Failure(
      .process, .config, "`where` can't be evaluated: \(error.message)",
      hint: suggestion.map { "did you mean `\($0)`?" }
        ?? "it is a SQL condition on the table's columns, with text in single quotes")
  }
}
