import Model

/// Takes a record apart into the fields that the job keeps.
final class XMLFields {
  typealias Entry = (path: [String], text: String?)

  private let columns: [(selection: ReadingOptions.Selection, path: FieldPath)]?
  private let flattens: Bool
  private let forms: XMLForms
  private(set) var warnings: [Warning] = []

  init(options: ReadingOptions, forms: XMLForms) {
    columns = options.columns?.map { ($0, FieldPath($0.path)) }
    flattens = options.flattens
    self.forms = forms
  }

  func entries(of record: XMLValue) throws -> [Entry] {
    var entries: [Entry] = []
    guard let columns else {
      for member in try members(of: record) { try add(member.value, at: [member.name], to: &entries) }
      return entries
    }
    for column in columns {
      guard let value = try value(at: column.path, in: record) else { continue }
      let path = column.selection.path
      let form = try forms.form(of: value, at: path)
      let text = form == .text ? value.ownText : whole(value, at: path, asObject: form == .object)
      entries.append(([column.selection.name], text))
    }
    return entries
  }

  /// The text of a record that has no children answers to both `value` and `text`.
  func value(at path: FieldPath, in record: XMLValue) throws -> XMLValue? {
    if path.hasArrived { return record }
    if case .group(let members) = record { return XMLValue.find(path, among: members) }
    let own = record.attributes.isEmpty ? [("value", record)] : try members(of: record)
    return XMLValue.find(path, among: own + record.members)
  }

  private func members(of record: XMLValue) throws -> [XMLValue.Member] {
    if case .group(let members) = record { return members }
    guard let text = record.ownText else {
      return record.attributes.isEmpty ? [("value", record)] : record.attributes
    }
    let isObject = try forms.form(of: record, at: ".") == .object
    return record.attributes + [(isObject ? "text" : "value", .bare(text))]
  }

  private func add(_ value: XMLValue, at path: [String], to entries: inout [Entry]) throws {
    let dotted = path.joined(separator: ".")
    // A record's attribute has one form only, so there is nothing to remember.
    let form = dotted.utf8.first == UInt8(ascii: "@") ? nil : try forms.form(of: value, at: dotted)
    switch (form, value) {
    case (.text, _):
      entries.append((path, value.ownText))
      entries += value.attributes.map { (path + [String($0.name.trimmingPrefix("@"))], $0.value.ownText) }
    case (.object, _) where flattens:
      entries += value.members.map { (path + [$0.name], $0.value.ownText) }
    case (_, .group(let members)) where flattens:
      for member in members { try add(member.value, at: path + [member.name], to: &entries) }
    default: entries.append((path, whole(value, at: dotted, asObject: form == .object)))
    }
  }

  private func whole(_ value: XMLValue, at path: String, asObject: Bool) -> String? {
    guard asObject, case .bare = value else { return value.cellText }
    let textPath = path == "." ? "text" : "\(path.excerpt()).text"
    let remedy = (columns == nil ? "set `flatten: true`, or " : "") + "pick `\(textPath)` in `columns`"
    let text =
      "`\(path.excerpt())` is stored as JSON, since it had attributes at first, so an element with none "
      + "is stored as {\"text\":…}; for plain text, \(remedy)"
    warnings.include([Warning(text, topic: "attributes \(path)")])
    return XMLValue.group(value.members).cellText
  }
}
