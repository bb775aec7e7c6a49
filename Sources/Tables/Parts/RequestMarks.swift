import Fetch
import HTTP
import Model
import Running

/// Puts a row of `each` into a request's headers and body, each value written so that it stays a value.
package final class RequestMarks {
  private typealias Bytes = ArraySlice<UInt8>

  private enum Syntax {
    case plain
    case json
    case graphQL
    case xml
    case cdata
    case form

    /// Nothing is known of how it quotes.
    case other
  }

  private struct Mark {
    let name: String

    /// `raw`, `keep` or nothing.
    let option: String
    let size: Int
  }

  private let row: ParentRow
  private var used: Set<Int> = []
  private var hasMarks: Bool = false

  /// Values that look like marks, but aren't.
  private var doubts: [(column: Int?, text: String)] = []

  init(of row: ParentRow) { self.row = row }

  package convenience init(columns: [String], values: [Stored]) {
    self.init(of: ParentRow(columns: columns, values: values))
  }

  /// The indexes of the columns that have a mark, nil if there is nothing to fill in; and warnings of what was
  /// likely meant as a mark. `besides` are those that the address has.
  static func columns(among names: [String], in options: HTTPOptions, besides: [Int], in run: RunContext)
    throws -> (columns: [Int]?, warnings: [Warning])
  {
    let marks = RequestMarks(columns: names, values: names.map { _ in .integer(0) })
    _ = try marks.filling(RequestContent(of: options, placeholders: run.placeholders))
    let doubts = marks.doubts.filter { $0.column.map(marks.used.union(besides).contains) != true }
    return (
      marks.hasMarks ? marks.used.sorted() : nil,
      doubts.map { Warning(run.placeholders.redactor.redact($0.text), topic: "each", about: .read) }
    )
  }

  func filling(_ given: RequestContent) throws -> RequestContent {
    var content: RequestContent = given
    content.headers = try given.headers.map { Header($0.name, try fill(value: $0.value, as: .plain)) }
    content.document = try given.document.map(fill)
    let type: String? = given.headers.first { $0.isNamed("Content-Type") }?.value.lowercased()
    content.text = try given.text.map { try filling(body: $0, type: type) }
    return content
  }

  package func filling(body: String, type: String?) throws -> String {
    try fill(body, as: syntax(ofBody: body, type: type))
  }

  /// A string that is one mark takes the value's type.
  private func fill(_ value: JSON) throws -> JSON {
    switch value {
    case .string(let text):
      if let mark: Mark = whole(text), mark.option != "keep", let value: Stored = self.value(of: mark) {
        return value.json
      }
      return .string(try fill(value: text, as: syntax(of: text) ?? .plain))
    case .array(let elements): return .array(try elements.map(fill))
    case .object(let members):
      if members.count == 1, members[0].value == .null,
        let column: Int = row.columns.firstIndex(of: members[0].name)
      {
        doubts.append(
          (
            column,
            "to YAML, {\(members[0].name)} in `body` is a mapping, so it isn't filled in; put it in quotes"
          ))
      }
      return .object(try members.map { JSON.Member($0.name, try fill($0.value)) })
    case .null, .bool, .number: return value
    }
  }

  private func fill(value text: String, as syntax: Syntax) throws -> String {
    if let mark: Mark = whole(text), mark.option != "keep", !row.columns.contains(mark.name) {
      doubts.append(
        (
          nil,
          "the request has \(text), but `each` gives only \(row.columns.listed()), so it is sent as it is; if that is meant, write {\(mark.name):keep}"
        ))
    }
    return try fill(text, as: syntax)
  }

  /// In one pass, so that no value is taken for a mark.
  private func fill(_ text: String, as outer: Syntax) throws -> String {
    var syntax: Syntax = outer
    var rest: Bytes = Array(text.utf8)[...]
    var filled: [UInt8] = []
    var parentheses: Int = 0
    while let byte: UInt8 = rest.first {
      if syntax == .xml, rest.starts(with: "<![CDATA[".utf8) { syntax = .cdata }
      if syntax == .cdata, rest.starts(with: "]]>".utf8) { syntax = .xml }
      var piece: Bytes = rest.prefix(1)
      var replacement: String?
      if byte == UInt8(ascii: "\""), syntax == .json || syntax == .graphQL {
        piece = RequestMarks.literal(starting: rest)
        replacement = try fill(literal: piece)
      } else if let mark: Mark = mark(starting: rest, after: filled.last) {
        piece = rest.prefix(mark.size)
        // Outside its arguments, GraphQL's braces are its own.
        let isSelection: Bool = syntax == .graphQL && parentheses == 0 && mark.option.isEmpty
        replacement = isSelection ? nil : try self.text(for: mark, in: syntax)
      }
      parentheses += byte == UInt8(ascii: "(") ? 1 : byte == UInt8(ascii: ")") ? -1 : 0
      filled += replacement.map { Array($0.utf8)[...] } ?? piece
      rest = rest.dropFirst(piece.count)
    }
    return String(utf8: filled)
  }

  /// Nil if it stays as it is.
  private func fill(literal: Bytes) throws -> String? {
    guard literal.contains(UInt8(ascii: "{")), let text: String = JSON(parsing: Array(literal))?.string else {
      return nil
    }
    let filled: String = try fill(value: text, as: syntax(of: text) ?? .plain)
    return filled.utf8.elementsEqual(text.utf8) ? nil : filled.json.text
  }

  private func text(for mark: Mark, in syntax: Syntax) throws(Failure) -> String? {
    guard mark.option != "keep" else {
      hasMarks = true
      return "{\(mark.name)}"
    }
    guard let value: JSON = value(of: mark)?.json, case let text = value.scalarText ?? "" else { return nil }
    switch mark.option == "raw" ? .plain : syntax {
    case .plain: return text
    case .json, .graphQL: return value.text
    case .xml: return text.escapedForMarkup.replacing("'", with: "&apos;")
    // Cut at each `>`, the value can't end the section, whatever stands before it.
    case .cdata: return text.replacing(">", with: "]]><![CDATA[>")
    case .form: return text.percentEncoded
    case .other:
      if text.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "-_.:@".utf8.contains($0) }),
        !text.contains("--")
      {
        return text
      }
      throw Failure(
        .fetch, .data,
        "`each` gives \(value.text.excerpt()), which could change the meaning of a `body` that is no JSON, GraphQL, XML or form",
        hint: "quote it in the query, and write {\(mark.name):raw}")
    }
  }

  private func value(of mark: Mark) -> Stored? {
    guard let column: Int = row.columns.firstIndex(of: mark.name) else { return nil }
    used.insert(column)
    hasMarks = true
    return row.values[column]
  }

  private func whole(_ text: String) -> Mark? {
    mark(starting: Array(text.utf8)[...], after: nil).flatMap { $0.size == text.utf8.count ? $0 : nil }
  }

  /// `${x}` and `{{x}}` belong to other languages.
  private func mark(starting bytes: Bytes, after previous: UInt8?) -> Mark? {
    guard bytes.first == UInt8(ascii: "{"), previous != UInt8(ascii: "$"),
      let end: Int = bytes.prefix(200).firstIndex(of: UInt8(ascii: "}")),
      previous != UInt8(ascii: "{") || bytes[end...].dropFirst().first != UInt8(ascii: "}")
    else { return nil }
    let inside = String(utf8: bytes[..<end].dropFirst())
    let (name, option): (String, String) =
      inside.cut(at: ":").flatMap { ["raw", "keep"].contains($0.after) ? $0 : nil } ?? (inside, "")
    return Template.isVariableName(name) || row.columns.contains(name)
      ? Mark(name: name, option: option, size: inside.utf8.count + 2) : nil
  }

  /// Nil unless the text looks like JSON or GraphQL.
  private func syntax(of text: String) -> Syntax? {
    let code: String = text.lines.drop { $0.trimmed.isEmpty || $0.trimmed.hasPrefix("#") }.joined(
      separator: "\n"
    ).trimmed
    let second: Character? = code.dropFirst().first { !$0.isWhitespace }
    if code.hasPrefix("{") && second == "\""
      || code.hasPrefix("[") && "\"{[".contains(second ?? " ") && code.hasSuffix("]")
    {
      return .json
    }
    let isShorthand: Bool =
      code.hasPrefix("{") && second != "{" && mark(starting: Array(code.utf8)[...], after: nil) == nil
    let isNamed: Bool =
      ["query", "mutation", "subscription", "fragment"].contains(code.prefix(while: \.isLetter))
      && code.contains("{")
    return (isShorthand || isNamed)
      && code.lines.last { !$0.trimmed.hasPrefix("#") }?.trimmed.hasSuffix("}") == true
      && !RequestMarks.isForm(code) ? .graphQL : nil
  }

  private func syntax(ofBody text: String, type: String?) -> Syntax {
    if let syntax: Syntax = syntax(of: text) { return syntax }
    if type?.contains("json") == true { return .json }
    if type?.contains("xml") == true || text.trimmed.hasPrefix("<") { return .xml }
    return type?.contains("urlencoded") != false && RequestMarks.isForm(text) ? .form : .other
  }

  private static func isForm(_ text: String) -> Bool {
    text.cut(at: "=")?.before.contains { $0.isWhitespace || "({".contains($0) } == false
  }

  /// From a quote to the one that closes it.
  private static func literal(starting bytes: Bytes) -> Bytes {
    var index: Int = bytes.startIndex + 1
    while index < bytes.endIndex, bytes[index] != UInt8(ascii: "\"") {
      index += bytes[index] == UInt8(ascii: "\\") ? 2 : 1
    }
    return bytes.prefix(index + 1 - bytes.startIndex)
  }
}
