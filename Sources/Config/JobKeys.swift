/// Every key that a job can have, gathered from the readers that declare them.
package enum JobKeys {
  private static let all: [JobKey] = [
    SourceReader.keys, TimingReader.keys, JobReader.keys, ContentRules.keys, HTTPReader.keys,
    FormatReader.keys,
    TableReader.keys, FileReader.keys,
  ].flatMap { $0 }

  package static let names: [String] = all.map(\.name)
  static let byName: [String: JobKey] = Dictionary(uniqueKeysWithValues: all.map { ($0.name, $0) })

  /// The second of each pair is the one that is complained of.
  static let rivals: [(String, String)] = all.flatMap { key in key.rivals.map { ($0, key.name) } }

  static func section(_ entries: [Entry]) -> Section {
    Section(entries, known: names) { word in
      all.first { $0.synonyms.contains(word) }.map { "did you mean `\($0.name)`?" }
        ?? (word == "parent" ? "it belongs in an entry of `tables`" : nil)
        ?? (ConfigReader.keys.contains(word) ? "it belongs at the top level" : nil)
    }
  }
}
