import Model

/// The first bytes of a payload's text, and what they say about it.
struct Opening {
  let bytes: [UInt8]

  var excerpt: String { "`\(String(utf8: bytes).excerpt(120))`" }

  /// Whether it starts as a JSON object, or a list of them, does.
  var isPlainlyJSON: Bool {
    let start: [UInt8] = Array(bytes.lazy.filter { !$0.isSpace }.prefix(2))
    return ["{\"", "{}", "[{", "[]"].contains { start.elementsEqual($0.utf8) }
  }

  var isListOfRecords: Bool { bytes.first == UInt8(ascii: "[") && isPlainlyJSON }

  var isFeed: Bool { rootElement.map { Feed.isRoot($0.cut(at: ":")?.after ?? $0) } ?? false }

  func isHTML(mediaType: String?) -> Bool {
    guard let name: String = rootElement else { return false }
    let root: String = name.lowercased()
    let tags: Set<String> = [
      "html", "head", "body", "h1", "h2", "div", "p", "br", "script", "meta", "title", "center", "pre", "b",
    ]
    // Comments may come before the doctype, and may fill the whole opening.
    let prolog: ArraySlice<UInt8> = bytes[..<(bytes.firstRange(of: "<\(name)".utf8)?.lowerBound ?? 0)]
    let hasDoctype: Bool =
      (root.isEmpty ? bytes[...] : prolog).map(\.lowercased).firstRange(of: "<!doctype html".utf8) != nil
    let isAllComment: Bool = root.isEmpty && bytes.starts(with: "<!--".utf8)
    return root == "html" || hasDoctype || (mediaType == "text/html" && (tags.contains(root) || isAllComment))
  }

  /// The encoding that an XML declaration names.
  var declaredEncoding: String? {
    guard bytes.starts(with: "<?xml".utf8),
      let declaration: String = String(utf8: bytes).cut(at: "?>")?.before,
      let value: String = declaration.cut(at: "encoding")?.after
    else { return nil }
    return value.split { $0 == "\"" || $0 == "'" }.dropFirst().first.map(String.init)
  }

  /// The encoding that a page's `meta` element names.
  var metaCharset: String? {
    let tags = String(utf8: bytes.map(\.lowercased)).split(separator: "<").filter { $0.hasPrefix("meta") }
    let label: String? = tags.lazy.compactMap { $0.prefix { $0 != ">" }.cut(at: "charset=")?.after }.first
    // Text in which this could be read is not UTF-16, whatever it says.
    return label?.split { "\"'; /".contains($0) }.first.flatMap { $0.hasPrefix("utf-16") ? nil : String($0) }
  }

  /// The first element's name; empty if the text is markup but that lies further on.
  var rootElement: String? {
    guard bytes.first == UInt8(ascii: "<") else { return nil }
    var rest: ArraySlice<UInt8> = bytes[...]
    while let open: Int = rest.firstIndex(of: UInt8(ascii: "<")) {
      rest = rest[(open + 1)...]
      if rest.starts(with: "!--".utf8) {
        rest = rest.firstRange(of: "-->".utf8).map { rest[$0.upperBound...] } ?? []
      } else if rest.first != UInt8(ascii: "?"), rest.first != UInt8(ascii: "!") {
        return String(utf8: rest.prefix { !$0.isSpace && $0 != UInt8(ascii: ">") && $0 != UInt8(ascii: "/") })
      }
    }
    return ""
  }
}
