/// What there is to know of one of a job's keys, besides how its value is read.
struct JobKey: Sendable {
  /// What a job must be for a key to mean something.
  struct Need {
    enum Source {
      case any
      case web
      case local

      /// For a tap, only a child table.
      case listed
    }

    let kinds: [JobKind]
    var source: Source = .any
    let description: String

    static let anyJob: Need = Need(kinds: JobKind.allCases, description: "any job")
    static let table: Need = Need(
      kinds: [.fetchedTable, .commandTable, .queryTable, .tap], description: "jobs with a `table`")
    static let parsedTable: Need = Need(
      kinds: [.fetchedTable, .commandTable], description: "jobs with a `table`, and no `sql` or `tap`")
    static let recordTable: Need = Need(
      kinds: [.fetchedTable, .commandTable, .tap], description: "jobs with a `table` or `tap`, and no `sql`")
    static let listedTable: Need = Need(
      kinds: recordTable.kinds, source: .listed,
      description: "jobs with a `table` and no `sql`, and to a tap's child tables")
    static let tap: Need = Need(kinds: [.tap], description: "jobs with `tap`")
    static let web: Need = Need(
      kinds: [.fetchedTable, .file, .manifest, .archive], source: .web, description: "http and https sources")
    static let destination: Need = Need(
      kinds: JobKind.allCases.filter { $0 != .command }, description: "jobs with a table, file or folder")
    static let payload: Need = Need(
      kinds: [.fetchedTable, .commandTable, .file, .commandFile, .manifest],
      description: "files, manifests, and tables with no `sql` or `tap`")
  }

  /// What editing a key changes. Stored signatures follow from it, so that of a released key must stay.
  enum Effect {
    /// What is read: all that `content` does, and what was learned of the source's rhythm is forgotten.
    case source

    /// What the destination holds, so the next run reads in full.
    case content

    /// How the work is done, so a job that is backing off deserves a new try.
    case method
    case timing
  }

  typealias Companion = (key: String, reason: String)

  let name: String
  let need: Need
  let effect: Effect

  /// The keys that it can't stand with. A job's own key silences a default of the other.
  let rivals: [String]

  /// A key without which it means nothing. As a default, it reaches only the jobs that have that.
  let companion: Companion?

  /// Other tools' words for it.
  let synonyms: [String]

  init(
    _ name: String, _ need: Need, _ effect: Effect, rivals: [String] = [], companion: Companion? = nil,
    synonyms: [String] = []
  ) {
    self.name = name
    self.need = need
    self.effect = effect
    self.rivals = rivals
    self.companion = companion
    self.synonyms = synonyms
  }
}

/// A key, and how its value goes into what is being read.
struct KeyReader<Target>: Sendable {
  let key: JobKey
  let read: @Sendable (inout Target, Entry) -> Void

  init(
    _ name: String, _ need: JobKey.Need, _ effect: JobKey.Effect, rivals: [String] = [],
    companion: JobKey.Companion? = nil, synonyms: [String] = [],
    read: @escaping @Sendable (inout Target, Entry) -> Void
  ) {
    key = JobKey(name, need, effect, rivals: rivals, companion: companion, synonyms: synonyms)
    self.read = read
  }
}

extension Section {
  /// Reads those of the keys that it has, in the order of the readers.
  func read<Target>(_ readers: [KeyReader<Target>], into start: Target) -> Target {
    readers.reduce(into: start) { target, reader in
      if let entry: Entry = self[reader.key.name] { reader.read(&target, entry) }
    }
  }
}
