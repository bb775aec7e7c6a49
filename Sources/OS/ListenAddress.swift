import Glibc
import Model

/// An IP address and a TCP port of this machine.
package struct ListenAddress: Equatable, Sendable, CustomStringConvertible {
  /// Four or sixteen.
  private let bytes: [UInt8]
  private let host: String
  private let port: UInt16

  /// Reads `ADDRESS:PORT`, or a port alone, which is on loopback.
  package init?(parsing text: String) {
    let colon: String.Index? = text.lastIndex(of: ":")
    let digits: Substring = colon.map { text[$0...].dropFirst() } ?? text[...]
    guard digits.allSatisfy(\.isNumber), let port = UInt16(digits), port > 0 else { return nil }
    self.init(host: colon.map { String(text[..<$0]) } ?? "localhost", port: port)
  }

  private init?(host given: String, port: UInt16) {
    host = given.lowercased() == "localhost" ? "127.0.0.1" : given
    let isVersion6: Bool = host.hasPrefix("[") && host.hasSuffix("]")
    var bytes: [UInt8] = Array(repeating: 0, count: isVersion6 ? 16 : 4)
    guard
      inet_pton(
        isVersion6 ? AF_INET6 : AF_INET, isVersion6 ? String(host.dropFirst().dropLast()) : host, &bytes) == 1
    else { return nil }
    self.bytes = bytes
    self.port = port
  }

  /// Whether a `Host` header names loopback, with or without a port.
  package static func isLoopback(host: String) -> Bool {
    (ListenAddress(host: host, port: 1) ?? ListenAddress(parsing: host.contains(":") ? host : ""))?.isLoopback
      == true
  }

  package var description: String { "\(host):\(port)" }
  package var isLoopback: Bool { bytes.count == 4 ? bytes[0] == 127 : bytes.drop { $0 == 0 } == [1] }

  /// Returns a descriptor that is the caller's to close.
  package func listen() throws(SystemError) -> Int32 {
    let family: Int32 = bytes.count == 4 ? AF_INET : AF_INET6
    let descriptor: Int32 = socket(
      family, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue), 0)
    // Else the connections of the last agent would keep the port for a minute.
    var reuses: Int32 = 1
    guard descriptor >= 0,
      setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &reuses, socklen_t(MemoryLayout<Int32>.size)) == 0,
      bind(descriptor) == 0, Glibc.listen(descriptor, SOMAXCONN) == 0
    else {
      defer { close(descriptor) }
      throw SystemError("listen at \(self)")
    }
    return descriptor
  }

  private func bind(_ descriptor: Int32) -> Int32 {
    func bind<Address>(to address: Address) -> Int32 {
      withUnsafeBytes(of: address) {
        Glibc.bind(descriptor, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count))
      }
    }
    guard bytes.count == 4 else {
      return bind(
        to: sockaddr_in6(
          sin6_family: sa_family_t(AF_INET6), sin6_port: port.bigEndian, sin6_flowinfo: 0,
          sin6_addr: bytes.withUnsafeBytes { $0.loadUnaligned(as: in6_addr.self) }, sin6_scope_id: 0))
    }
    var address = sockaddr_in()
    address.sin_family = sa_family_t(AF_INET)
    address.sin_port = port.bigEndian
    address.sin_addr = bytes.withUnsafeBytes { $0.loadUnaligned(as: in_addr.self) }
    return bind(to: address)
  }
}
