import Model

/// A source's format and where it keeps its records. The first good one is remembered, so that an
/// error message sent with status 200 is never mistaken for data.
package struct Shape: Equatable, Sendable {
  package var format: Format
  package var records: String?

  /// False where the path holds one record rather than a list.
  package var isListed: Bool?

  package init(format: Format, records: String? = nil, isListed: Bool? = nil) {
    (self.format, self.records, self.isListed) = (format, records, isListed)
  }
}

extension Shape: JSONConvertible {
  package init?(json: JSON) {
    guard let format: Format = json["format"].string.flatMap(Format.init) else { return nil }
    self.init(
      format: format, records: json["records"].string,
      isListed: json["listed"] == .null ? nil : json["listed"].isTrue)
  }

  package var json: JSON { JSON(["format": format.rawValue, "records": records, "listed": isListed]) }
}
