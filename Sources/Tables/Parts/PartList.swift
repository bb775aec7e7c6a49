import Model
import Running

/// A job's parts, in order and each once.
struct PartList: Sendable {
  private(set) var parts: [Part] = []

  /// For each part, the index of the kind of source that listed it.
  private(set) var kinds: [Int] = []

  /// The columns of `each`, and the indexes of those that the request is made from.
  let parentColumns: [String]
  let addressColumns: [Int]

  /// About how the job writes its request.
  let warnings: [Warning]

  /// `parents` is what the job's `each` query gave.
  init(
    of sources: [Source], http: HTTPOptions?, parents: QueryAnswer?, among available: [any RecordSource.Type],
    in run: RunContext
  ) throws {
    let columns: [String] = parents?.columns ?? []
    let locations: [Template] = sources.compactMap(\.location)
    let written: String = (locations + (http?.parameters ?? []).map(\.value)).map(\.description).joined(
      separator: " ")
    parentColumns = columns
    let inAddress: [Int] = columns.indices.filter {
      written.contains("{\(columns[$0])}") || written.contains("{\(columns[$0]):raw}")
    }
    let marks: (columns: [Int]?, warnings: [Warning])? = try http.flatMap {
      parents == nil ? nil : try RequestMarks.columns(among: columns, in: $0, besides: inAddress, in: run)
    }
    let inRequest: [Int]? = marks?.columns
    warnings = marks?.warnings ?? []
    // They may explain why a request fails.
    for warning in warnings { run.warn(warning) }
    addressColumns = Set(inAddress + (inRequest ?? [])).sorted()
    if parents != nil, let http { try checkMarks(in: locations, options: http) }

    var known = Known()
    var skipped: Int = 0
    for values in parents?.rows ?? [[]] {
      try run.stop.check()
      if addressColumns.contains(where: { values[$0] == .null }) {
        skipped += 1
        continue
      }
      let parent = ParentRow(columns: columns, values: values, requestColumns: inRequest)
      for source in sources {
        let (kind, found) = try PartList.parts(of: source, http: http, for: parent, among: available, in: run)
        for part in found { add(part, of: kind, for: values, known: &known) }
      }
    }
    if skipped > 0 {
      run.remark(
        "\(skipped.counted("row")) of `each` had NULL where the request needs a value, and were left out")
    }
  }

  /// What is needed only while the list is made.
  private struct Known {
    var indexes: [[UInt8]: Int] = [:]

    /// For each part, the rows of `each` that it has, if they are more than one.
    var parents: [Int: Set<[Stored]>] = [:]
  }

  private static func parts(
    of source: Source, http: HTTPOptions?, for parent: ParentRow, among available: [any RecordSource.Type],
    in run: RunContext
  ) throws -> (kind: Int, parts: [Part]) {
    for (index, kind) in available.enumerated() {
      if let parts: [Part] = try kind.parts(of: source, http: http, for: parent, in: run) {
        return (index, parts)
      }
    }
    throw Failure(.fetch, .config, "the job's source is of no kind that freshet reads")
  }

  private mutating func add(_ given: Part, of kind: Int, for parent: [Stored], known: inout Known) {
    if let index: Int = known.indexes[Array(given.request.utf8)] {
      if known.parents[index, default: Set(parts[index].parents)].insert(parent).inserted {
        parts[index].parents.append(parent)
      }
      return
    }
    known.indexes[Array(given.request.utf8)] = parts.count
    var part: Part = given
    part.parents = [parent]
    part.isToldByName =
      part.lastingAddress?.hasHiddenPart == false && addressColumns.count == parentColumns.count
    parts.append(part)
    kinds.append(kind)
  }

  private func checkMarks(in locations: [Template], options: HTTPOptions) throws(Failure) {
    let credentials: [String] = options.credentials.map(\.description)
    if let column: String = parentColumns.first(where: { credentials.contains("{\($0)}") }) {
      throw Failure(
        .fetch, .config, "{\(column)} is not filled in in `auth`", hint: "put it in one of `headers`")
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
}
