import Bytes
import HTTP
import Model
import SQLite

/// One URL, file or command that a run reads.
struct Part: Sendable {
  let place: Place

  /// With placeholders in place of secrets.
  let name: String

  /// The rows of `each` that lead here. Without `each` there is one, with no columns.
  var parents: [[Stored]] = [[]]

  /// Tells it from every other in `_freshet_sources`. Whatever changes its rows changes this.
  var id: String { digest(of: place.address) }

  /// The address without its credentials, and the id that stays when those are replaced.
  var lastingAddress: String = ""
  var lastingId: String { digest(of: lastingAddress) }

  /// Whether, within one job, nothing but credentials can differ between two sources of this name.
  var isToldByName: Bool = false

  /// Set if it must not be read.
  var fault: Failure?

  private func digest(of address: String) -> String {
    String(SHA256.hex(of: address + parents.json.text).prefix(32))
  }
}

/// A job's sources, in order and each once.
struct PartList: Sendable {
  private(set) var parts: [Part] = []

  /// The columns of `each`, and the indexes of those that the address is made from.
  private(set) var parentColumns: [String] = []
  private(set) var addressColumns: [Int] = []
  private var indexes: [[UInt8]: Int] = [:]

  /// For each source, the rows of `each` that it has, if they are more than one.
  private var parentSets: [Int: Set<[Stored]>] = [:]

  /// `parents` runs the job's `each` query.
  init(_ table: TableJob, parents: Parents?, in run: RunContext) throws {
    guard let options: HTTPOptions = table.http else {
      for case .command(let command) in table.sources {
        parts = [Part(place: .command(command), name: "the command")]
      }
      return
    }
    let locations: [Template] = Work.table(table).locations
    parentColumns = parents?.columns ?? []
    let written: String = (locations + options.parameters.map(\.value)).map(\.description).joined(
      separator: " ")
    addressColumns = parentColumns.indices.filter {
      written.contains("{\(parentColumns[$0])}") || written.contains("{\(parentColumns[$0]):raw}")
    }
    if parents != nil { try checkMarks(in: locations, options: options) }
    var skipped: Int = 0
    for parent in parents?.rows ?? [[]] {
      try run.stop.check()
      if addressColumns.contains(where: { parent[$0] == .null }) {
        skipped += 1
        continue
      }
      for location in locations {
        try add(location, options: options, parent: parent, placeholders: run.placeholders)
      }
    }
    if skipped > 0 {
      run.remark(
        "\(skipped.counted("row")) of `each` had NULL where the address needs a value, and were left out")
    }
    indexes = [:]
    parentSets = [:]
  }

  private mutating func add(
    _ written: Template, options: HTTPOptions, parent: [Stored], placeholders: Placeholders
  ) throws {
    // Only the config can make a source local: an address that comes from data must be on the web.
    let isWeb: Bool =
      try written.description.hasPrefix("{") && !parent.isEmpty
      || placeholders.fill(location: written).isWebAddress
    var fault: Failure?
    let location: Template = written.mappingLiterals { text in
      fill(text, from: parent) { value, before, after in
        fault = fault ?? PartList.fault(of: value, between: before, and: after, isWeb: isWeb)
        return isWeb ? value.percentEncoded : value
      }
    }
    let address: String = try placeholders.fill(location: location)
    var name: String = placeholders.show(location)
    var place: Place = .file(address)
    let parameters: [Setting] =
      !isWeb
      ? []
      : options.parameters.map { setting in
        Setting(
          name: setting.name,
          value: setting.value.mappingLiterals { fill($0, from: parent) { value, _, _ in value } })
      }
    if isWeb, fault == nil {
      place = .web(try WebFetch.url(address, parameters: parameters, placeholders: placeholders))
    }
    let varying: [String] = zip(parameters, options.parameters).filter { $0.value != $1.value }.map {
      "\($0.0.name)=\(placeholders.show($0.0.value))"
    }
    if !varying.isEmpty { name += (name.contains("?") ? "&" : "?") + varying.joined(separator: "&") }
    guard let known: Int = indexes[Array(place.address.utf8)] else {
      indexes[Array(place.address.utf8)] = parts.count
      let lasting = try LastingAddress(location, parameters: parameters, placeholders: placeholders)
      return parts.append(
        Part(
          place: place, name: name.withoutPassword, parents: [parent], lastingAddress: lasting.text,
          isToldByName: !lasting.hasHiddenPart && addressColumns.count == parentColumns.count, fault: fault))
    }
    if parentSets[known, default: Set(parts[known].parents)].insert(parent).inserted {
      parts[known].parents.append(parent)
    }
  }

  /// Replaces `{column}` and `{column:raw}`, in one pass, so that no value is taken for a mark.
  private func fill(
    _ text: String, from parent: [Stored],
    as encode: (_ value: String, _ before: String, _ after: String) -> String
  ) -> String {
    var (filled, rest): (String, String) = ("", text)
    while !parent.isEmpty, let opening: (before: String, after: String) = rest.cut(at: "{") {
      filled = filled + opening.before
      rest = opening.after
      guard let mark: (before: String, after: String) = rest.cut(at: "}"),
        let column: Int = parentColumns.firstIndex(where: { mark.before == $0 || mark.before == $0 + ":raw" })
      else {
        filled += "{"
        continue
      }
      let value: String = parent[column].json.scalarText ?? ""
      filled = filled + (mark.before == parentColumns[column] ? encode(value, filled, mark.after) : value)
      rest = mark.after
    }
    return filled + rest
  }

  private func checkMarks(in locations: [Template], options: HTTPOptions) throws(Failure) {
    // Only a whole value counts, since braces are also GraphQL's.
    let elsewhere: [String] = options.templates.dropFirst(options.parameters.count).map(\.description)
    if let column: String = parentColumns.first(where: { elsewhere.contains("{\($0)}") }) {
      throw Failure(
        .fetch, .config, "{\(column)} is filled in only in `from` and `params`",
        hint: "move it there, or make the requests with `run`")
    }
    for case .literal(let text) in locations.flatMap(\.parts) {
      for mark in text.split(separator: "{", omittingEmptySubsequences: false).dropFirst().compactMap({
        $0.cut(at: "}")?.before
      }) {
        let name: String = mark.cut(at: ":raw")?.before ?? mark
        guard Template.isVariableName(name), !parentColumns.contains(name) else { continue }
        throw Failure(
          .fetch, .config, "`from` has {\(mark)}, but `each` gives no such column",
          hint: "it gives \(parentColumns.listed())")
      }
    }
  }

  /// No encoding keeps a step of dots alone, or an empty one, from leading to another place.
  private static func fault(of value: String, between before: String, and after: String, isWeb: Bool)
    -> Failure?
  {
    let step: String =
      before.reversed().prefix { $0 != "/" }.reversed() + value + after.prefix { !"/?#".contains($0) }
    let leadsAway: Bool = ["", ".", ".."].contains(step) && !before.contains("?")
    guard leadsAway || !isWeb && value.utf8.contains(where: { $0 == 0 || $0 == 47 }) else { return nil }
    return Failure(
      .fetch, .data, "`each` gives \(value.json.text.excerpt()), which can't be a step of a path",
      hint: "leave that row out of the query, or write {column:raw} to allow it")
  }
}
