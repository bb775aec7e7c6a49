import Glibc
import Model

package enum ThisProcess {
  package static var id: Int { Int(getpid()) }
  /// It leads to the same code even after an upgrade has replaced the file.
  package static let program: String = "/proc/self/exe"

  package static var folder: String { FileSystem.realPath(".") }

  package static var environment: [String: String] { variables.withLock { $0 } }

  /// For a flag that stands for a variable. libc and the libraries don't see it.
  package static func set(_ name: String, to value: String) { variables.withLock { $0[name] = value } }

  private static let variables: Locked<[String: String]> = Locked(inherited)
  private static let inherited: [String: String] = {
    var variables: [String: String] = [:]
    var entry: UnsafeMutablePointer<UnsafeMutablePointer<CChar>?> = environ
    while let text: UnsafeMutablePointer<CChar> = entry.pointee {
      if let pair: (before: String, after: String) = String(cString: text).cut(at: "=") {
        variables[pair.before] = pair.after
      }
      entry += 1
    }
    return variables
  }()

  /// Makes a closed pipe and a file size limit into errors that can be reported, not deaths.
  package static func surviveWriteErrors() {
    signal(SIGPIPE, SIG_IGN)
    signal(SIGXFSZ, SIG_IGN)
  }

  /// For work that must not be broken off.
  package static func ignoreRequestsToStop() {
    for number in [SIGTERM, SIGINT, SIGHUP] { signal(number, SIG_IGN) }
  }

  package static func exit(_ code: Int32) -> Never { Glibc.exit(code) }
}
