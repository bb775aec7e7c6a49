import HTTP
import Model
import Running

/// A job's headers and body, with their placeholders filled in.
package struct RequestContent: Sendable {
  package var headers: [Header]
  package var text: String?

  /// The body, if that is a mapping or a list.
  package var document: JSON?

  package init(of options: HTTPOptions, placeholders: Placeholders) throws {
    headers = try options.headers.map { Header($0.name, try placeholders.fill($0.value).trimmed) }
    switch options.body {
    case .text(let template): text = try placeholders.fill(template)
    case .json(let written):
      document = try placeholders.fill(written)
    case nil: break
    }
  }
}
