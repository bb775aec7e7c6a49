import Formats
import Model
import OS
import Running

/// A table that a payload holds, and how it is read.
struct Finding {
  var label: String
  let payload: Payload
  let reading: ReadingGuess

  /// Set where its file stands for all that a pattern matches: the tables in the first of them.
  var earliest: [Finding]?

  var columns: [String] { reading.sample.rows.fields.map(\.name) }

  /// Not so a cover sheet, some notes, or a table that only lays out a page.
  var looksLikeData: Bool {
    let rows: StagedRows = reading.sample.rows
    return rows.fields.indices.count { rows.kinds(ofField: $0).hasValues } > 1
  }
}

/// Finds the tables in a payload: in each member of an archive, each sheet of a workbook, and all over a page.
struct TableSearch {
  let reader: PayloadReader
  let define: ([JSON.Member]) throws -> ReadingOptions
  let run: RunContext

  /// More make a job that nobody reads through.
  static let limit: Int = 50

  func contents(of payload: Payload) -> Contents {
    Contents(of: payload, reader: reader, by: run.makeUnpacking())
  }

  /// There is at least one. With `remarking`, it warns of what it leaves out.
  func findings(in payload: Payload, remarking: Bool = true) throws -> [Finding] {
    let contents: Contents = contents(of: payload)
    let names: [String] = try contents.names()
    guard !names.isEmpty else {
      return try findings(inFile: contents.only(), given: [], remarking: remarking)
    }
    func open(_ name: String) throws -> Payload {
      try contents.payloads(of: "/" + FilePattern.escaping(name))[0]
    }
    func glance(_ name: String) -> [Finding]? {
      try? findings(inFile: open(name), given: [], remarking: false)
    }
    let groups = FileGroups(of: names, expectsMore: false) { glance($0)?.map(\.columns) }
    return try surviving(groups, in: "the archive", remarking: remarking) { group in
      let earliest: [Finding]? = group.pattern.map { _ in glance(group.names[0]) ?? [] }
      return try findings(
        inFile: open(group.sample), given: JSON(["member": group.member(among: names)]).members,
        remarking: remarking
      ).map { finding in
        var finding: Finding = finding
        finding.label = group.label + " " + finding.label
        finding.earliest = earliest
        return finding
      }
    }
  }

  /// What each group gives, leaving out those that can't be read.
  func surviving<Found>(
    _ groups: FileGroups, in place: String, remarking: Bool = true,
    _ read: (FileGroups.Group) throws -> [Found]
  ) throws -> [Found] {
    try gather(
      groups.all.map { ($0.pattern ?? $0.sample, $0) }, besides: groups.leftOut, in: place,
      remarking: remarking, read)
  }

  private func findings(inFile payload: Payload, given keys: [JSON.Member], remarking: Bool) throws
    -> [Finding]
  {
    func finding(_ label: String, keys: [JSON.Member]) throws -> Finding {
      let reading = try ReadingGuess(of: payload, given: keys, define: define) {
        try Sample(payload, as: $0, reader: reader, in: run)
      }
      return Finding(label: label, payload: payload, reading: reading)
    }
    do {
      let only: Finding = try finding("", keys: keys)
      guard only.reading.options.format == .html, !only.looksLikeData else { return [only] }
      throw FormatError(
        "the reply is an HTML page, and its table holds no data",
        hint: "check the address, and whether it needs a login")
    } catch let error as FormatError where !error.choices.isEmpty {
      let place: String = payload.member.map { "`\($0.excerpt())`" } ?? "the reply"
      return try gather(error.choices.map { ($0.name, $0) }, besides: [], in: place, remarking: remarking) {
        choice in
        let found: Finding = try finding(choice.name, keys: keys + choice.value.members)
        guard found.looksLikeData else { throw FormatError("it has fewer than two columns of data") }
        return [found]
      }
    }
  }

  private func gather<Choice, Found>(
    _ choices: [(name: String, choice: Choice)], besides others: [String], in place: String, remarking: Bool,
    _ read: (Choice) throws -> [Found]
  ) throws -> [Found] {
    var found: [Found] = []
    var leftOut: [String] = []
    for (name, choice) in choices {
      guard found.count < TableSearch.limit, leftOut.count < TableSearch.limit * 4 else {
        leftOut.append("`\(name.excerpt())` (past the first \(TableSearch.limit))")
        continue
      }
      do {
        found += try run.stage(.validate) { try read(choice) }
      } catch let failure as Failure where failure.kind != .timeout {
        leftOut.append("`\(name.excerpt())` (\(failure.message.excerpt(160)))")
      }
    }
    leftOut += others.map { "`\($0.excerpt())`" }
    guard !found.isEmpty else {
      throw FormatError(
        "no table was found in \(place)" + (leftOut.isEmpty ? "" : ": " + leftOut.listed(limit: 5)),
        hint: "check the address, or write the job by hand")
    }
    if remarking, !leftOut.isEmpty { run.remark("left out of \(place): \(leftOut.listed(limit: 10))") }
    return found
  }
}
