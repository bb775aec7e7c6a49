import Bytes
import Fetch
import Formats
import HTTP
import Model
import OS
import Running

/// Somewhere that a file comes from.
enum Place: Sendable {
  case web(URL)
  case file(String)
  case command(Command)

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
    case .command(let command): command.description
    }
  }

  var url: URL? { if case .web(let url) = self { url } else { nil } }

  /// The last step of its address.
  var fileName: String { Path.name(of: url?.path.percentDecoded ?? address) }

  /// What `sha256` asks of this file: the digest itself, or what a sums file has for it under one of its names.
  func digest(
    by given: Template, alsoNamed name: String?, with fetch: WebFetch, reader: PayloadReader,
    in run: RunContext
  )
    throws -> String
  {
    if case let written = try run.placeholders.fill(given), written.isSHA256 { return written.lowercased() }
    let entries: [Manifest.Entry] = try Place(given, parameters: [], placeholders: run.placeholders).readList(
      with: fetch.forOtherFiles, reader: reader, home: url, in: run
    ).entries
    let named: Manifest.Entry? = [fileName, name].lazy.compactMap { name in
      entries.first { Path.name(of: $0.name ?? "") == name }
    }.first
    guard let digest: String = (named ?? (entries.count == 1 ? entries[0] : nil))?.sha256 else {
      throw Failure(
        .validate, .data, "\(given) has no SHA-256 for \(fileName.excerpt())", hint: "check `sha256`")
    }
    return digest
  }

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
