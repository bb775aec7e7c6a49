import Formats
import Model

/// Finds the keys with which a reply reads without a warning, by doing as each warning says and reading again.
struct ReadingGuess {
  private(set) var keys: [JSON.Member] = []
  private(set) var options: ReadingOptions
  private(set) var sample: Sample

  /// Why each key is there, where there is more to say than its usual reason.
  private var reasons: [String: String] = [:]

  /// A larger reply is no page of an API, so it isn't worth holding whole.
  private static let documentLimit: Int = 16 << 20

  private static let usualReasons: [String: String] = [
    "format": "it is a JSON Feed",
    "records": "where the records are", "name_column": "keeps the name that each record has there",
    "shape": "each list is a column", "header": "where the columns' names come from",
    "skip": "these lines are above the records",
    "comment": "such lines look like notes", "quote": "as the cells seem to be quoted",
    "nulls": "these stand among numbers", "types": "as numbers, different values would become one",
    "lenient": "the feed needs mending",
  ]

  /// `define` reads some keys, as the config would. A child table has no payload of its own.
  init(
    of payload: Payload?, given: [JSON.Member], define: ([JSON.Member]) throws -> ReadingOptions,
    read: (ReadingOptions) throws -> Sample
  ) throws {
    let document: JSON? = try payload.flatMap {
      $0.body.size <= ReadingGuess.documentLimit
        ? JSON(parsing: try $0.body.prefix(ReadingGuess.documentLimit)) : nil
    }
    keys = given
    if document.map(JSONFeed.isJSONFeed) == true { keys += JSON(["format": "feed"]).members }
    if try payload.map(HTMLFormat.isBareTable) == true {
      keys = keys.merging(JSON(["format": "html"]).members)
    }
    options = try define(keys)
    do {
      sample = try read(options)
    } catch let error as FormatError {
      let lists: [(path: String, count: Int)] = document?.listsOfObjects ?? []
      if error.remedy != .null {
        keys = given.merging(error.remedy.members)
      } else if lists.count > 1, let longest: String = lists.max(by: { $0.count < $1.count })?.path {
        keys = given.merging(JSON(["records": longest]).members)
        reasons["records"] =
          "the longest list; there is also \(lists.map(\.path).filter { $0 != longest }.listed())"
      } else {
        throw error
      }
      options = try define(keys)
      sample = try read(options)
    }
    if options.format == .html { reasons["format"] = "it is a table on a web page" }
    // Each round settles one matter of layout, or all those of values.
    for _ in 0..<8 {
      let remedies: [JSON] = ReadingGuess.remedies(for: sample)
      // What a footer leaves out may be a server's word that it stopped early.
      if let text: String = sample.warnings.first(where: { $0.topic == "footer" })?.text {
        reasons["footer"] = text.ranges(of: ", but w").last.map { String(text[..<$0.lowerBound]) }
      }
      let more: [JSON.Member] = remedies.reduce(keys) { $0.merging($1.members) }
      guard more != keys, let options: ReadingOptions = try? define(more),
        let sample: Sample = try? read(options)
      else { break }
      keys = more
      self.options = options
      self.sample = sample
    }
    if let path: String = sample.reading.shape?.records, path != ".", options.records == nil {
      keys.insert(JSON.Member("records", path.json), at: given.count)
      options = try define(keys)
    }
  }

  private static func remedies(for sample: Sample) -> [JSON] {
    var layout: [Warning] = sample.reading.warnings
    // A run takes `skip` to confirm the header too, so it isn't written while that is in doubt.
    if layout.contains(where: { $0.topic == "skip" }),
      let doubt: Warning = layout.first(where: { $0.topic == "header" })
    {
      layout.removeAll { $0.topic == "skip" || $0 == doubt && doubt.remedy["skip"] == .null }
    }
    return layout.first { $0.remedy != .null }.map { [$0.remedy] } ?? sample.valueWarnings.map(\.remedy)
  }

  var guesses: [Survey.Guess] {
    keys.map {
      Survey.Guess(
        key: $0.name, value: $0.value,
        reason: reasons[$0.name] ?? ReadingGuess.usualReasons[$0.name] ?? "")
    }
  }
}

extension [JSON.Member] {
  /// A mapping such as `nulls` gains the other's entries; any other value is replaced.
  fileprivate func merging(_ others: [JSON.Member]) -> [JSON.Member] {
    others.reduce(into: self) { members, other in
      guard let index: Int = members.firstIndex(where: { $0.name == other.name }) else {
        return members.append(other)
      }
      members[index].value =
        other.value.members.isEmpty
        ? other.value : .object(members[index].value.members.merging(other.value.members))
    }
  }
}

extension JSON {
  fileprivate var listsOfObjects: [(path: String, count: Int)] {
    members.flatMap { member in
      member.value.elements.contains { !$0.members.isEmpty }
        ? [(member.name, member.value.elements.count)]
        : member.value.listsOfObjects.map { ("\(member.name).\($0.path)", $0.count) }
    }
  }
}
