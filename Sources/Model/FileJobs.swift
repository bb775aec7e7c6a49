/// What the jobs that keep files have in common.
package struct FileRules: Equatable, Sendable {
  /// The file or folder that is kept.
  package var destination: String
  package var filter: Command?
  package var exclude: [String] = []
  package var deletion: DeletionRule = DeletionRule()

  /// The longest time between full reads. Nil is never.
  package var refresh: TimeSpan? = .days(1)

  /// Changes when a key that decides what the destination holds is edited.
  package var contentSignature: String = ""

  package init(destination: String) { self.destination = destination }
}

package enum MirrorTool: String, CaseIterable, Sendable {
  case rsync
  case rclone

  /// To both tools, a colon before the first slash makes a source remote.
  package static func isLocal(_ source: String) -> Bool { !source.prefix { $0 != "/" }.contains(":") }
}

extension String {
  package var isSHA256: Bool { utf8.count == 64 && utf8.allSatisfy { $0.hexValue != nil } }
}
