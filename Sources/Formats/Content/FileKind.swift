import Model

/// What sort of thing a file is, coarsely: enough to tell it from a server's excuse.
enum FileKind {
  case binary
  case table
  case json
  case xml
  case page

  /// One line of prose.
  case sentence

  /// Any other text.
  case text

  private static let bySuffix: [String: FileKind] = Dictionary(
    uniqueKeysWithValues: [
      (
        FileKind.binary,
        "zip gz tgz bz2 xz zst lz4 7z rar tar jar whl deb rpm xlsx docx ods kmz parquet avro sqlite mmdb pdf "
          + "png jpg jpeg gif webp tif tiff mp3 mp4"
      ),
      (.table, "csv tsv"), (.json, "json jsonl ndjson geojson"), (.xml, "xml rss atom kml gpx svg"),
      (.page, "html htm xhtml shtml php asp aspx jsp"), (.text, "txt md tmpl"),
    ].flatMap { kind, suffixes in suffixes.split(separator: " ").map { (String($0), kind) } })

  static func suffix(of name: String) -> String? { name.split(separator: ".").dropFirst().last?.lowercased() }

  static func named(bySuffix suffix: String?) -> FileKind? { suffix.flatMap { bySuffix[$0] } }

  /// Whether a name of this kind leaves no doubt about the content. A page's or a text's allows any text.
  var isStrict: Bool { [.binary, .table, .json, .xml].contains(self) }

  /// Whether a server may word an error so.
  var mayBeExcuse: Bool { [.page, .json, .xml, .sentence].contains(self) }

  func isAnnounced(by mediaType: String?) -> Bool {
    guard let mediaType else { return false }
    return switch self {
    case .binary: false
    case .table: mediaType.contains("csv") || mediaType.contains("tab-separated")
    case .json: mediaType.hasSuffix("json")
    case .xml: mediaType.hasSuffix("/xml") || mediaType.hasSuffix("+xml")
    case .page: mediaType == "text/html" || mediaType == "application/xhtml+xml"
    case .sentence, .text: mediaType == "text/plain" || mediaType == "text/html"
    }
  }
}
