/// Writes a zip with no compression, so that a mutation reaches a workbook's XML rather than its checksum.
package enum StoredZip {
  package typealias Entry = (name: String, bytes: [UInt8])

  package static func bytes(of entries: [Entry]) -> [UInt8] {
    func number(_ value: Int, size: Int) -> [UInt8] {
      (0..<size).map { UInt8(truncatingIfNeeded: value >> ($0 * 8)) }
    }
    var (files, directory): ([UInt8], [UInt8]) = ([], [])
    for (name, bytes) in entries {
      let sizes: [UInt8] = [checksum(of: bytes), bytes.count, bytes.count, name.utf8.count].flatMap {
        number($0, size: 4)
      }
      let header: [UInt8] = [20, 0, 0, 8, 0, 0, 0, 0, 33, 0] + sizes
      directory += [
        [0x50, 0x4b, 1, 2, 20, 0], header, number(0, size: 10), number(files.count, size: 4),
        Array(name.utf8),
      ].joined()
      files += [[0x50, 0x4b, 3, 4], header, Array(name.utf8), bytes].joined()
    }
    let counts: [UInt8] = number(entries.count, size: 2) + number(entries.count, size: 2)
    return Array(
      [
        files, directory, [0x50, 0x4b, 5, 6, 0, 0, 0, 0], counts, number(directory.count, size: 4),
        number(files.count, size: 4), [0, 0],
      ].joined())
  }

  /// Each sheet is the inside of its `sheetData`. `formats` are those of the styles from 1 on.
  package static func workbook(
    sheets: [(name: String, rows: [UInt8])], strings: [UInt8] = [], formats: [[UInt8]] = [],
    settings: String = ""
  ) -> [UInt8] {
    func relations(_ targets: [(type: String, part: String)]) -> [UInt8] {
      let each = targets.enumerated().map {
        #"<Relationship Id="r\#($0)" Type="x/\#($1.type)" Target="\#($1.part)"/>"#
      }
      return Array("<Relationships>\(each.joined())</Relationships>".utf8)
    }
    func element(_ start: String, _ inside: some Sequence<UInt8>, _ end: String) -> [UInt8] {
      Array(start.utf8) + inside + end.utf8
    }
    let list: String = sheets.enumerated().map { #"<sheet name="\#($1.name)" id="r\#($0)"/>"# }.joined()
    let codes = formats.enumerated().flatMap {
      element(#"<numFmt numFmtId="\#(200 + $0)" formatCode='"#, $1, "'/>")
    }
    let styles: String = formats.indices.map { #"<xf numFmtId="\#(200 + $0)"/>"# }.joined()
    let parts: [Entry] = [
      ("_rels/.rels", relations([("officeDocument", "xl/workbook.xml")])),
      ("xl/workbook.xml", Array("<workbook>\(settings)<sheets>\(list)</sheets></workbook>".utf8)),
      (
        "xl/_rels/workbook.xml.rels",
        relations(
          sheets.indices.map { ("worksheet", "\($0).xml") } + [
            ("styles", "styles.xml"), ("sharedStrings", "strings.xml"),
          ])
      ),
      (
        "xl/styles.xml",
        element("<styleSheet><numFmts>", codes, "</numFmts><cellXfs><xf/>\(styles)</cellXfs></styleSheet>")
      ),
      ("xl/strings.xml", element("<sst>", strings, "</sst>")),
    ]
    return bytes(
      of: parts
        + sheets.enumerated().map {
          ("xl/\($0).xml", element("<worksheet><sheetData>", $1.rows, "</sheetData></worksheet>"))
        })
  }

  /// The input's lines are a sheet's rows, the shared strings, and then formats.
  static func workbook(of input: [UInt8]) -> [UInt8] {
    let lines: [[UInt8]] = input.split(separator: 10, omittingEmptySubsequences: false).map(Array.init)
    return workbook(
      sheets: [("A", lines[0])], strings: lines.dropFirst().first ?? [], formats: Array(lines.dropFirst(2)),
      settings: input.count % 5 == 0 ? #"<workbookPr date1904="1"/><calcPr fullCalcOnLoad="1"/>"# : "")
  }

  private static func checksum(of bytes: [UInt8]) -> Int {
    Int(
      ~bytes.reduce(UInt32.max) { sum, byte in
        (0..<8).reduce(sum ^ UInt32(byte)) { sum, _ in sum >> 1 ^ (sum & 1) * 0xedb8_8320 }
      })
  }
}
