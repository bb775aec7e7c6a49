import Bytes
import Model
import OS

/// An .xlsx file: a zip of XML parts (ECMA-376). It holds what all sheets share, and streams each sheet.
final class Workbook {
  struct Sheet {
    let name: String
    let isVisible: Bool

    /// Nil for a chart.
    let part: String?
  }

  private struct Relation {
    let id: String
    let type: String
    let part: String
  }

  private(set) var sheets: [Sheet] = []
  private(set) var countsFrom1904: Bool = false

  /// Whether it asks to be calculated when it is opened, as one does that a script has written.
  private(set) var wantsCalculation: Bool = false

  /// By style.
  private(set) var formats: [NumberFormat] = []
  let strings: SharedStrings = SharedStrings()

  private let body: any ByteStore

  private static let sheetLimit: Int = 2000

  init(_ body: any ByteStore, by unpacking: Unpacking) throws {
    self.body = body
    let main: String = try relations(of: "", by: unpacking).first { $0.type == "officeDocument" }?.part ?? ""
    let relations: [Relation] = try relations(of: main, by: unpacking)
    try readSheetList(main, relations: relations, by: unpacking)
    for relation in relations where relation.type == "styles" { try readStyles(relation.part, by: unpacking) }
    if let relation: Relation = relations.first(where: { $0.type == "sharedStrings" }) {
      // Some programs name the part but leave it out. A cell that refers to it says so.
      _ = try read(relation.part, into: strings, by: unpacking)
    }
  }

  /// With no grid, it reads only up to the first value.
  func read(_ sheet: Sheet, into grid: Grid?, by unpacking: Unpacking) throws -> SheetReader {
    let reader = SheetReader(of: self, into: grid)
    guard let part: String = sheet.part else { return reader }
    guard try read(part, into: reader, stopsEarly: grid == nil, by: unpacking) else {
      throw XMLEvents.damage("the sheet `\(sheet.name.excerpt())` is missing")
    }
    return reader
  }

  private func readSheetList(_ part: String, relations: [Relation], by unpacking: Unpacking) throws {
    let byId: [String: Relation] = Dictionary(relations.map { ($0.id, $0) }) { first, _ in first }
    let tags = XMLTags { [self] name, attributes in
      if name == "workbookPr", attributes.isTrue("date1904") { countsFrom1904 = true }
      if name == "calcPr" { wantsCalculation = attributes.isTrue("fullCalcOnLoad") }
      guard name == "sheet" else { return }
      guard sheets.count < Workbook.sheetLimit else {
        throw FormatError("the workbook has more than \(Workbook.sheetLimit.grouped) sheets")
      }
      let relation: Relation? = byId[attributes.text("id") ?? ""]
      sheets.append(
        Sheet(
          name: attributes.text("name") ?? "", isVisible: attributes.text("state") ?? "visible" == "visible",
          part: relation?.type == "worksheet" ? relation?.part : nil))
    }
    guard try read(part, into: tags, by: unpacking), !sheets.isEmpty else {
      throw XMLEvents.damage("it has no sheets")
    }
  }

  private func readStyles(_ part: String, by unpacking: Unpacking) throws {
    var defined: [Int: NumberFormat] = [:]
    var ids: [Int] = []
    var section: String = ""
    let tags = XMLTags { name, attributes in
      // Named and conditional styles have the same tags.
      for known in ["numFmts", "cellStyleXfs", "cellXfs", "dxfs"] as [StaticString] where name == known {
        section = known.description
      }
      let id: Int = attributes.text("numFmtId").flatMap { Int($0) } ?? 0
      if name == "numFmt", section == "numFmts" {
        defined[id] = NumberFormat(String(attributes.text("formatCode")?.prefix(255) ?? ""))
      }
      if name == "xf", section == "cellXfs" { ids.append(id) }
    }
    _ = try read(part, into: tags, by: unpacking)
    formats = ids.map { defined[$0] ?? NumberFormat(builtIn: $0) }
  }

  private func relations(of part: String, by unpacking: Unpacking) throws -> [Relation] {
    let folder: String = Path.parent(of: "/" + part)
    var relations: [Relation] = []
    let tags = XMLTags { name, attributes in
      guard name == "Relationship", let target: String = attributes.text("Target")?.replacing("\\", with: "/")
      else { return }
      guard relations.count < Workbook.sheetLimit * 10, target.utf8.count < 4096 else {
        throw FormatError("the workbook has more than \(Workbook.sheetLimit.grouped) sheets")
      }
      relations.append(
        Relation(
          id: attributes.text("Id")?.excerpt() ?? "",
          type: Path.name(of: attributes.text("Type") ?? "").excerpt(),
          part: Workbook.part(at: target.hasPrefix("/") ? target : folder + "/" + target)))
    }
    _ = try read(Workbook.part(at: "\(folder)/_rels/\(Path.name(of: part)).rels"), into: tags, by: unpacking)
    return relations
  }

  private static func part(at path: String) -> String {
    path.split(separator: "/").reduce(into: [Substring]()) { steps, step in
      if step == ".." { _ = steps.popLast() } else if step != "." { steps.append(step) }
    }.joined(separator: "/")
  }

  /// Returns whether there is such a part. Unless it stops early, it reads on to where the zip has the part's CRC.
  private func read(_ part: String, into events: XMLEvents, stopsEarly: Bool = false, by unpacking: Unpacking)
    throws -> Bool
  {
    struct Finished: Error {}
    let wanted: [UInt8] = part.folded
    do {
      try ZipContainer.forEachMember(of: body, until: unpacking.stop) { member in
        guard member.name?.folded == wanted else { return }
        try unpacking.read(member, at: .document) { piece in
          try events.feed(piece)
          if stopsEarly, events.isDone { throw Finished() }
        }
        try events.finish()
        throw Finished()
      }
    } catch is Finished {
      return true
    }
    return false
  }
}
