import CLinux
import Glibc

package struct User {
  private let id: uid_t
  private let group: gid_t

  /// Nil for an id that has no account, as in a container.
  private let account: (name: String, home: String)?

  package static var current: User { User(id: geteuid(), group: getegid()) }

  /// Nil if there is nothing at the path.
  package init?(owning path: String) {
    var raw: stat = stat()
    guard stat(path, &raw) == 0 else { return nil }
    self.init(id: raw.st_uid, group: raw.st_gid)
  }

  private init(id: uid_t, group: gid_t) {
    let entry: passwd? = id == 0 ? nil : getpwuid(id)?.pointee
    self.id = id
    self.group = entry?.pw_gid ?? group
    account = entry.map { (String(cString: $0.pw_name), String(cString: $0.pw_dir)) }
  }

  package var isRoot: Bool { id == 0 }
  package var name: String { account?.name ?? "user \(id)" }

  /// Gives up root, and starts this program again with the same arguments.
  package func takeOverProcess(adding variables: [String: String]) throws(SystemError) -> Never {
    guard freshet_become_user(id, group, account?.name) == 0 else { throw SystemError("act as \(name)") }
    let own: [String: String] = account.map { ["HOME": $0.home, "USER": $0.name, "LOGNAME": $0.name] } ?? [:]
    for (name, value) in own.merging(variables, uniquingKeysWith: { $1 }) { setenv(name, value, 1) }
    execv("/proc/self/exe", CommandLine.unsafeArgv)
    throw SystemError("start freshet as \(name)")
  }
}
