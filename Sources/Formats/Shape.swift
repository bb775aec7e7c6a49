import Model

/// A source's format and where it keeps its records. The first good one is remembered, so that an
/// error message sent with status 200 is never mistaken for data.
package struct Shape: Equatable, Sendable {
  /// How an XML field is stored, whether or not its element has attributes.
  package enum Form: String, Sendable {
    /// Its text, with each attribute in a field of its own.
    case text

    /// An object of its attributes and `text`.
    case object
  }

  package var format: Format
  package var records: String?

  /// False where the path holds one record rather than a list.
  package var isListed: Bool?

  /// By the field's path in a record. Once made, a choice holds, since stored rows follow it.
  package var forms: [String: Form]

  /// For a job with `footer`, how many of a CSV's last rows looked like no records.
  package var footerRows: Int?

  /// For a job with `skip` and names in `header`, the outline of the last row that is skipped.
  package var rowAbove: String?

  /// Of a pattern's match, what its header names, for the files beside it to be held to.
  package var headings: [String] = []

  package init(format: Format, records: String? = nil, isListed: Bool? = nil, forms: [String: Form] = [:]) {
    self.format = format
    self.records = records
    self.isListed = isListed
    self.forms = forms
  }
}

extension Shape: JSONConvertible {
  package init?(json: JSON) {
    guard let format: Format = json["format"].string.map(Format.init(rawValue:)) else { return nil }
    self.init(
      format: format, records: json["records"].string,
      isListed: json["listed"] == .null ? nil : json["listed"].isTrue)
    footerRows = json["footer_rows"].integer
    rowAbove = json["row_above"].string
    headings = json["headings"].elements.compactMap(\.string)
    for member in json["forms"].members { forms[member.name] = member.value.string.flatMap(Form.init) }
  }

  package var json: JSON {
    var layout = JSON(["format": format.rawValue, "records": records, "listed": isListed])
    if let footerRows { layout = layout.adding(["footer_rows": footerRows]) }
    if let rowAbove { layout = layout.adding(["row_above": rowAbove]) }
    if !headings.isEmpty { layout = layout.adding(["headings": headings]) }
    let members = forms.sorted { $0.key < $1.key }.map { JSON.Member($0.key, $0.value.rawValue.json) }
    return members.isEmpty ? layout : layout.adding(["forms": JSON.object(members)])
  }
}
