import Bytes
import Formats
import Model
import OS
import Sync
import TestSupport
import Testing

@testable import Tables

@Suite struct ColumnTypingDecisions {
  /// Cells are between bars, and are JSON if `keys` says so. `expected` is the column's type, and each value
  /// in JSON or `!` if it doesn't fit.
  struct Case: CustomTestStringConvertible {
    let cells: String
    let expected: String
    var keys = "format: csv"
    var stored: Affinity?

    var testDescription: String { "\(cells) with \(keys)" }
  }

  static let json = "format: jsonl"

  static let cases: [Case] = [
    Case(cells: "1|-2| 3", expected: "integer 1 -2 3"),
    Case(cells: "1|2.5|1.5e3", expected: "real 1 2.5 1500.0"),
    Case(cells: "1|1e3", expected: #"text "1" "1e3""#),
    Case(cells: "1||2", expected: "integer 1 null 2"),
    Case(cells: "1|  |2", expected: "integer 1 null 2"),
    Case(cells: "1|007", expected: #"text "1" "007""#),
    Case(cells: "1|NA", expected: #"text "1" "NA""#),
    Case(cells: "1|NA", expected: "integer 1 null", keys: "format: csv, nulls: [NA]"),
    Case(cells: "9007199254740993|1", expected: "integer 9007199254740993 1"),
    Case(cells: "9007199254740993|1.5", expected: "none 9007199254740993 1.5"),
    Case(cells: "99999999999999999999|1", expected: #"text "99999999999999999999" "1""#),
    Case(cells: "1,5|2,25", expected: "real 1.5 2.25"),
    Case(cells: "1.234,5|1.500", expected: "real 1234.5 1500"),
    Case(cells: "1,234.5|1,500", expected: "real 1234.5 1500"),
    Case(cells: "1,500|2", expected: #"ambiguous text "1,500" "2""#),
    Case(cells: "1,5|2.5", expected: #"ambiguous text "1,5" "2.5""#),
    Case(cells: "1,500|2", expected: "integer 1500 2", keys: #"format: csv, thousands: ",""#),
    Case(cells: "1,500|2", expected: "real 1.5 2", keys: #"format: csv, decimal: ",""#),
    Case(cells: "1.1|1.10", expected: #"text "1.1" "1.10""#, keys: "format: csv, key: v"),
    Case(cells: "1|2", expected: #"text "1" "2""#, stored: .text),
    Case(cells: "1|2", expected: #"text "1" "2""#, keys: "format: csv, types: {v: text}"),
    Case(cells: "007|2.0|2.5|x", expected: "integer 7 2 ! !", keys: "format: csv, types: {v: integer}"),
    Case(cells: "1|9007199254740993", expected: "real 1.0 !", keys: "format: csv, types: {v: real}"),
    Case(
      cells: "31/01/2026|31/02/2026", expected: #"text "2026-01-31" !"#,
      keys: #"format: csv, types: {v: "date %d/%m/%Y"}"#),
    Case(cells: #""1"|"2""#, expected: #"text "1" "2""#, keys: json),
    Case(cells: #"1|"a""#, expected: #"none 1 "a""#, keys: json),
    Case(cells: "1|2", expected: "integer 1 2", keys: json, stored: .text),
    Case(cells: "true|false|null", expected: "integer 1 0 null", keys: json),
    Case(cells: "5.0|5.5", expected: #"none 5 "5.5""#, keys: json + ", key: v"),
    Case(cells: "null", expected: "none null", keys: json),
  ]

  @Test(arguments: cases) func whatAColumnBecomes(given: Case) throws {
    let (rule, rows) = try Self.rule(for: given)
    var found = [(rule.isAmbiguous ? "ambiguous " : "") + (rule.type?.rawValue ?? "none")]
    let cursor = try rows.cursor()
    while try cursor.next() {
      found.append(rule.value(of: cursor.cells[0]).map { Stored($0).json.text } ?? "!")
    }
    #expect(found.joined(separator: " ") == given.expected)
  }

  /// A column of any other affinity would bend one of the values.
  @Test(
    arguments: [
      ("1|2", [.none, .integer, .real, .numeric]), ("1.5", [.none, .real]), ("007", [.none, .text]),
      ("9007199254740993", [.none, .integer, .numeric]), ("9007199254740993|1.5", [.none]),
      ("", [.none, .text, .integer, .real, .numeric]),
    ] as [(String, [Affinity])])
  func whereItsValuesAreSafe(cells: String, safe: [Affinity]) throws {
    let rule = try Self.rule(for: Case(cells: cells, expected: "")).rule
    #expect([.none, .text, .integer, .real, .numeric].filter(rule.isSafe) == safe)
  }

  static func rule(for given: Case) throws -> (rule: ColumnRule, rows: StagedRows) {
    let table = try table(given.keys)
    let cells = given.cells.split(separator: "|", omittingEmptySubsequences: false)
    let lines =
      table.reading.format == .csv ? ["v;other"] + cells.map { "\($0);x" } : cells.map { #"{"v":\#($0)}"# }
    let body = Spool(in: "/tmp")
    try lines.joined(separator: "\n").bytes.withUnsafeBytes { try body.append($0) }
    let rows = try Implementations.standard.payloadReader.read(
      Payload(body: body), as: ReadingOrder(options: table.reading),
      into: StagedRows(workFolder: "/tmp", stop: StopSignal()), until: StopSignal()
    ).rows
    let layout = try TableLayout(
      table, mapped: [MappedColumn(identity: rows.fields[0].identity, name: "v", field: 0)], rows: rows,
      notation: Notation(of: rows, options: table.reading, remembered: nil)
    ) { _ in given.stored }
    return (layout.columns[0].rule, rows)
  }
}
