import Formats
import Model
import Running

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

  /// `define` reads some keys, as the config would.
  init(
    _ payload: Payload, define: ([JSON.Member]) throws -> ReadingOptions, reader: PayloadReader,
    in run: RunContext
  ) throws {
    let document: JSON? =
      payload.body.size <= ReadingGuess.documentLimit
      ? JSON(parsing: try payload.body.prefix(ReadingGuess.documentLimit)) : nil
    if document.map(JSONFeed.isJSONFeed) == true { keys = JSON(["format": "feed"]).members }
    options = try define(keys)
    do {
      sample = try Sample(payload, as: options, reader: reader, in: run)
    } catch let error as FormatError {
      let lists: [(path: String, count: Int)] = document?.listsOfObjects ?? []
      if error.remedy != .null {
        keys = error.remedy.members
      } else if lists.count > 1, let longest: String = lists.max(by: { $0.count < $1.count })?.path {
        keys = JSON(["records": longest]).members
        reasons["records"] =
          "the longest list; there is also \(lists.map(\.path).filter { $0 != longest }.listed())"
      } else {
        throw error
      }
      options = try define(keys)
      sample = try Sample(payload, as: options, reader: reader, in: run)
    }
    // Each round settles one matter of layout, or all those of values.
    for _ in 0..<8 {
      let remedies: [JSON] =
        sample.reading.warnings.first { $0.remedy != .null }.map { [$0.remedy] }
        ?? sample.warnings.map(\.remedy)
      // What a footer leaves out may be a server's word that it stopped early.
      if let text: String = sample.warnings.first(where: { $0.topic == "footer" })?.text {
        reasons["footer"] = text.ranges(of: ", but w").last.map { String(text[..<$0.lowerBound]) }
      }
      let more: [JSON.Member] = remedies.reduce(keys) { $0.merging($1.members) }
      guard more != keys, let options: ReadingOptions = try? define(more),
        let sample = try? Sample(payload, as: options, reader: reader, in: run)
      else { break }
      keys = more
      self.options = options
      self.sample = sample
    }
    if let path: String = sample.reading.shape?.records, path != ".", options.records == nil {
      keys.insert(JSON.Member("records", path.json), at: 0)
      options = try define(keys)
    }
  }

  var guesses: [Survey.Guess] {
    keys.map {
      Survey.Guess(
        key: $0.name, value: $0.value, isSure: true,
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
