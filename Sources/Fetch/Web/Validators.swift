import Bytes
import HTTP
import Running

/// What lets a server answer "not modified". Both values are kept exactly as they came.
package struct Validators: Equatable, Sendable {
  package var etag: String?
  package var lastModified: String?

  /// A digest of the URL that they belong to; the URL itself may hold a secret.
  package var url: String?

  var headers: [Header] {
    [tags.map { Header("If-None-Match", $0) }, lastModified.map { Header("If-Modified-Since", $0) }]
      .compactMap { $0 }
  }

  /// Apache adds its coding to the ETag that it sends, but compares with the one that it had.
  private var tags: String? {
    guard let etag, let suffix: String = ["-gzip\"", "-br\""].first(where: etag.hasSuffix) else {
      return etag
    }
    return "\(etag.dropLast(suffix.count))\", \(etag)"
  }

  /// A redirect's query is left out, since a signed one is different every time.
  static func digest(of url: URL, askedAs first: URL) -> String {
    SHA256.hex(of: url == first ? first.text : first.text + " " + url.withoutQuery)
  }
}

extension Validators {
  init(_ response: Response, from url: URL, askedAs first: URL, hiding secrets: Redactor) {
    let etag: String? = response.settledTag.flatMap { secrets.redact($0) == $0 ? $0 : nil }
    // A redirect's query may pick another file, of which this one's date says nothing.
    let isOneFile: Bool = url == first || url.text == url.withoutQuery
    self.init(
      etag: etag,
      lastModified: etag != nil ? response["Last-Modified"] : isOneFile ? response.settledDate : nil,
      url: Validators.digest(of: url, askedAs: first))
  }

  /// From the columns that a table of state keeps them in.
  package init(stored column: (String) -> String?) {
    self.init(etag: column("etag"), lastModified: column("last_modified"), url: column("validated_url"))
  }

  package static let absent: Validators = Validators()
}
