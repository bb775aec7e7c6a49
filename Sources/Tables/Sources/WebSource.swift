import Bytes
import Fetch
import Formats
import HTTP
import Model
import Running

/// An http or https address, and the pages that follow it.
package struct WebSource: RecordSource {
  private let fetch: WebFetch

  package static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext)
    throws -> [Part]?
  {
    let placeholders: Placeholders = run.placeholders
    // Only the config can make a source local: an address that comes from data must be on the web.
    guard case .location(let written) = source,
      try written.description.hasPrefix("{") && !parent.values.isEmpty
        || placeholders.fill(location: written).isWebAddress
    else { return nil }
    let (location, fault) = parent.fill(location: written, as: .url)
    let given: [Setting] = http?.parameters ?? []
    let parameters: [Setting] = given.map { Setting(name: $0.name, value: parent.fill($0.value)) }
    var address: String = try placeholders.fill(location: location)
    if fault == nil {
      address = try WebFetch.url(address, parameters: parameters, placeholders: placeholders).text
    }

    var name: String = placeholders.show(location)
    let varying: [String] = zip(parameters, given).filter { $0.value != $1.value }.map {
      "\($0.0.name)=\(placeholders.show($0.0.value))"
    }
    if !varying.isEmpty { name += (name.contains("?") ? "&" : "?") + varying.joined(separator: "&") }
    if !parent.requestValues.isEmpty { name += " (\(shown(parent)))" }
    var part = Part(of: source, address: address, name: name)
    part.row = parent.requestColumns == nil ? nil : parent
    part.lastingAddress = try LastingAddress(location, parameters: parameters, placeholders: placeholders)
    part.fault = fault
    return [part]
  }

  /// What tells apart the requests to one address. A credential does so by its digest.
  private static func shown(_ row: ParentRow) -> String {
    (row.requestColumns ?? []).map { index in
      let value: String = row.values[index].json.scalarText ?? ""
      return
        "\(row.columns[index])=\(row.columns[index].namesOnlyCredential ? "#" + SHA256.hex(of: value).prefix(12) : value)"
    }.joined(separator: ", ")
  }

  package init(http: HTTPOptions?, network: Network, in run: RunContext) throws {
    fetch = try WebFetch(http ?? HTTPOptions(), network: network, placeholders: run.placeholders)
  }

  /// With no key, only a second read tells a record that was pushed onto the next page from one that is there twice.
  package func read(_ part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws
    -> PartResult
  {
    var fetch: WebFetch = fetch
    if let row: ParentRow = part.row { fetch.content = try RequestMarks(of: row).filling(fetch.content) }
    func readPages() throws -> PagedRead {
      let pages = try PagedRead(
        query(for: part, with: fetch, in: run), of: part, from: saved, with: fetch, by: plan, in: run)
      try pages.perform()
      return pages
    }
    let first: PagedRead = try readPages()
    guard first.hasRecurringRecord else { return first.result }
    let second: PagedRead = try readPages()
    var result: PartResult = second.result
    if second.hasRecurringRecord, result.digest != first.result.digest {
      let text: String =
        "the source changed while its pages were read, so a record may be stored twice; give the job a `key`"
      result.lead.warnings.include([Warning(text, topic: "recurring", about: .read)])
    }
    return result
  }

  package func sample(_ part: Part, in run: RunContext) throws -> SourceSample {
    let first: Query = try query(for: part, with: fetch, in: run)
    func get(_ query: Query) throws -> (payload: Payload, answer: WebFetch.Result) {
      let body: Spool = run.makeSpool()
      let answer: WebFetch.Result = try fetch.get(query, home: first.url, into: body, in: run)
      return (Payload(body, answering: answer), answer)
    }
    let (payload, answer) = try get(first)
    return SourceSample(
      payload: payload,
      pages: SourceSample.Pages(answer: answer) { try get(first.setting(.query($0), to: $1)).payload })
  }

  private func query(for part: Part, with fetch: WebFetch, in run: RunContext) throws -> Query {
    Query(
      url: try WebFetch.url(part.address, parameters: [], placeholders: run.placeholders),
      document: fetch.content.document)
  }
}

extension Payload {
  init(_ body: any Body, answering answer: WebFetch.Result) {
    self.init(
      body: body, name: answer.url.path, mediaType: answer.response.mediaType,
      charset: answer.response.charset)
  }
}
