import Bytes
import Fetch
import Formats
import HTTP
import Model
import Running

/// Somewhere that a file comes from.
enum Place: Sendable {
  case web(URL)
  case file(String)

  init(_ location: Template, parameters: [Setting], placeholders: Placeholders) throws {
    let address: String = try placeholders.fill(location: location)
    self =
      address.isWebAddress
      ? .web(try WebFetch.url(address, parameters: parameters, placeholders: placeholders)) : .file(address)
  }

  /// It may hold secrets.
  var address: String {
    switch self {
    case .web(let url): url.text
    case .file(let path): path

    }
  }

  var url: URL? { if case .web(let url) = self { url } else { nil } }

  /// Reads a manifest or a sums file, and returns where it was really found.
  func readList(with fetch: WebFetch, reader: PayloadReader, home: URL?, in whole: RunContext) throws -> (
    entries: [Manifest.Entry], place: Place
  ) {
    let run: RunContext = whole.limited(to: Manifest.sizeLimit, by: Manifest.tooLarge)
    func read(_ body: any Body, response: Response?) throws -> [Manifest.Entry] {
      try run.stage(.validate) {
        let payload = Payload(body: body, mediaType: response?.mediaType, charset: response?.charset)
        return try Manifest.read(
          Contents(of: payload, reader: reader, by: run.makeUnpacking()).only(), until: run.stop)
      }
    }
    guard let url else {
      return (try LocalFiles.readingSteadily(address, in: run) { try read($0, response: nil) }, self)
    }
    let body: Spool = run.makeSpool()
    let answer: WebFetch.Result = try fetch.get(
      Query(url: url, document: fetch.content.document), home: home ?? url, into: body, in: run)
    return (try read(body, response: answer.response), .web(answer.urlWithLogin))
  }
}
