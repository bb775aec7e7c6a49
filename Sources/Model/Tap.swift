/// A Singer tap.
package struct Tap: Equatable, Sendable {
  package let command: Command

  /// An object, each of whose strings is a template.
  package let settings: JSON

  package init(command: Command, settings: JSON) {
    self.command = command
    self.settings = settings
  }
}

/// What a table says about the stream of a tap that fills it.
package struct StreamChoice: Equatable, Sendable {
  /// Nil is the table's own.
  package var name: String?

  /// For the stream's entry in the catalog.
  package var metadata: [JSON.Member] = []

  /// Set by `delete_missing: false`, which overrules the tap's word that a row is gone.
  package var keepsRows: Bool = false

  /// Whether the job has a `refresh`, be it `never`.
  package var namesRefresh: Bool = false

  package init() {}
}

extension TableJob {
  package var tap: Tap? { if case .tap(let tap) = sources.first { tap } else { nil } }

  /// Whether it names no table, and is only the pattern for those of a tap's streams.
  package var takesEveryStream: Bool { tap != nil && table.isEmpty }

  package var streamName: String { stream.name ?? nameInSchema }
}
