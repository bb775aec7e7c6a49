import Model

/// What a tap says besides its records.
package enum SingerMessage: Equatable {
  package struct Schema: Equatable {
    package let stream: String
    package let properties: [String]

    /// Those of `properties` whose format is `date-time` or `time`.
    package let times: [String]
    package let key: [String]

    /// Whether it names fields that a bookmark goes by.
    package let isIncremental: Bool
  }

  case schema(Schema)

  /// As JSON text, in one form however it was spaced.
  case state(String)
  case activation(stream: String, version: String)

  /// Of a type that a target may pass over.
  case other(JSON)

  /// For any but a record or a state.
  init(_ line: JSON, type: String) throws(FormatError) {
    func required(_ name: String) throws(FormatError) -> String {
      guard let text: String = line[name].scalarText else {
        throw FormatError("the \(type) has no `\(name)`")
      }
      return text
    }
    func names(_ list: JSON) -> [String] { list.string.map { [$0] } ?? list.elements.compactMap(\.string) }
    switch type {
    case "SCHEMA":
      let properties: [JSON.Member] = line["schema"]["properties"].members
      self = .schema(
        Schema(
          stream: try required("stream"), properties: properties.map(\.name),
          times: properties.filter { ["date-time", "time"].contains($0.value["format"].string) }.map(\.name),
          key: names(line["key_properties"]), isIncremental: !names(line["bookmark_properties"]).isEmpty))
    case "ACTIVATE_VERSION":
      self = .activation(stream: try required("stream"), version: try required("version"))
    case "BATCH":
      throw FormatError(
        "the tap sends its records in BATCH files, which freshet doesn't read",
        hint: "remove `batch_config` from `config`")
    case "DELETED_RECORD", "DELETED",
      _ where line["record"] != .null:
      throw FormatError(
        "the tap sends `\(type.excerpt(40))` messages about its records, which freshet doesn't read",
        hint: "have it read that stream in full")
    default: self = .other(line)
    }
  }
}

package protocol SingerReceiver: AnyObject {
  func take(_ message: SingerMessage) throws

  /// Where the records of a stream go, if anywhere.
  func stagings(for stream: String) throws -> [RecordStaging]

  /// Told after a record was staged, unless the message before it was a record of the same stream and version.
  func noteRecord(of stream: String, version: String?) throws
}
