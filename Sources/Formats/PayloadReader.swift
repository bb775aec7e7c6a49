import Bytes
import Model
import OS

/// The way in: takes a payload out of its container, and hands it to its format.
package struct PayloadReader: Sendable {
  private let containers: [any Container.Type]
  private let formats: [any RecordFormat.Type]

  package init(containers: [any Container.Type], formats: [any RecordFormat.Type]) {
    self.containers = containers
    self.formats = formats
  }

  package subscript(name: Format?) -> (any RecordFormat.Type)? { formats.first { $0.name == name } }

  /// The payload as a job's `filter` gets it. That is also what tells it from an earlier one.
  package func unwrapped(_ payload: Payload, by unpacking: Unpacking) throws -> Payload {
    guard let container: any Container.Type = try container(of: payload), container.isUndoneForFilter else {
      return payload
    }
    let spool = Spool(in: unpacking.workFolder)
    try container.forEachMember(of: payload.body, until: unpacking.stop) { member in
      try unpacking.read(member, at: .container(depth: 0)) { try spool.append($0) }
    }
    return payload.with(body: spool)
  }

  /// It goes by the content, whatever the payload's name says.
  func container(of payload: Payload) throws -> (any Container.Type)? {
    let start: [UInt8] = try payload.body.prefix(Binary.signatureLength)
    return containers.first { $0.claims(start) }
  }

  func isDocument(withMembers names: [String]) -> Bool {
    formats.contains { $0.isDocument(withMembers: names) }
  }

  /// The records, with the job's `nulls` and dates applied. `check` gets what is around them even if they
  /// aren't where they should be, since that may be the better explanation.
  package func read(
    _ payload: Payload, as given: ReadingOrder, into rows: StagedRows, until stop: StopSignal,
    checking check: (Reading) throws -> Void = { _ in }
  ) throws -> (rows: StagedRows, reading: Reading) {
    var order: ReadingOrder = given
    // What is remembered of a format that this build doesn't have says nothing.
    if self[order.knownShape?.format] == nil { order.knownShape = nil }
    let nesting = NestedValues(of: order.nested, beside: rows)
    order.probes += nesting.probes
    let unpacking: Unpacking = order.unpacking ?? Unpacking(workFolder: rows.workFolder, stop: stop)
    let input = FormatInput(payload, order: order, unpacking: unpacking, stop: stop)
    var reading = Reading()
    let format: any RecordFormat.Type = try format(of: input)
    do {
      try format.read(input, into: rows, noting: &reading)
    } catch let mismatch as ShapeMismatch {
      try check(reading)
      let isRemembered: Bool = order.knownShape != nil && order.options.records == nil
      throw FormatError(
        "the reply has \(mismatch.found)\(input.opening.map { "; it begins \($0.excerpt)" } ?? "")",
        hint: isRemembered
          ? "earlier replies had another shape; if the source has changed for good, set `records` or `format`"
          : "check `records` and `format`")
    }
    if let warning: Warning = input.warning { reading.warnings.insert(warning, at: 0) }
    try check(reading)
    let picked: StagedRows =
      format.picksFields ? rows : try FieldPicking(order: order, hasHeader: format.hasHeader).apply(to: rows)
    let respelled: StagedRows = try Respelling(nulls: order.options.nulls, types: order.options.types).apply(
      to: picked)
    reading.warnings += nesting.warnings
    return (try nesting.adding(to: respelled), reading)
  }

  /// The job's word counts most, then what an earlier run found.
  private func format(of input: FormatInput) throws -> any RecordFormat.Type {
    let named: Format? = input.order.options.format ?? input.order.knownShape?.format
    if let format: any RecordFormat.Type = self[named] { return format }
    let claims: [(format: any RecordFormat.Type, claim: FormatClaim)] = formats.compactMap { format in
      format.claim(input).map { (format, $0) }
    }
    guard let surest = claims.max(by: { $0.claim < $1.claim }) else {
      throw FormatError("the reply is in no format that freshet reads", hint: "set `format`")
    }
    input.isCertain = surest.claim > .lastResort
    return surest.format
  }
}
