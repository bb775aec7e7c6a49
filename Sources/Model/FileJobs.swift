/// What the jobs that keep files have in common.
package struct FileRules: Equatable, Sendable {
  /// The file or folder that is kept. For one that is dated or remote, it only names that.
  package var destination: String
  package var dated: DatedFile?

  /// Set for a push: the folder on another machine.
  package var remote: Template?
  package var filter: Command?

  /// The command of `validate`.
  package var check: Command?
  package var access: AccessRule = AccessRule()
  package var exclude: [String] = []

  /// For a mirror's tool.
  package var arguments: [String] = []
  package var deletion: DeletionRule = DeletionRule()

  /// The longest time between full reads. Nil is never.
  package var refresh: TimeSpan? = .days(1)

  /// Changes when a key that decides what the destination holds is edited.
  package var contentSignature: String = ""

  package init(destination: String) { self.destination = destination }

  /// Whether its arguments may have the tool copy what a symbolic link leads to.
  package var followsLinks: Bool {
    arguments.contains {
      $0.hasPrefix("--") ? $0.hasPrefix("--copy-") : $0.hasPrefix("-") && $0.contains(where: "Lk".contains)
    }
  }
}

/// A file whose name has a date, so that it is one of a series.
package struct DatedFile: Equatable, Sendable {
  /// The one that holds them all.
  package let folder: String
  package let name: Template

  package init(folder: String, name: Template) {
    self.folder = folder
    self.name = name
  }
}

/// `mode` and `owner`. Names are looked up at each run.
package struct AccessRule: Equatable, Sendable {
  package var mode: UInt32?
  package var user: String?
  package var group: String?

  package init() {}
}

package struct Repository: Equatable, Sendable {
  package let location: Template

  /// A branch, tag or commit. Nil is the repository's own HEAD.
  package var ref: String?

  /// Whether the job has said that it can do without its submodules.
  package var forgoesSubmodules: Bool = false

  package init(location: Template) { self.location = location }
}

package enum MirrorTool: String, CaseIterable, Sendable {
  case rsync
  case rclone

  /// To both tools, and to git, a colon before the first slash makes a place remote.
  package static func isLocal(_ source: String) -> Bool { !source.prefix { $0 != "/" }.contains(":") }
}

extension String {
  package var isSHA256: Bool { utf8.count == 64 && utf8.allSatisfy { $0.hexValue != nil } }
}
