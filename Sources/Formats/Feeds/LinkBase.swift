import Model

/// Where a feed's relative links start.
struct LinkBase {
  /// Nil where there is no web address to start from.
  private var address: String?
  private let resolve: (_ reference: String, _ base: String?) -> String?

  /// The feed's own address, less the credentials and the query, which may be secret.
  init(of order: ReadingOrder) {
    resolve = order.resolveLink
    guard let home = resolve("?", nil)?.cut(at: "://") else { return }
    let place = home.after.cut(at: "?")?.before ?? home.after
    let authority = place.utf8.prefix { $0 != UInt8(ascii: "/") }
    let host = authority.lastIndex(of: UInt8(ascii: "@")).map(place.utf8.index(after:)) ?? place.startIndex
    address = home.before + "://" + String(utf8: place.utf8[host...])
  }

  /// The base inside an element, which its `xml:base` may move.
  func entering(_ element: XMLElement) -> LinkBase {
    guard let reference = element[attribute: "xml:base"]?.unlessBlank else { return self }
    var inner = self
    inner.address = reference.hasScheme && !reference.isWebAddress ? nil : absolute(reference)
    return inner
  }

  /// A link that is absolute already, or can't be made so, stays as it was written.
  func resolving(_ reference: String) -> String {
    guard !reference.hasScheme else { return reference }
    let parts = reference.cut(at: "#")
    guard let target = absolute(parts?.before ?? reference) else { return reference }
    return target + (parts.map { "#" + $0.after } ?? "")
  }

  private func absolute(_ reference: String) -> String? {
    if reference.isEmpty { return address }
    return address != nil || reference.isWebAddress ? resolve(reference, address ?? reference) : nil
  }
}

extension String {
  /// Whether it starts as `https:` or `mailto:` does.
  var hasScheme: Bool {
    let rest = utf8.drop { $0.isLetter || $0.isDigit || "+-.".utf8.contains($0) }
    return utf8.first?.isLetter == true && rest.first == UInt8(ascii: ":")
  }
}
