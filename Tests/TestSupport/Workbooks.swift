import FuzzTargets
import Model

/// A sheet's rows, each a line of cells with `|` between them. A cell is a number, a text, or a `<c>` as it is.
package func sheetRows(_ text: String) -> [UInt8] {
  text.lines.map { line in
    let cells = line.split(separator: "|", omittingEmptySubsequences: false).map { cell in
      if cell.hasPrefix("<c") { return String(cell) }
      if cell.isEmpty { return "<c/>" }
      return Double(cell) == nil ? #"<c t="inlineStr"><is><t>\#(cell)</t></is></c>"# : "<c><v>\(cell)</v></c>"
    }
    return "<row>\(cells.joined())</row>"
  }.joined().bytes
}

/// `formats` are those of the styles from 1 on.
package func workbook(
  _ sheets: KeyValuePairs<String, String>, strings: String = "", formats: [String] = [], settings: String = ""
) -> [UInt8] {
  StoredZip.workbook(
    sheets: sheets.map { ($0, sheetRows($1)) }, strings: strings.bytes, formats: formats.map(\.bytes),
    settings: settings)
}

package func zipArchive(_ members: KeyValuePairs<String, String>) -> [UInt8] {
  StoredZip.bytes(of: members.map { ($0, $1.bytes) })
}

extension Project {
  /// Writes the source file, and runs `j`.
  @discardableResult package func sync(_ file: String, holding bytes: [UInt8]) throws -> Outcome {
    try write(file, bytes: bytes)
    return try sync()
  }
}
