import CLinux
import Glibc
import Model

/// Stream sockets in the file system, for their owner alone until their mode is changed.
package enum UnixSocket {
  /// Replaces whatever is at the path, so the caller must hold the lock that guards it.
  package static func listen(at path: String) throws(SystemError) -> File {
    let socket: File = try make(flags: SOCK_NONBLOCK.rawValue)
    unlink(path)
    // Nobody can connect before `listen`, so the mode is set in time.
    guard try withAddress(of: path, { bind(socket.descriptor, $0, $1) }) == 0, chmod(path, 0o600) == 0,
      Glibc.listen(socket.descriptor, SOMAXCONN) == 0
    else { throw SystemError("listen at \(path)") }
    return socket
  }

  /// Nil if nobody listens there.
  package static func connect(to path: String) throws(SystemError) -> File? {
    guard FileSystem.exists(path) else { return nil }
    let socket: File = try make(flags: 0)
    if try withAddress(of: path, { Glibc.connect(socket.descriptor, $0, $1) }) == 0 { return socket }
    guard errno == ECONNREFUSED || errno == ENOENT else { throw SystemError("connect to \(path)") }
    return nil
  }

  /// The next waiting caller. A guest is neither this process's user nor root.
  package static func accept(from listener: File) -> (caller: File, isGuest: Bool)? {
    var user: uid_t = 0
    guard let caller: File = try? File(taking: freshet_accept(listener.descriptor), name: "a socket"),
      freshet_peer_user(caller.descriptor, &user) == 0
    else { return nil }
    // A caller that stops reading must not hold up the others for long.
    limitWaits(of: caller, to: .seconds(5))
    return (caller, user != geteuid() && user != 0)
  }

  /// Tells systemd how the service is doing, if it has asked (sd_notify(3)).
  package static func notifySupervisor(_ message: String) {
    guard let name: String = ThisProcess.environment["NOTIFY_SOCKET"], name.utf8.count < 108,
      let socket: File = try? File(
        taking: Glibc.socket(AF_UNIX, Int32(SOCK_DGRAM.rawValue | SOCK_CLOEXEC.rawValue), 0), name: "a socket"
      )
    else { return }
    // A leading @ stands for the zero byte of an abstract address, whose length must be exact.
    let length: socklen_t = socklen_t(MemoryLayout<sa_family_t>.size + name.utf8.count)
    _ = try? withAddress(of: name.hasPrefix("@") ? "\0" + name.dropFirst() : name) { address, _ in
      Int32(sendto(socket.descriptor, message, message.utf8.count, Int32(MSG_DONTWAIT), address, length))
    }
  }

  /// Makes a read or write fail once it has waited this long.
  package static func limitWaits(of socket: File, to span: TimeSpan) {
    var limit: timeval = timeval(
      tv_sec: Int(span.milliseconds / 1000), tv_usec: Int(span.milliseconds % 1000 * 1000))
    for option in [SO_SNDTIMEO, SO_RCVTIMEO] {
      setsockopt(socket.descriptor, SOL_SOCKET, option, &limit, socklen_t(MemoryLayout<timeval>.size))
    }
  }

  private static func make(flags: UInt32) throws(SystemError) -> File {
    try File(
      taking: socket(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | flags), 0),
      name: "a socket")
  }

  /// An address holds only 107 bytes, so a longer path is reached through its folder's descriptor.
  private static func withAddress(
    of path: String, _ call: (UnsafePointer<sockaddr>, socklen_t) -> Int32
  ) throws(SystemError) -> Int32 {
    var address: sockaddr_un = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    let room: Int = MemoryLayout.size(ofValue: address.sun_path) - 1
    let folder: File? = path.utf8.count > room ? try File(reading: Path.parent(of: path)) : nil
    let shortPath: String = folder.map { "/proc/self/fd/\($0.descriptor)/\(Path.name(of: path))" } ?? path
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: shortPath.utf8.prefix(room)) }
    return withExtendedLifetime(folder) {
      withUnsafePointer(to: &address) {
        $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
          call($0, socklen_t(MemoryLayout<sockaddr_un>.size))
        }
      }
    }
  }
}
