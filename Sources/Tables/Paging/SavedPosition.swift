import Bytes
import HTTP
import Model
import Running

/// The way to the next page, as it is kept between runs. A secret that a next URL echoes is kept as
/// its digest between two spaces, which no URL has.
extension Pager.Position {
  /// Nil unless it comes back just as it was, which it can't once a secret in it has changed.
  init?(saved: JSON, revealing secrets: Redactor) {
    guard let sealed: String = saved["url"].string else {
      guard saved["value"] != .null else { return nil }
      self = .value(saved["value"])
      return
    }
    let forms: [String] = secrets.values.flatMap { [$0, $0.percentEncoded] }
    let text: String = sealed.split(separator: " ").map { part in
      forms.first { SHA256.hex(of: $0) == part } ?? String(part)
    }.joined()
    guard let url = URL(text), Pager.Position.digest(of: url) == saved["digest"].string else {
      return nil
    }
    self = .url(url, isPlainGet: saved["get"].isTrue)
  }

  func saved(hiding secrets: Redactor) -> JSON {
    switch self {
    case .value(let value): return JSON(["value": value])
    case .url(let url, let isPlainGet):
      let sealed: String = secrets.replacing(in: url.text) { secret, echo in
        " \(SHA256.hex(of: echo == secret ? secret : secret.percentEncoded)) "
      }
      return JSON(["url": sealed, "digest": Pager.Position.digest(of: url), "get": isPlainGet])
    }
  }

  /// The same however the URL is escaped.
  private static func digest(of url: URL) -> String { SHA256.hex(of: url.text.percentDecoded) }
}
